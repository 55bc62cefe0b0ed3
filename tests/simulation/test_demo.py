from support import read_csv, refusal, run, run_json, shared


def assert_nothing_lost(totals):
    assert totals["frames_sent"] == totals["frames_restored"] > 0
    assert totals["readings_sent"] == totals["readings_stored"] > 0 and totals["readings_filled"] > 0


def test_the_demo_needs_nothing_and_reaches_influxdb_and_export(tmp_path, influx):
    totals = run_json("demo", "--seconds", 4, "--port", 0, "--data-dir", tmp_path / "d", "--influx", influx.url)
    assert_nothing_lost(totals)
    run("export", "--config", tmp_path / "d/gateway.toml", "--out", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [row["kind"] for row in rows].count("filled") == totals["readings_filled"]
    assert all(row["sensor"].startswith("simulated/") for row in rows)
    assert influx.count() == totals["readings_stored"] and influx.count("filled") >= totals["readings_filled"]
    assert {row["model"] for row in influx.query("SELECT * FROM frame")} == {"restore-x4", "lanczos"}
    assert influx.query("SELECT * FROM face")[0]["label"] == "without_mask"
    assert [row["grade"] for row in influx.query("SELECT * FROM retina")] == [0]
    assert [row["fault"] for row in influx.query("SELECT * FROM flagged")] == ["spike"]


def test_the_demo_on_real_input():
    frames, sensors = shared("scenes/marsh-gauge"), shared("sensors/smart-home.csv.gz")
    assert_nothing_lost(run_json("demo", "--seconds", 5, "--port", 0, "--frames", frames, "--sensors", sensors))


def test_the_demo_says_why_readings_were_rejected(tmp_path):
    (tmp_path / "in.csv").write_text(f"time,{'x' * 600}\n2026-01-01,1\n2026-01-02,2\n")
    assert "over 512 characters" in run("demo", "--seconds", 1, "--port", 0, "--sensors", tmp_path / "in.csv").stderr


def test_the_demo_keeps_out_of_a_real_site(tmp_path):
    run("init", tmp_path, "--region", "EU868")
    assert "belongs to a real site" in refusal("demo", "--seconds", 0, "--data-dir", tmp_path)
