"""Intake and the store, in one process."""

import json
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldglass.config.gateway import Sensors
from fieldglass.readings.records import Kind, records
from fieldglass.times import HOUR, SECOND, Moment, now_us, rfc3339
from fieldglass_gateway.intake.batch import Message
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.outputs import csv_export
from fieldglass_gateway.outputs.csv_export import export
from fieldglass_gateway.store import events, history, journal
from fieldglass_gateway.store.database import Database
from fieldglass_gateway.store.retention import Retention
from fieldglass_gateway.store.salvage import open_or_salvage
from fieldglass_hardware import clock

T0 = 1_700_000_000


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path)) as opened:
        yield opened


def message(topic="s", packet_id=0, redelivered=False, **members):
    return Message(topic, json.dumps(members).encode(), time.monotonic(), False, packet_id, redelivered)


def exported(database):
    return [line.split(",") for line in "".join(export(database)).splitlines()[1:]]


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6), st.integers(0, 2)), min_size=1)
        | st.sampled_from(["restart", "regroup"])
    )
)
def test_each_distinct_reading_is_stored_once_in_any_order(tmp_path_factory, steps):
    with closing(Database(tmp_path_factory.mktemp("data"))) as database:
        intake, sent = ReadingIntake(database, Sensors()), []
        for step in steps:
            if step == "restart":
                intake = ReadingIntake(database, Sensors())
            elif step == "regroup":
                history.regroup(database, everything=True)
            else:
                intake.take([message(topic, ts=T0 + second, x=value) for topic, second, value in step])
                sent += step
        stored = [(sensor[0], int(time[17:19]) - 20, float(value)) for time, sensor, value, _ in exported(database)]
        counts = database.counters()
    assert sorted(stored) == sorted(set(sent))
    assert (counts["received"], counts["stored"], counts["duplicate"]) == (
        len(sent),
        len(stored),
        len(sent) - len(stored),
    )


@pytest.mark.parametrize("clock_is_unset", [False, True])
def test_a_redelivered_message_with_no_time_is_a_duplicate_but_an_equal_new_one_is_not(
    clock_is_unset, database, monkeypatch
):
    monkeypatch.setattr(clock, "is_in_doubt", lambda: clock_is_unset)
    ReadingIntake(database, Sensors()).take([message(packet_id=1, x=5), message(packet_id=2, x=5)])
    ReadingIntake(database, Sensors()).take([message(packet_id=number, redelivered=True, x=5) for number in (2, 3)])
    clock_is_unset = False
    ReadingIntake(database, Sensors()).release_held()
    assert len(exported(database)) == 3 and database.counters()["duplicate"] == 1


def test_a_stopped_clock_loses_nothing(database):
    ReadingIntake(database, Sensors()).take([message(ts=T0, x=value) for value in range(100)])
    assert [float(row[2]) for row in exported(database)] == list(range(100))


def test_past_the_series_limit_known_series_go_on(database):
    ReadingIntake(database, Sensors(max_series=2)).take([message(a=1, b=1), message(a=2, c=1)])
    assert [row[1] for row in exported(database)] == ["s/a", "s/a", "s/b"]
    assert "max_series" in database.rows("SELECT reason FROM rejects")[0][0]


def test_a_failed_commit_is_forgotten(database):
    intake = ReadingIntake(database, Sensors())
    with pytest.raises(OSError, match="full"), database.write():
        intake.take([message(ts=T0, x=1)])
        raise OSError("full")
    intake.take([message(ts=T0, x=1)])
    assert len(exported(database)) == 1


def test_what_arrives_before_the_clock_is_set_is_dated_afterwards(database, monkeypatch):
    true_ns, true_us = time.time_ns, now_us()
    with monkeypatch.context() as stale:
        stale.setattr(clock, "is_in_doubt", lambda: True)
        stale.setattr(time, "time_ns", lambda: true_ns() - 9 * 24 * HOUR * 1000)
        intake = ReadingIntake(database, Sensors())
        intake.take([message(x=1), message(y=2, ts=true_us - HOUR)])
        events.record(database, "alert", {}, {"active": 1})
        assert intake.release_held() and not exported(database)
    while intake.release_held() is not None:
        pass
    assert intake.catalogue.last_us == [pytest.approx(true_us, abs=5 * SECOND), true_us - HOUR]
    assert events.after(database, 0)[0].time_us == pytest.approx(Moment.now().wall_us, abs=5 * SECOND)


