import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldglass.errors import InputError
from fieldglass.readings.values import time_of
from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row
from fieldglass.tables.series import read_series
from fieldglass.tables.writing import write_csv
from support import read_csv, shared


def table(text, folder):
    (folder / "t.csv").write_text(text, encoding="utf-8", newline="")
    return read_series(folder / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "time,a,b\n2026-03-13T10:00:00Z,1.5,\n2026-03-13T11:00:00Z,1200,-2\n",
        "\ufeffLog, March\r\n\r\nTIME;a;b;;\r\n13.03.2026 10:00;1,5;n/a\r\n;;;;\r\n13.03.2026 11:00;1.200;-2;;\r\n",
        'when\ta\tb\tnote\n3/13/2026 11:00 AM\t"1,200"\t\u22122\tok\n3/13/2026 10:00 AM\t1.5\n',
        "Date;Time;a;b\n13/03/2026;10.00.00;1,5;\n13/03/2026;11.00.00;1200;-2\n",
        "time;a;b\n-;(mm);\u00b0C\n2026-03-13 10:00;1,5;\n2026-03-13 11:00;1200;-2.0",
        "epoch, a, b\n1773396000, 1.5, NaN\n1773399600, 1.2e3, -2\n",
        "time,a,b\n13 Mar 2026 10:00,1.5,\n2026-03-13 12:00:00+01:00,1200,-2",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(text, tmp_path):
    read = table(text, tmp_path)
    assert read.names == ["a", "b"]
    assert read.times_us.tolist() == [time_of("2026-03-13T10:00:00Z"), time_of("2026-03-13T11:00:00Z")]
    np.testing.assert_array_equal(read.values, [[1.5, np.nan], [1200, -2]])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time,a\n01/02/2026,1\n01/03/2026,2", "line 2: in 01/02/2026 the day or the month"),
        ("time;a\n2026-01-01;1,234\n2026-01-02;5", "line 2: 1,234 may have a decimal comma"),
        ("time,a\n2026-01-01,1\n2026-01-02,oops", "line 3: `oops` under a is not a number"),
        ("time,a\n2026-01-01,1\n2026-01-02,2\nsoon,3", "line 4: `soon` is not a time"),
        ("time,a,a\n2026-01-01,1,2", "two columns named a"),
        ("2026-01-01,1\n2026-01-02,2", "no header"),
        ("time,a\n46094.5,1\n46094.75,2", "line 2: `46094.5` looks like a spreadsheet's day number"),
        ("", "no header"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(text, words, tmp_path):
    with pytest.raises(InputError, match=words):
        table(text, tmp_path)


@pytest.mark.parametrize(("day", "names"), [(3, [["shed"]]), (2, [["shed"], ["Shed"]])])
def test_two_spellings_are_one_sensor_unless_they_report_together(day, names, tmp_path):
    text = f"time,sensor,value\n2026-01-01,shed,1\n2026-01-02,shed,2\n2026-01-0{day},Shed,3"
    assert table(text, tmp_path).devices()[0] == names


@given(
    st.sampled_from(["0.25", "0,25"]),
    st.lists(st.text("-0123,._ e", max_size=7) | st.sampled_from(["inf", "NaN", "1e999", "1,234,567", "1.200"])),
)
def test_a_column_reads_as_its_cells_do_one_by_one(telling, cells):
    numbers = Numbers([Row(1, [telling, *cells])], "t")
    np.testing.assert_array_equal(numbers.column(cells), np.array(list(map(numbers, cells)), float))


def test_a_workbooks_sheets_stay_one_after_another(tmp_path):
    workbook = openpyxl.Workbook()
    for month, sheet in ((2, workbook.active), (1, workbook.create_sheet())):
        for row in (("time", "a"), (f"2026-0{month}-01", month), (f"2026-0{month}-02", month)):
            sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    read = read_series(tmp_path / "t.xlsx")
    assert read.values[read.file_order, 0].tolist() == [2, 2, 1, 1]


@pytest.mark.parametrize(
    ("cell", "written"),
    [(formula, f"'{formula}") for formula in ("=1+1", "@SUM(A1)", "+cmd|x", "-1+A1", "-1\n*A1", "\t=1")]
    + [(harmless, harmless) for harmless in ("-1.5e-3", "-1,5", "--", "a=b")]
    + [("caf\udce9.png", "caf\\udce9.png")],
    ids=ascii,
)
def test_what_we_write_is_utf_8_and_runs_no_formula(cell, written, tmp_path):
    write_csv(tmp_path / "t.csv", [["number", "text"], ["-2", cell]])
    assert read_csv(tmp_path / "t.csv") == [{"number": "-2", "text": written}]


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("fieldglass.tables.rows.MAX_TEXT_BYTES", 2_000_000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(bytes(9_000_000)))
    with pytest.raises(InputError, match="over 2 MB"):
        read_series(tmp_path / "t.csv.gz")


def test_a_published_file_with_every_habit_at_once():
    read = read_series(shared("sensors/as-published/AirQualityUCI.csv"))
    assert read.values.shape == (9357, 13) and read.values[0, 0] == 2.6
    assert set(np.diff(read.times_us)) == {3600 * 10**6}
