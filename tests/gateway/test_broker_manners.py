"""Our MQTT clients, against brokers that stall, refuse or restart."""

import signal
import socket
from contextlib import closing

import pytest

from fieldglass.config.gateway import Mqtt, Sensors
from fieldglass.errors import OutageError, SetupError
from fieldglass_gateway.intake import subscription
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.intake.subscription import Subscription
from fieldglass_gateway.outputs import announcer
from fieldglass_gateway.store import cursors, events
from fieldglass_gateway.store.database import Database
from fieldglass_hardware.mqtt import start_client, stop_client
from servers import Mosquitto
from support import wait_for

CONNACK = b"\x20\x03\x00\x00\x00"


def config_for(port):
    return Mqtt(host="127.0.0.1", port=port, client_id="us")


@pytest.fixture
def mute_broker():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        yield listener


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "data")) as opened:
        for number in range(30):
            events.record(opened, "alert", {}, {"number": number})
        yield opened


def announcer_on(broker, database):
    results = announcer.Announcer(config_for(broker.port), "farm", database, ReadingIntake(database, Sensors()))
    wait_for(results.client.is_connected)
    return results


def test_it_subscribes_as_soon_as_it_is_greeted(broker):
    with closing(Subscription(config_for(broker.port), ["s/#"], [])) as session:
        assert session.receive() == [] and session.is_subscribed


def test_silence_is_an_outage_and_a_refused_shared_subscription_is_reported(mute_broker, monkeypatch):
    monkeypatch.setattr(subscription, "_GREETING_S", 0.1)
    with closing(Subscription(config_for(mute_broker.getsockname()[1]), ["$share/g/s", "$SYS/x"], [])) as session:
        with pytest.raises(OutageError, match="does not answer"):
            session.receive()
        with mute_broker.accept()[0] as connection, pytest.raises(SetupError, match=r"us \$share/g/s; check"):
            connection.sendall(CONNACK + b"\x90\x05\x00\x01\x00\x87\x87")  # a SUBACK that refuses both
            session.receive()


def test_a_client_with_no_id_never_asks_to_resume_a_session(mute_broker):
    client = start_client(config_for(mute_broker.getsockname()[1]))
    for _ in range(2):
        with mute_broker.accept()[0] as connection:
            flags, clean_start = connection.recv(100)[9], 0x02
            connection.sendall(CONNACK)
        assert flags & clean_start
    stop_client(client)


def test_results_go_out_once_however_long_the_broker_stalls(broker, database, monkeypatch):
    heard, results = broker.listen("fieldglass/#"), announcer_on(broker, database)
    broker.process.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as impatient:
            impatient.setattr(announcer, "_ANSWER_S", 0.05)
            for _ in range(3):
                with pytest.raises(OutageError):
                    results.step()
    finally:
        broker.process.send_signal(signal.SIGCONT)
    results.step()
    results.client.publish("fieldglass/end", qos=1)
    wait_for(lambda: ("fieldglass/end", b"") in heard)
    stop_client(results.client)
    assert len(heard) - 1 == database.cursor(cursors.MQTT_EVENTS) == 30


def test_results_that_the_access_list_refuses_are_counted(server, database, tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    results = announcer_on(server(Mosquitto, settings=f"allow_anonymous true\nacl_file {tmp_path}/acl"), database)
    results.step()
    stop_client(results.client)
    assert database.counters()["broker_refused"] == 30
