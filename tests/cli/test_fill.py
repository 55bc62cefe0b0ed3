import json

import numpy as np
import pytest
from PIL import Image

from fieldglass.times import HOUR, rfc3339
from support import read_csv, refusal, run, run_json, shared

START = 1_767_225_600 * 10**6
TIMES = [rfc3339(START + step * HOUR) for step in range(1500)]


def site(seed=0):
    """Three sensors that share a daily round and one wandering."""
    rng = np.random.default_rng(seed)
    shared_part = 3 * np.sin(np.arange(len(TIMES)) * np.pi / 12) + rng.normal(0, 0.4, len(TIMES)).cumsum()
    return (50 + shared_part[:, None] * (1, 2, -1) + rng.normal(0, 0.1, (len(TIMES), 3))).round(2)


def with_gaps(values):
    values = values.copy()
    values[1200:1230, 0] = values[5::17, 1] = values[1300:1320] = np.nan
    return values


def wide(path, values):
    cells = np.where(np.isnan(values), "", values.astype(str))
    path.write_text(
        "time,a,b,c\n" + "".join(f"{time},{','.join(row)}\n" for time, row in zip(TIMES, cells, strict=False))
    )
    return path


def fill(source, *options):
    summary = run_json("fill", source, "--out", source.with_name("out.csv"), *options)
    return summary, read_csv(source.with_name("out.csv"))


def numbers(rows):
    return np.array([[float(row[name] or "nan") for name in "abc"] for row in rows])


def test_gaps_are_filled_from_neighbours_with_honest_intervals_and_measurements_stay(tmp_path):
    truth, options = site(), ("--details", tmp_path / "details.csv", "--plot", tmp_path / "plot.png")
    summary, rows = fill(wide(tmp_path / "in.csv", gappy := with_gaps(truth)), "--no-lstm", *options)
    hidden, details = np.isnan(gappy), read_csv(tmp_path / "details.csv")
    assert (summary["filled"], summary["left_empty"], summary["flagged"]) == (hidden.sum(), 0, {})
    assert (numbers(rows)[~hidden] == truth[~hidden]).all() and np.abs(numbers(rows) - truth)[
        1200:1230, 0
    ].mean() < 0.25
    covered = [
        float(row["low"]) <= truth[TIMES.index(row["time"]), "abc".index(row["sensor"])] <= float(row["high"])
        for row in details
    ]
    assert 0.75 < np.mean(covered) < 1 and summary["filled_by"]["ridge"] > 100
    assert Image.open(tmp_path / "plot.png").height > 400


def test_a_site_with_no_daily_round_is_filled_no_worse_than_by_a_line_when_it_all_falls_silent(tmp_path):
    rng, steps = np.random.default_rng(0), np.arange(len(TIMES))
    truth = rng.normal(0, 1, (len(steps), 1)).cumsum(axis=0) + rng.normal(0, 0.3, (len(steps), 3)).cumsum(axis=0)
    heard = (steps < 1000) | (steps % 50 > 30)
    source = wide(tmp_path / "in.csv", np.where(heard[:, None], truth, np.nan))
    filled = numbers(fill(source, "--no-lstm", "--train-until", TIMES[999])[1])
    line = np.transpose([np.interp(steps, steps[heard], column[heard]) for column in truth.T])
    assert np.abs(filled - truth).mean() < 1.02 * np.abs(line - truth).mean()


@pytest.mark.parametrize("options", [(), ("--train-until", TIMES[900])], ids=["learning as it goes", "until a time"])
def test_live_cannot_see_the_future(options, tmp_path):
    known = with_gaps(site())
    other_future = np.vstack([known[:1215], 7 * with_gaps(site(1))[1215:1400]])
    one, other = (
        fill(wide(tmp_path / "in.csv", values), "--live", "--no-lstm", *options)[1] for values in (known, other_future)
    )
    assert one[:1215] == other[:1215] and not np.isnan(numbers(one)).any()


