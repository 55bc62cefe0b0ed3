import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldglass.config.gateway import Sensors
from fieldglass.readings.payloads import parse
from fieldglass.readings.serial_text import SerialText
from fieldglass.readings.values import time_of
from fieldglass.times import SECOND
from support import shared

NOW = time_of("2026-12-30T12:00:00Z")
NOW_S = NOW // SECOND


def parsed(topic, payload, retained=False):
    return parse(
        topic, payload if isinstance(payload, bytes) else payload.encode(), NOW, Sensors().earliest_us, retained
    )


def values(topic, payload):
    return {f"{sensor}/{field}": value for sensor, field, value, _ in parsed(topic, payload).readings}


def test_the_shared_samples():
    for line in shared("payloads.jsonl").read_text().splitlines():
        sample = json.loads(line)
        status, _, readings = parsed(sample["topic"], sample["payload"])
        if isinstance(sample["expect"], str):
            assert status.startswith(sample["expect"]) and not readings, sample
        for wanted in sample["expect"] if isinstance(sample["expect"], list) else ():
            times = [
                time or NOW
                for _, *reading, time in readings
                if reading == [wanted["field"], pytest.approx(wanted["value"])]
            ]
            slack, expected = (1000, time_of(wanted["time"])) if "time" in wanted else (86_400 * SECOND, NOW)
            assert any(abs(time - expected) <= slack for time in times), (sample, wanted)


