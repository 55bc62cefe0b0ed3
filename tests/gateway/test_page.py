"""The site page, in a real browser."""

import json
import shutil
import urllib.request
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from fieldglass.readings.records import records
from fieldglass.times import DAY, SECOND, now_us, rfc3339
from fieldglass_gateway.store import history, journal
from fieldglass_gateway.store.database import Database
from sites import Site
from support import wait_for

expect.set_options(timeout=30_000)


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


def test_every_view_of_the_demo_on_a_desktop_and_a_phone(service, page):
    demo, asked = service("demo", "--port", 0, "--json"), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(demo.url)
    expect(page.locator("#note")).to_contain_text("readings are simulated")
    expect(page.locator("#attention")).to_contain_text("simulated/temperature_c (spike)")
    expect(page.locator("circle.filled").first).to_be_attached()
    expect(page.locator("circle.flagged").first).to_be_attached()

    page.click("h3 a:text('camera-1')")
    expect(page.locator("rect.without_mask").first).to_be_attached()
    received, restored = page.locator("figure img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert restored // received == 4
    page.locator(".thumbnail").last.click()
    expect(page.locator("article .badge")).to_have_text("1 without mask")

    page.click("nav >> text=Sensors")
    page.fill("#search", "WIND")
    expect(page.locator(".card h3")).to_have_text(["simulated/wind_m_s"])

    page.set_viewport_size({"width": 360, "height": 700})
    for view, words in {
        "results": ["grade 0: no retinopathy", "not a diagnosis", "against a limit of 5%"],
        "links": ["LoRa", "Wi-Fi", "dBm", "airtime, last hour"],
        "health": ["duplicate", "Nothing has been set aside"],
        "sensors/0": ["Save as CSV"],
        "overview": ["bytes", "s on air", "readings stored"],
    }.items():
        page.goto(f"{demo.url}#{view}")
        for word in words:
            expect(page.locator("#view")).to_contain_text(word)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(demo.url) for url in asked)
    assert json.loads(demo.stop())["frames_restored"] > 1
    expect(page.locator("#status")).to_have_text("The gateway does not answer")


def test_names_stay_text(tmp_path, service, broker, page):
    site, name = Site(tmp_path / "site", service, broker).start(), "<img src=x onerror=alert(1)>"
    broker.publish([(f"{name}/t", "1"), (name, "words")])
    wait_for(lambda: site.figure("rejected"))
    for view, place in (("overview", ".card h3"), ("sensors/0", "h2"), ("health", "#rejects li")):
        page.goto(f"{site.gateway.url}#{view}")
        expect(page.locator(place)).to_contain_text(name)
        assert page.locator("main img").count() == 0


def test_a_month_among_10_000_sensors_zooms_from_roll_ups_to_readings(tmp_path, service, broker, page):
    site, times = Site(tmp_path / "site", service, broker), now_us() - np.arange(31 * DAY, 0, -10 * SECOND)
    site.add("[sensors]\nfill = false")
    with closing(Database(site.folder / "data")) as database:
        with database.write() as writer:
            writer.executemany(
                "INSERT INTO series VALUES (?1, 's', printf('%05d', ?1), NULL, NULL)", zip(range(10_000))
            )
        journal.append(database, records(np.zeros(len(times)), times, np.sin(times / DAY)))
        history.regroup(database, everything=True)
    page.goto(f"{site.start().gateway.url}#sensors")
    page.click("text=Next")
    expect(page.locator("#view")).to_contain_text("25 to 48 of 10,000")

    month = site.api("sensors/0")
    assert len(month["summary"]) < 800 and sum(part["count"] for part in month["summary"]) == len(times)
    hour = site.api("sensors/0", **{"from": rfc3339(int(times[100])), "to": rfc3339(int(times[459]))})
    assert [reading["value"] for reading in hour["readings"]] == np.sin(times / DAY)[100:460].tolist()

    page.goto(f"{site.gateway.url}#sensors/0")
    expect(page.locator("#view")).to_contain_text("Means, with the lowest and highest")
    page.click("button:text('Hour')")
    expect(page.locator("#view")).to_contain_text("361 readings")
    box = page.locator(".chart").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 100)
    page.mouse.up()
    expect(page.locator("#view")).not_to_contain_text("361 readings")
    shown = int(page.locator("article .quiet").inner_text().split()[0])
    saved = urllib.request.urlopen(page.locator("a[download]").evaluate("link => link.href")).read().splitlines()
    assert 40 < shown == len(saved) - 1 < 90
