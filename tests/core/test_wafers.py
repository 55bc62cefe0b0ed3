import csv
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fieldglass.errors import InputError
from fieldglass.wafers.films import simulate_films
from fieldglass.wafers.maps import standard_layout
from fieldglass.wafers.probe_lines import ProbeLines
from fieldglass.wafers.reading import read_wafers, wafers_in_message
from support import refusal, run, shared

A, B = (film.values.tolist() for film in simulate_films(2, 3, False, seed=0))
XY = (standard_layout() * 90).round(2).tolist()
SITES = range(1, 50)

ONE = {
    "a bare column": [[a] for a in A],
    "a named column": [["Rs (ohm/sq)"], *([a] for a in A)],
    "a titled column with a blank line": [["Run 12"], [], ["value"], *([a] for a in A[:9]), [], *([a] for a in A[9:])],
    "a bare row": [A],
    "bare sites": [[*row] for row in zip(SITES, A, strict=True)],
    "bare coordinates": [[*xy, a] for xy, a in zip(XY, A, strict=True)],
    "sites in any order": [
        ["Site", "Thickness", "GOF"],
        *([site, a, 0.99] for site, a in reversed([*zip(SITES, A, strict=True)])),
    ],
    "beside the probe's own columns": [
        ["x", "y", "I (mA)", "V", "Rs ohm/sq"],
        *([*xy, 1, 2.5, a] for xy, a in zip(XY, A, strict=True)),
    ],
    "dies by row and column": [["Row", "Col", "Res"], *([*divmod(die, 7), a] for die, a in enumerate(A))],
    "a footer": [["X [mm]", "Y [mm]", "R"], *([*xy, a] for xy, a in zip(XY, A, strict=True)), ["Median", "", 9.5]],
}
TWO = {
    "a column each": [["x", "y", "a", "b"], *([*xy, a, b] for xy, a, b in zip(XY, A, B, strict=True))],
    "a column each, by site": [["Point", "a", "b"], *zip(SITES, A, B, strict=True)],
    "a row each": [["Wafer", *(f"p{site}" for site in SITES), "label"], ["a", *A, "uniform"], ["b", *B, 0]],
    "a row each, under numbers": [["id", *SITES], ["a", *A], ["b", *B]],
    "a row each, with no header": [["a", *A], ["b", *B]],
    "a row each, with an index and notes": [
        ["Unnamed: 0", "No.", "wafer", "Pressure", *(f"p{site}" for site in SITES), "NU %"],
        [0, 1, "a", 2.5, *A, 3.1],
        [1, 2, "b", 2.5, *B, 2.9],
    ],
    "a numbered row a point": [
        ["id", "wafer", "value"],
        *([index, "ab"[index // 49], value] for index, value in enumerate(A + B)),
    ],
    "a row a point": [
        ["wafer", "site", "value"],
        *([name, *point] for name, values in (("a", A), ("b", B)) for point in zip(SITES, values, strict=True)),
    ],
    "a block each": [
        row
        for name, values in (("a", A), ("b", B))
        for row in (
            ["WAFER ID", name],
            ["SLOT", 1],
            ["MEAN", 1.5, 0.9],
            ["Site #", "Value", "Value"],
            *([*point, 0.9] for point in zip(SITES, values, strict=True)),
            [],
        )
    ],
}


def saved(rows, folder, style="comma"):
    path = folder / ("map.xlsx" if style == "workbook" else "map.csv")
    if style == "workbook":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(list(row))
        workbook.save(path)
        return path
    if style == "european":
        rows = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter={"comma": ",", "european": ";", "tab": "\t"}[style]).writerows(rows)
    return path


@pytest.mark.parametrize("style", ["comma", "european", "tab", "workbook"])
@pytest.mark.parametrize("shape", [*ONE, *TWO])
def test_every_shape_of_table(shape, style, tmp_path):
    wafers = read_wafers(saved((ONE | TWO)[shape], tmp_path, style))
    assert [(wafer.name, wafer.values.tolist()) for wafer in wafers] == (
        [("map", A)] if shape in ONE else [("a", A), ("b", B)]
    )


@pytest.mark.parametrize(
    "rows",
    [
        [["x", "y", "thickness 1", "thickness 2"], *([*xy, a, b] for xy, a, b in zip(XY, A, B, strict=True))],
        [[f"s_{site}" for site in SITES], A, B, A],
    ],
)
def test_no_wafer_is_dropped_or_read_sideways(rows, tmp_path):
    assert [wafer.values.tolist() for wafer in read_wafers(saved(rows, tmp_path))][:2] == [A, B]


def test_wafers_of_different_lots_or_files_keep_apart(tmp_path):
    rows = [["lot", "wafer", "value"], *(["L7", 1, a] for a in A), *(["L8", 1, b] for b in B)]
    wafers = read_wafers(saved(rows, tmp_path))
    assert [(wafer.name, wafer.values.tolist()) for wafer in wafers] == [("L7/1", A), ("L8/1", B)]
    dated = saved(ONE["a bare column"], tmp_path).rename(tmp_path / "2026.03.14 w1.csv")
    assert read_wafers(dated)[0].name == "2026.03.14 w1"


@pytest.mark.parametrize(
    ("labels", "is_uniform"), [(("1.0", 1, ""), True), (("Non-Uniform", "", ""), False), (("pass", "fail", ""), None)]
)
def test_a_label_counts_if_the_wafers_rows_agree(labels, is_uniform, tmp_path):
    rows = [["site", "value", "label"], *zip(SITES, A, labels, strict=False)]
    assert read_wafers(saved(rows, tmp_path))[0].is_uniform is is_uniform


def test_it_does_not_guess_which_column_is_the_measurement(tmp_path):
    rows = [["wafer", "site", "Current", "Sheet R"], *(["a", site, 1, a] for site, a in enumerate(A))]
    with pytest.raises(InputError, match="Current or Sheet R may be the measurement"):
        read_wafers(saved(rows, tmp_path))


def with_cell(shape, row, column, cell):
    rows = [list(row) for row in (ONE | TWO)[shape]]
    rows[row][column] = cell
    return rows


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (with_cell("a bare column", 6, 0, ""), "site 7 (line 7) is missing"),
        (with_cell("a bare column", 0, 0, "NaN"), "site 1 (line 1) is `NaN`"),
        (with_cell("a named column", 7, 0, "ERR"), "site 7 (line 8) is `ERR`, not a number"),
        (with_cell("a named column", 1, 0, "ERR"), "site 1 (line 2) is `ERR`, not a number"),
        (with_cell("a column each", 3, 2, ""), "wafer a: site 3 (line 4) is missing"),
        (with_cell("a column each", 49, 2, "--"), "wafer a: site 49 (line 50) is `--`"),
        (with_cell("a column each", 3, 0, "?"), "site 3 (line 4) is `?`"),
        (with_cell("a row each", 1, 5, "inf"), "point p5 (line 2) is `inf`"),
        (with_cell("a block each", 9, 1, "n/a"), "site 6 (line 10) is `n/a`"),
        (ONE["bare sites"][:10] + ONE["bare sites"][11:], "site 11 is missing"),
        (ONE["bare sites"] * 2, "site 1 occurs 2 times"),
        (ONE["bare coordinates"] * 2, "x and y repeat"),
        ([["value"], [0], [0], [0]], "mean is not above zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_point_is_named_and_never_taken_as_zero(rows, words, tmp_path):
    assert words in str(read_wafers(saved(rows, tmp_path))[0])


@pytest.mark.parametrize("name", ["native_oxide", "pre", "post"])
def test_our_statistics_are_the_instruments(name):
    path = shared(f"wafers/{name}.csv")
    grades = [json.loads(line) for line in run("wafer", "check", path, "--json").stdout.splitlines()]
    rows = list(csv.reader(path.read_text().splitlines()))
    for key, label in (("mean", "MEAN"), ("range", "RANGE"), ("minimum", "MIN"), ("nonuniformity_percent", "% STDDEV")):
        assert [grade[key] for grade in grades] == pytest.approx(
            [float(row[1]) for row in rows if row[0] == label], abs=3e-4
        )
    assert read_wafers(path)[0].layout == pytest.approx(standard_layout(), abs=1e-4)


def test_the_55_point_collection():
    wafers = read_wafers(shared("wafers/wafer_collection.csv"))
    assert len(wafers) == 10 and all(
        len(wafer.values) == 55 and 1.32 < wafer.nonuniformity_percent < 1.71 for wafer in wafers
    )


def test_the_command_applies_the_limit_draws_and_goes_on_past_a_bad_wafer(tmp_path):
    path = saved([["x", "y", "../$a^$", "b"], [0, 1, 95, 1], [1, 0, 100, ""], [-1, -1, 105, 1]], tmp_path)
    assert "wafer b: site 2" in refusal("wafer", "check", path)
    for limit, uniform in ((5, True), (4.9, False)):
        grade = json.loads(
            run("wafer", "check", path, "--limit", limit, "--contour", tmp_path / "maps", "--json", status=2).stdout
        )
        assert (grade["points"], grade["mean"], grade["nonuniformity_percent"], grade["uniform"]) == (
            3,
            100,
            pytest.approx(5),
            uniform,
        )
    assert [Image.open(drawn).format for drawn in (tmp_path / "maps").iterdir()] == ["PNG"]


def test_simulated_films_are_saved_as_their_name_says(tmp_path):
    run("wafer", "simulate", "--count", 2, "--out", tmp_path / "films.csv.gz")
    assert [wafer.values.tolist() for wafer in read_wafers(tmp_path / "films.csv.gz")] == [A, B]
    assert "not a workbook" in refusal("wafer", "simulate", "--out", tmp_path / "films.xlsx")


def test_json_maps():
    [wafer] = wafers_in_message(json.dumps({"wafer": 7, "values": A}).encode(), "m")
    assert (wafer.name, wafer.values.tolist()) == ("7", A)
    assert "point 2 is missing" in str(wafers_in_message(b'{"values": [1, null, 3]}', "m")[0])


@pytest.mark.parametrize(
    "shape", ["a bare column", "a bare row", "bare sites", "bare coordinates", "a footer", "a block each"]
)
def test_a_probes_lines_make_whole_maps_and_a_cut_one_is_never_joined_to_the_next(shape):
    lines = [",".join(map(str, row)).encode() for row in (ONE | TWO)[shape] if row]
    probe, cut = ProbeLines(49), lines[:20] if len(lines) > 1 else []
    messages = [
        message
        for at_s, run in ((0, cut), (500, lines), (501, lines))
        for line in run
        for message in probe.add(line, at_s)
    ]
    wafers = [wafer.values.tolist() for message in messages for wafer in wafers_in_message(message, "m")]
    assert wafers[bool(cut) :] == ([A] if shape in ONE else [A, B]) * 2 and (not cut or len(wafers[0]) < 49)


CELLS = st.sampled_from(
    [
        "",
        "x",
        "y",
        "site",
        "wafer",
        "WAFER ID",
        "value",
        "label",
        "mean",
        "1",
        "2",
        "3",
        "0",
        "-4.5",
        "1e300",
        "\u00b2",
        '"',
    ]
)


@settings(max_examples=1500)
@given(st.lists(st.lists(CELLS, max_size=6).map(",".join), max_size=8).map("\n".join))
def test_any_table_gives_finite_maps_or_errors(text):
    try:
        results = wafers_in_message(text.encode(), "m")
    except InputError as error:
        results = [error]
    assert all(isinstance(result, InputError) or np.isfinite(result.nonuniformity_percent) for result in results)