@pytest.mark.parametrize(
    ("topic", "payload", "expected"),
    [
        ("a/b", '{"x": null, "y": NaN, "z": 0, "w": 1e999}', {"a/b/z": 0}),
        ("a/b", '\ufeff{"x": "14.2", "on": true, "note": "hi"}\0', {"a/b/x": 14.2, "a/b/on": 1}),
        ("a/b", '{"inner": {"x": 1}, "power": [4, 5]}', {"a/b/inner/x": 1, "a/b/power_0": 4, "a/b/power_1": 5}),
        ("rtl/events", '{"model": "TH", "id": 9001, "channel": 2, "t": 4}', {"rtl/events/TH/9001/2/t": 4}),
        ("all", '{"device": "pump", "id": 77123, "bar": 2}', {"all/pump/bar": 2}),
        ("all", '[{"name": "a", "value": 1}, {"name": "b", "value": 2}]', {"all/a/value": 1, "all/b/value": 2}),
        ("node/sensor/soil/state", "37.5", {"node/sensor/soil": 37.5}),
        ("site/bridge/strain", "21.5 \u00b0C", {"site/bridge/strain": 21.5}),
        ("shellies/x/relay/0", "on", {"shellies/x/relay/0": 1}),
        ("s", "temp=21.5 hum=40", {"s/temp": 21.5, "s/hum": 40}),
        ("s", "temp=21,5;hum=40", {"s/temp": 21.5, "s/hum": 40}),
        ("s", "Temp: 21,5C, Hum: 40,5, Wind: 3", {"s/Temp": 21.5, "s/Hum": 40.5, "s/Wind": 3}),
        ("s", "energy=1,234.5 rgb=255,128,0 x=1,y=2", {"s/x": 1, "s/y": 2}),
        ("s", "Temp: 21.5C, Hum: 40%", {"s/Temp": 21.5, "s/Hum": 40}),
        ("lp", 'air,at=N\\ 1 co2=612i,ok=t,note="a=1, b=2"', {"lp/air/N 1/co2": 612, "lp/air/N 1/ok": 1}),
        (
            "m",
            '[{"bn": "urn:x:temp", "v": 3}, {"n": "door", "vb": false}]',
            {"m/urn:x/temp": 3, "m/urn:x:temp/door": 0},
        ),
    ],
)
def test_general_rules(topic, payload, expected):
    assert values(topic, payload) == expected


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        *((NOW_S * unit - 5 * unit, NOW - 5 * SECOND) for unit in (1, 10**3, 10**6, 10**9)),
        ("2026-12-30T13:00:00+01:00", NOW),
        ("2026-12-30T11:00:00", None),
        ("2000-01-01T00:04:00Z", None),
        ("2036-02-07T06:28:16Z", None),
        (4711, None),
    ],
)
def test_only_a_believable_time_is_taken(stated, expected):
    assert parsed("s", json.dumps({"ts": stated, "x": 1})).readings == [("s", "x", 1, expected)]


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("fieldglass/farm/alert", '{"active": 1}'),
        ("cmnd/plug/POWER", "1"),
        ("z/lamp/set", '{"x": 1}'),
        ("a/b", "offline"),
        ("a/b", ""),
    ],
)
def test_what_is_no_reading_is_ignored(topic, payload):
    assert parsed(topic, payload).status == "ignored"


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        ('{"a":' * 17 + "1" + "}" * 17, "nested"),
        ("[" * 100_000, "broken"),
        ("1" * 1_000_001, "over 1000000 bytes"),
        ('{"%s": 1}' % ("k" * 600), "name is over"),
        ('{"x": 1, "%s": "word"}' % ("k" * 600), "name is over"),
        (b"\xff\xd8\xff", "UTF-8"),
        ("21,5", "no usable number"),
        ("a" * 999_999, "no usable number"),
        ("a " * 400_000, "no usable number"),
        ('a="' * 300_000, "no usable number"),
        ('{"uplink_message": {"f_cnt": 4}}', "decoder"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_messages_are_rejected_with_a_reason(payload, reason):
    result = parsed("a/b", payload)
    assert result.status == "rejected" and reason in result.reason


def test_a_retained_message_counts_only_with_a_time_of_its_own():
    assert parsed("s", '{"x": 1}', retained=True).status == "ignored"
    assert parsed("s", '[{"n": "x", "t": -5, "v": 1}]', retained=True).status == "ignored"
    assert parsed("s", json.dumps({"x": 1, "ts": NOW_S - 900}), retained=True).readings == [
        ("s", "x", 1, NOW - 900 * SECOND)
    ]


KEYS = st.sampled_from(
    ["n", "bn", "v", "t", "bt", "bv", "ts", "id", "model", "uplink_message", "decoded_payload", "x", ""]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@settings(max_examples=1500)
@given(
    st.text(max_size=8),
    st.binary(max_size=30) | JSON.map(json.dumps) | st.text('ab1=, "\\.:i\n', max_size=30),
    st.booleans(),
)
def test_anything_gives_finite_well_dated_readings_or_a_reason(topic, payload, retained):
    status, reason, readings = parsed(topic, payload, retained)
    assert bool(readings) == (status == "stored") != bool(reason)
    for _, _, value, time in readings:
        assert type(value) is float and abs(value) < 1e301 and (time is None or 0 < time <= NOW + 600 * SECOND)


@pytest.mark.parametrize(
    ("columns", "lines", "expected"),
    [
        ((), ["temp,hum", "21.5,40"], {"s/p/temp": 21.5, "s/p/hum": 40}),
        ((), ["temp;hum", "21,5;"], {"s/p/temp": 21.5}),
        ((), ["time,x", "2026-12-30T11:00:00Z,3"], {"s/p/x": 3}),
        ((), ["1 2"], {"s/p/column_1": 1, "s/p/column_2": 2}),
        (("a", "b"), ["Booting, please wait", "nan,2"], {"s/p/b": 2}),
        (("a", "b"), ["1,2,3"], {}),
        ((), ['{"x": 1, "y": 2}'], {"s/p/x": 1, "s/p/y": 2}),
        ((), ["x=1,y=2"], {"s/p/x": 1, "s/p/y": 2}),
        ((), ["7.5"], {"s/p": 7.5}),
    ],
)
def test_serial_lines(columns, lines, expected):
    text = SerialText(columns)
    assert values("s/p", [text.payload_of(line.encode()) for line in lines][-1]) == expected
