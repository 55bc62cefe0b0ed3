"""The page's routes. docs/api.md describes them."""

from pathlib import Path

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fieldglass.config.gateway import GatewayConfig
from fieldglass.readings.values import time_of
from fieldglass.times import rfc3339
from fieldglass_gateway.health import Health
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.outputs.csv_export import export
from fieldglass_gateway.page import link_views, picture_views, sensor_views
from fieldglass_gateway.page.guard import Guard
from fieldglass_gateway.store import frames, history
from fieldglass_gateway.store.database import Database

_LARGEST_ID = 10**11


def site_app(
    config: GatewayConfig, database: Database, readings: ReadingIntake, health: Health, note: str
) -> Starlette:
    def site(_: Request) -> Response:
        rejects = database.rows("SELECT time_us, source, reason FROM rejects ORDER BY id DESC LIMIT 20")
        set_aside = [
            {"time": rfc3339(time_us), "source": source, "reason": reason} for time_us, source, reason in rejects
        ]
        return _json({"format": 1, "site": config.site, "note": note, "set_aside": set_aside, **health.report()})

    def health_check(_: Request) -> Response:
        report = health.report()
        return _json(report, 200 if report["ok"] else 503)

    def cameras(_: Request) -> Response:
        return _json({"cameras": picture_views.cameras(database)})

    def camera(request: Request) -> Response:
        return _json({"frames": picture_views.frames_of(database, request.path_params["name"], *_older(request))})

    def retina(request: Request) -> Response:
        return _json({"frames": picture_views.screenings(database, *_older(request))})

    def picture(request: Request) -> Response:
        for frame in database.rows("SELECT id, camera, suffix FROM frames WHERE id = ?", _id(request)):
            path = frames.paths(database, *frame).get(request.path_params["which"])
            if path and path.exists():
                return FileResponse(path, headers={"Cache-Control": "private, max-age=600"})
        raise HTTPException(404, "There is no such picture.")

    def wafers(_: Request) -> Response:
        return _json({"wafers": picture_views.wafers(database)})

    def contour(request: Request) -> Response:
        for (png,) in database.rows("SELECT contour FROM wafers WHERE id = ? AND contour NOT NULL", _id(request)):
            return Response(png, media_type="image/png")
        raise HTTPException(404, "There is no such contour map.")

    def links(_: Request) -> Response:
        return _json(link_views.links(database, config))

    def sensors(request: Request) -> Response:
        offset, limit = _whole_number(request, "offset", 0, 10**9), _whole_number(request, "limit", 24, 100)
        choice = request.query_params.get("q", ""), slice(offset, offset + limit)
        points = _whole_number(request, "points", 120, 2000)
        return _json(sensor_views.listing(database, readings.catalogue, health.sensor_states(), *choice, points))

    def series_of(request: Request) -> int:
        if _id(request) >= len(readings.catalogue.names):
            raise HTTPException(404, "There is no such sensor.")
        return _id(request)

    def sensor(request: Request) -> Response:
        series, catalogue = series_of(request), readings.catalogue
        about = {"id": series, "name": "/".join(catalogue.names[series]), "time": rfc3339(catalogue.last_us[series])}
        return _json(about | sensor_views.over_time(database, series, *_span(request)))

    def sensor_csv(request: Request) -> Response:
        pieces = export(database, [series_of(request)], _span(request), bool(_whole_number(request, "details", 0, 1)))
        return StreamingResponse(pieces, media_type="text/csv")

    routes = [
        Route("/health", health_check),
        Route("/api/site", site),
        Route("/api/cameras", cameras),
        Route("/api/cameras/{name}", camera),
        Route("/api/frames/{id:int}/{which}", picture),
        Route("/api/retina", retina),
        Route("/api/wafers", wafers),
        Route("/api/wafers/{id:int}/contour", contour),
        Route("/api/links", links),
        Route("/api/sensors", sensors),
        Route("/api/sensors/{id:int}", sensor),
        Route("/api/sensors/{id:int}.csv", sensor_csv),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, config=config.page)])


def _json(content: object, status: int = 200) -> Response:
    """Starlette's own encoder is several times slower, and fails on an interval that has overflowed."""
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


def _id(request: Request) -> int:
    return int(min(request.path_params["id"], _LARGEST_ID))


def _older(request: Request) -> tuple[int, int]:
    return _whole_number(request, "before", _LARGEST_ID - 1, _LARGEST_ID - 1), _whole_number(request, "limit", 12, 100)


def _span(request: Request) -> tuple[int, int]:
    first_us, last_us = (
        time_of(request.query_params[name]) if name in request.query_params else default
        for name, default in zip(("from", "to"), history.ALL_TIME, strict=True)
    )
    if first_us is None or last_us is None or max(abs(first_us), abs(last_us)) > history.ALL_TIME[1]:
        raise HTTPException(400, "`from` and `to` must be times like 2026-12-30T12:00:00Z.")
    return first_us, last_us


def _whole_number(request: Request, name: str, default: int, most: int) -> int:
    given = request.query_params.get(name, str(default))
    if not (given.isdecimal() and len(given) < 12 and int(given) <= most):
        raise HTTPException(400, f"`{name}` must be a whole number from 0 to {most}.")
    return int(given)