@pytest.mark.parametrize(
    ("uptime_s", "synchronized", "doubted"), [(30, False, True), (30, True, False), (1000, False, False)]
)
def test_the_clock_is_doubted_only_while_ntp_may_still_answer(uptime_s, synchronized, doubted, tmp_path, monkeypatch):
    if synchronized:
        (tmp_path / "synchronized").touch()
    monkeypatch.setattr(clock, "_TIMESYNCD", tmp_path)
    monkeypatch.setattr(clock, "_BATTERY_CLOCK", tmp_path / "none")
    monkeypatch.setattr(time, "monotonic", lambda: uptime_s)
    assert clock.is_in_doubt() is doubted


def test_exported_times_are_spelt_as_everywhere_else(database):
    times = [T0 * SECOND + rest_us for rest_us in (0, 1, 1000, 100_000, 123_450, 40 * SECOND)]
    ReadingIntake(database, Sensors()).take([message(ts=time_us, x=1) for time_us in times])
    assert [row[0] for row in exported(database)] == list(map(rfc3339, times))


def test_an_exported_name_cannot_be_a_formula(database):
    ReadingIntake(database, Sensors()).take([message("=cmd|' /c calc'!A1", x=-1)])
    assert exported(database)[0][1:3] == ["'=cmd|' /c calc'!A1/x", "-1.0"]


def fill_journal(database, batches, size=2000):
    ReadingIntake(database, Sensors()).take([message(ts=T0 - 1, x=0)])
    for batch in range(batches):
        times = (T0 + batch * size + np.arange(size)) * SECOND
        journal.append(database, records(np.zeros(size), times, np.random.default_rng(batch).random(size)))


def test_an_export_is_the_same_in_small_rounds_and_holds_no_transaction_open(database, monkeypatch):
    fill_journal(database, 5)
    ReadingIntake(database, Sensors()).take([message(topic, ts=T0, x=1) for topic in "az"])
    on_the_hour = (T0 * SECOND // HOUR + 1) * HOUR
    journal.append(database, records([0], [on_the_hour - 1], [9], kind=Kind.FILLED, period_s=1))  # covered, from after
    journal.append(database, records([1], [on_the_hour], [9], kind=Kind.FILLED, period_s=1))
    history.regroup(database, everything=True)
    whole = "".join(export(database, details=True))
    assert whole.count("measured,,,,") == 10_003 and whole.count("filled,9.0,9.0,general-lstm,") == 1

    monkeypatch.setattr(csv_export, "_READINGS_PER_ROUND", 1000)
    pieces = []
    for piece in export(database, details=True):
        pieces.append(piece)
        database.count({"pieces": 1})
        with closing(sqlite3.connect(database.path, timeout=0)) as other:
            [is_busy, *_] = other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        assert not is_busy
    assert "".join(pieces) == whole and len(pieces) > 5


@pytest.mark.parametrize("reader", ["influx", "filler"])
@pytest.mark.parametrize("delivered", [True, False])
def test_the_disk_cap_takes_raw_history_first_keeps_roll_ups_and_counts_what_was_never_delivered(
    delivered, reader, database
):
    fill_journal(database, 100)
    database.advance(reader, 101 * delivered)
    retention = Retention(database, 1_000_000, [reader], [])
    while retention.step() == 0:
        pass
    assert sum(retention.disk_bytes()) <= 1_000_000
    assert database.rows("SELECT sum(count) FROM hours") == [(200_001,)]
    undelivered = journal.waiting(database, reader)[1] + database.counters()["readings_dropped_undelivered"]
    assert undelivered == (0 if delivered else 200_001)
    database.close()
    assert database.path.stat().st_size <= 1_000_000


@pytest.mark.parametrize(("damage", "least_saved"), [("a page of noise", 0.9), ("cut short", 0.5), ("all noise", 0)])
def test_a_torn_journal_is_salvaged_and_reported(damage, least_saved, tmp_path):
    with closing(Database(tmp_path)) as database:
        fill_journal(database, 400, size=100)
    content, noise = bytearray(database.path.read_bytes()), np.random.default_rng(0).bytes
    middle = len(content) // 4096 * 3 // 4 * 4096
    torn = {
        "a page of noise": content[:middle] + noise(8192) + content[middle + 8192 :],
        "cut short": content[:middle],
        "all noise": noise(9000),
    }
    database.path.write_bytes(torn[damage])

    with closing(open_or_salvage(tmp_path)) as database:
        saved = len(exported(database))
        ReadingIntake(database, Sensors()).take([message("new", x=1)])
        assert least_saved * 40_000 <= saved < 40_001 and len(exported(database)) == saved + 1
        assert database.counters()["salvages"] == 1
    assert [path.read_bytes() for path in tmp_path.glob("damaged-*.db")] == [torn[damage]]


def test_a_newer_format_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.db")) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(Exception, match="newer Fieldglass"):
        open_or_salvage(tmp_path)