def test_with_the_extra_each_sensor_gets_an_lstm_that_also_cannot_see_the_future(tmp_path):
    truth, options = site(), ("--live", "--train-until", TIMES[1150])
    summary, rows = fill(wide(tmp_path / "in.csv", with_gaps(truth)), *options)
    assert summary["filled_by"]["sensor-lstm"] >= 30 and np.abs(numbers(rows) - truth)[1200:1230, 0].mean() < 0.3
    assert fill(wide(tmp_path / "in.csv", with_gaps(truth)[:1215]), *options)[1] == rows[:1215]


def test_a_model_from_train_sensors_fills_a_table_whose_columns_have_moved(tmp_path):
    trained = run_json(
        "train", "sensors", wide(tmp_path / "in.csv", site()[:1000]), "--out", tmp_path / "run", "--steps", 40
    )
    assert trained["precision"] == "int8-weights"
    _, usual = fill(source := wide(tmp_path / "in.csv", with_gaps(site())), "--model", trained["model"])
    source.write_text(wide(source, with_gaps(site())[:, ::-1]).read_text().replace("a,b,c", "c,b,a"))
    summary, moved = fill(source, "--model", trained["model"])
    assert numbers(moved) == pytest.approx(numbers(usual), abs=1e-3) and "sensor-lstm" in summary["filled_by"]
    source.write_text(source.read_text().replace("c,b,a", "x,y,z"))
    assert "knows none" in refusal("fill", source, "--out", tmp_path / "out.csv", "--model", trained["model"])


def test_a_judge_from_train_faults_finds_a_freeze_in_another_table(tmp_path):
    options = "--out", tmp_path / "run", "--steps", 100, "--batch-size", 32
    assert "200 readings" in refusal("train", "faults", wide(tmp_path / "in.csv", site()[:150]), *options)
    judge = run_json("train", "faults", wide(tmp_path / "in.csv", site()), *options)["model"]
    values = site(1)
    values[1200:1260, 0] = values[1200, 0]
    summary, _ = fill(source := wide(tmp_path / "in.csv", values), "--no-lstm", "--judge", judge)
    assert 30 < summary["flagged"]["stuck"] < 60
    assert "for the task `sensors`" in refusal("fill", source, "--out", tmp_path / "out.csv", "--judge", "general-lstm")


LONG_SHAPES = {
    "ours": ("time,sensor,value,kind", "{time},{name},{value},measured"),
    "InfluxDB 1": ("name,time,field,site,value", "reading,{ns},{name},farm,{value}"),
    "InfluxDB 2": (
        "#group,false,false,true,true,false,false,true,true\n#default,_result,,,,,,,\n"
        ",result,table,_start,_stop,_time,_value,_field,_measurement",
        ",,{number},2026-01-01T00:00:00Z,2027-01-01T00:00:00Z,{time},{value},{name},air",
    ),
    "numbered devices": ("Timestamp,Device ID,level", "{time},{number},{value}"),
}


@pytest.mark.parametrize(("header", "line"), LONG_SHAPES.values(), ids=LONG_SHAPES)
def test_a_long_table_gets_the_rows_that_it_lacks_in_its_own_shape(header, line, tmp_path):
    gappy = with_gaps(site())[1000:]

    def lines(values):
        return [
            line.format(time=TIMES[step], ns=(START + step * HOUR) * 1000, name=name, number=number, value=value)
            for number, name in enumerate("abc")
            for step, value in enumerate(values[:, number].tolist())
            if value == value
        ]

    expected = lines(numbers(fill(wide(tmp_path / "wide.csv", gappy), "--no-lstm")[1]))
    (tmp_path / "long.csv").write_text("\n".join([header, *lines(gappy)]))
    fill(tmp_path / "long.csv", "--no-lstm")
    assert (tmp_path / "out.csv").read_text().replace("filled", "measured").splitlines() == [
        header.split("\n")[-1],
        *expected,
    ]


