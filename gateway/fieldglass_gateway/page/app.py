"""The page's routes. docs/api.md describes them."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fieldglass.config.gateway import GatewayConfig
from fieldglass.times import rfc3339
from fieldglass_gateway.health import Health
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.outputs.csv_export import export
from fieldglass_gateway.page import views
from fieldglass_gateway.page.guard import Guard
from fieldglass_gateway.store import frames
from fieldglass_gateway.store.database import Database


def site_app(
    config: GatewayConfig, database: Database, readings: ReadingIntake, health: Health, note: str
) -> Starlette:
    def site(_: Request) -> Response:
        rejects = database.rows("SELECT time_us, source, reason FROM rejects ORDER BY id DESC LIMIT 20")
        set_aside = [
            {"time": rfc3339(time_us), "source": source, "reason": reason} for time_us, source, reason in rejects
        ]
        return JSONResponse({"format": 1, "site": config.site, "note": note, "set_aside": set_aside, **health.report()})

    def health_check(_: Request) -> Response:
        report = health.report()
        return JSONResponse(report, 200 if report["ok"] else 503)

    def cameras(_: Request) -> Response:
        return JSONResponse({"cameras": views.latest_frames(database)})

    def picture(request: Request) -> Response:
        for frame in database.rows(
            "SELECT id, camera, suffix FROM frames WHERE id = ?", min(request.path_params["id"], 2**62)
        ):
            path = frames.paths(database, *frame).get(request.path_params["which"])
            if path and path.exists():
                return FileResponse(path)
        raise HTTPException(404, "There is no such picture.")

    def wafers(_: Request) -> Response:
        return JSONResponse({"wafers": views.latest_wafers(database)})

    def contour(request: Request) -> Response:
        for (png,) in database.rows(
            "SELECT contour FROM wafers WHERE id = ? AND contour NOT NULL", min(request.path_params["id"], 2**62)
        ):
            return Response(png, media_type="image/png")
        raise HTTPException(404, "There is no such contour map.")

    def sensors(request: Request) -> Response:
        offset, limit = _whole_number(request, "offset", 0, 10**9), _whole_number(request, "limit", 24, 100)
        points = _whole_number(request, "points", 120, 2000)
        return JSONResponse(
            views.sensors(database, readings.catalogue, request.query_params.get("q", ""), offset, limit, points)
        )

    def sensor_csv(request: Request) -> Response:
        if request.path_params["id"] >= len(readings.catalogue.names):
            raise HTTPException(404, "There is no such sensor.")
        return StreamingResponse(export(database, [request.path_params["id"]]), media_type="text/csv")

    routes = [
        Route("/health", health_check),
        Route("/api/site", site),
        Route("/api/cameras", cameras),
        Route("/api/frames/{id:int}/{which}", picture),
        Route("/api/wafers", wafers),
        Route("/api/wafers/{id:int}/contour", contour),
        Route("/api/sensors", sensors),
        Route("/api/sensors/{id:int}.csv", sensor_csv),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, config=config.page)])


def _whole_number(request: Request, name: str, default: int, most: int) -> int:
    given = request.query_params.get(name, str(default))
    if not (given.isdecimal() and len(given) < 12 and int(given) <= most):
        raise HTTPException(400, f"`{name}` must be a whole number from 0 to {most}.")
    return int(given)
