"""The plainest programs that give what ours do, from libraries alone. everything.py runs each in its own process."""

import csv
import json
import sqlite3
import sys
from pathlib import Path


def export(database, out):
    """From a table that holds each row ready and in order."""
    with open(out, "w", newline="") as file:
        csv.writer(file).writerows(sqlite3.connect(database).execute("SELECT * FROM readings"))


def fill(table, out):
    """By straight lines. It learns nothing, so it is a peer rather than a floor."""
    import numpy as np

    with open(table, newline="") as file:
        header, *rows = csv.reader(file)
    columns, steps = np.array([row[1:] for row in rows], float).T, np.arange(len(rows))
    filled = [np.interp(steps, steps[~np.isnan(column)], column[~np.isnan(column)]).tolist() for column in columns]
    with open(out, "w", newline="") as file:
        csv.writer(file).writerows([header, *zip((row[0] for row in rows), *filled, strict=True)])


def serve(folder, port):
    """Each file of the folder: JSON is encoded from ready objects, CSV from ready rows, and a picture is sent as is."""
    import io

    import uvicorn
    from starlette.applications import Starlette
    from starlette.responses import FileResponse, JSONResponse, Response
    from starlette.routing import Route

    documents = {path.name: json.loads(path.read_text()) for path in Path(folder).glob("*.json")}
    tables = {
        path.name: [
            (time, name, float(value), kind)
            for time, name, value, kind in csv.reader(path.read_text().splitlines()[1:])
        ]
        for path in Path(folder).glob("*.csv")
    }

    def answer(request):
        name = request.path_params["name"]
        if name in tables:
            csv.writer(text := io.StringIO()).writerows(tables[name])
            return Response(text.getvalue())
        return JSONResponse(documents[name]) if name in documents else FileResponse(Path(folder, name))

    uvicorn.run(Starlette(routes=[Route("/{name}", answer)]), host="127.0.0.1", port=int(port), log_level="error")


if __name__ == "__main__":
    {"export": export, "fill": fill, "serve": serve}[sys.argv[1]](*sys.argv[2:])