def test_a_users_own_style_notes_and_order_are_kept_and_formulas_stay_text(tmp_path):
    rows = [
        f"13.01.2026;{hour:02}:00;{'-200' if hour == 5 else f'{hour},50'};{'=1+1' * (hour == 2)}" for hour in range(12)
    ]
    (tmp_path / "in.csv").write_text("\n".join(["Log", "Date;Time;T;note", *rows[::-1]]))
    run("fill", tmp_path / "in.csv", "--out", tmp_path / "out.csv", "--missing", "-200")
    header, *out = (tmp_path / "out.csv").read_text().splitlines()
    assert (
        float(out.pop(6).split(";")[2].replace(",", ".")) == pytest.approx(5.5, abs=0.3)
        and header == "Date;Time;T;note"
    )
    assert out == [row.replace("=", "'=") for row in rows[::-1] if "-200" not in row]


def test_filling_stops_at_the_longest_gap_and_faults_are_kept_and_listed(tmp_path):
    values = with_gaps(site())
    values[700, 2], values[800, 0] = 400, -5
    options = "--max-gap", 25, "--range", "A=0:200", "--details", tmp_path / "details.csv"
    summary, rows = fill(wide(tmp_path / "in.csv", values), "--no-lstm", *options)
    assert summary["left_empty"] == 5 and (rows[700]["c"], rows[800]["a"]) == ("400.0", "-5.0")
    flags = {(row["time"], row["sensor"], row["fault"]) for row in read_csv(tmp_path / "details.csv") if row["fault"]}
    assert flags == {(TIMES[700], "c", "spike"), (TIMES[800], "a", "out-of-range")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--out", "in.csv"), "would be overwritten"),
        (("--out", "out.xlsx"), "not a workbook"),
        (("--out", "out.csv", "--train-until", "soon"), "`soon` is not a time"),
        (("--out", "out.csv", "--range", "a=5"), "humidity=0:100"),
        (("--out", "out.csv", "--plot", "plot.txt"), ".png"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert words in refusal("fill", wide(tmp_path / "in.csv", site()[:9]), *options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_rows_that_come_in_bursts_do_not_make_a_vast_grid(tmp_path):
    times = (START // 1000 + np.arange(600) // 3 * 3_600_000 + np.arange(600) % 3).tolist()
    (tmp_path / "in.csv").write_text(
        "time,a\n" + "".join(f"{time},{'' if time == times[99] else 7}\n" for time in times)
    )
    result = run("fill", tmp_path / "in.csv", "--out", tmp_path / "out.csv", "--no-lstm")
    assert {row["a"] for row in read_csv(tmp_path / "out.csv")} == {"7"} and int(result.stderr.split()[-1]) < 2000


def test_the_published_comparison_runs(tmp_path):
    options = "--out", tmp_path, "--epochs", 3, "--short-rows", 200
    rows = run_json("train", "sensors-published", wide(tmp_path / "in.csv", site()), *options)["models"]
    assert [(row["model"], row["training_rows"]) for row in rows[1:]] == [
        (model, length) for length in (1050, 200) for model in ("one for each sensor", "joint")
    ]
    assert rows[1]["rmse_mean"] < rows[3]["rmse_mean"] and (tmp_path / "rmse.png").exists()


def test_a_published_file_keeps_every_measured_cell(tmp_path):
    source = shared("sensors/as-published/AirQualityUCI.csv")
    result = run("fill", source, "--missing", "-200", "--no-lstm", "--out", tmp_path / "out.csv", "--json")
    before, after = (
        [line.split(";")[:15] for line in path.read_text().splitlines()[:9358]]
        for path in (source, tmp_path / "out.csv")
    )
    changed = np.array(before) != np.array(after)
    assert set(np.array(before)[changed]) == {"-200", "-200,0"} and changed.sum() == json.loads(result.stdout)["filled"]
    assert "filling: step" in result.stderr
