import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from sites import Site
from support import read_csv, refusal, run, run_json, shared, wait_for


def assert_nothing_lost(totals):
    assert totals["frames_sent"] == totals["frames_restored"] > 0
    assert totals["readings_sent"] == totals["readings_stored"] > 0 and totals["readings_filled"] > 0


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


def test_the_demo_needs_nothing_and_reaches_influxdb_and_export(tmp_path, influx):
    totals = run_json("demo", "--seconds", 4, "--port", 0, "--data-dir", tmp_path / "d", "--influx", influx.url)
    assert_nothing_lost(totals)
    run("export", "--config", tmp_path / "d/gateway.toml", "--out", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [row["kind"] for row in rows].count("filled") == totals["readings_filled"]
    assert all(row["sensor"].startswith("simulated/") for row in rows)
    assert influx.count() == totals["readings_stored"] and influx.count("filled") >= totals["readings_filled"]
    assert {row["model"] for row in influx.query("SELECT * FROM frame")} == {"restore-x4"}


def test_the_demo_on_real_input():
    frames, sensors = shared("scenes/marsh-gauge"), shared("sensors/smart-home.csv.gz")
    assert_nothing_lost(run_json("demo", "--seconds", 5, "--port", 0, "--frames", frames, "--sensors", sensors))


def test_the_demo_keeps_out_of_a_real_site(tmp_path):
    run("init", tmp_path, "--region", "EU868")
    assert "belongs to a real site" in refusal("demo", "--seconds", 0, "--data-dir", tmp_path)


def test_the_page_shows_both_pictures_and_marks_fills(service, page):
    demo = service("demo", "--port", 0, "--json")
    page.goto(demo.url)
    expect(page.locator("#note")).to_contain_text("readings are simulated")
    expect(page.locator("img.restored")).to_be_visible(timeout=60_000)
    received, restored = page.locator("figure img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert restored // received == 4
    expect(page.locator("circle.filled").first).to_be_attached()
    page.fill("#search", "WIND")
    expect(page.locator("#sensors h3")).to_have_text(["simulated/wind_m_s"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert_nothing_lost(json.loads(demo.stop()))
    expect(page.locator("#status")).to_have_text("The gateway does not answer", timeout=10_000)


def test_names_stay_text_on_the_page(tmp_path, service, broker, page):
    site, name = Site(tmp_path / "site", service, broker).start(), "<img src=x onerror=alert(1)>"
    broker.publish([(f"{name}/t", "1"), (name, "words")])
    wait_for(lambda: site.figure("rejected"))
    page.goto(site.gateway.url)
    expect(page.locator("#sensors h3")).to_have_text(f"{name}/t")
    expect(page.locator("#rejects li")).to_contain_text(name)
    assert page.locator("main img").count() == 0
