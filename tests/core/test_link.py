"""The protocol in simulated time."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldglass.errors import InputError
from fieldglass.link import messages, packets
from fieldglass.link.airtime import Lora
from fieldglass.link.duty import DutyCycle, DutyRecord
from fieldglass.link.packets import Answer, Chunk, Header, Kind, Session, Verdict
from fieldglass.link.receiver import Receiver
from fieldglass.link.sender import Sender
from fieldglass.link.station import Reception, bytes_within, message_airtime_s
from fieldglass_hardware.twins.air import Air
from fieldglass_simulation.timeline import Timeline


def key_of(address):
    return bytes([address]) * 32


class Network:
    def __init__(self, air=None, nodes=1, modulation=Lora(), share=1.0):
        self.timeline = Timeline(air or Air(), modulation)
        self.stored, self._nodes, self._modulation, self._share = [], range(1, nodes + 1), modulation, share
        self.restart_gateway()
        for address in self._nodes:
            self.restart_node(address)

    def restart_gateway(self):
        keys = {address: key_of(address) for address in self._nodes}
        self.timeline.stations["gateway"] = self.gateway = Receiver(keys, self._modulation, DutyCycle(self._share))

    def restart_node(self, address=1):
        sender = Sender(address, key_of(address), self._modulation, DutyCycle(self._share), random.Random(address))
        self.timeline.stations[address] = self.node = sender

    def step(self):
        self.timeline.step()
        while self.gateway.arrived:
            self.stored.append(transfer := self.gateway.arrived.popleft())
            transfer.verdict = Verdict.STORED

    def deliver(self, message, age_s=0):
        self.node.submit(message, age_s, self.timeline.now)
        while self.node.verdict is Verdict.INCOMPLETE:
            self.step()

    @property
    def airtime_s(self):
        return sum(sent.airtime_s for sent in self.timeline.log)

    def kinds(self):
        return [Header.of(sent.packet).kind for sent in self.timeline.log]


def busiest_hour_s(log, sender):
    sent = [entry for entry in log if entry.sender == sender]
    return max(
        sum(other.airtime_s for other in sent if 0 <= other.time_s - first.time_s < 3600) for first in sent[::20]
    )


@pytest.mark.parametrize(
    ("factor", "seconds"), [(7, 0.3996), (8, 0.707), (9, 1.25), (10, 2.296), (11, 5.001), (12, 9.019)]
)
def test_airtime_of_a_full_packet(factor, seconds):
    assert Lora(factor).airtime_s(255) == pytest.approx(seconds, abs=5e-4)


@pytest.mark.parametrize("length", [0, 238, 239, 2000, 40_000])
def test_a_lossless_message_takes_the_planned_airtime(length):
    network, message = Network(), random.Random(0).randbytes(length)
    network.deliver(message)
    greetings_s = sum(sent.airtime_s for sent in network.timeline.log[:2])
    assert [transfer.message for transfer in network.stored] == [message]
    assert network.airtime_s - greetings_s == pytest.approx(message_airtime_s(Lora(), length), rel=0.002)
    assert bytes_within(Lora(), message_airtime_s(Lora(), length)) >= length


def test_after_a_lost_answer_the_node_asks_again_and_resends_nothing():
    network = Network()
    network.node.submit(bytes(400), 0, 0)
    while not network.stored:
        network.step()
    network.gateway.speak(network.timeline.now)  # into the void
    network.deliver(bytes(400))
    assert network.kinds() == [Kind.HELLO, Kind.WELCOME, Kind.CHUNK, Kind.CHUNK, Kind.POLL, Kind.ANSWER]


@pytest.mark.parametrize("burst", [1, 4])
@pytest.mark.parametrize("length", [300, 2000])
def test_30_percent_loss_costs_little_more_than_it_must(length, burst):
    network = Network(Air(0.3, burst, seed=1))
    for number in range(300):
        network.deliver(number.to_bytes(length, "big"))
    assert [int.from_bytes(transfer.message, "big") for transfer in network.stored] == list(range(300))
    assert network.airtime_s < 1.25 * 300 * message_airtime_s(Lora(), length) / 0.7


@pytest.mark.parametrize("hidden", [False, True])
def test_20_busy_nodes_share_the_channel_and_everyone_keeps_the_duty_cycle(hidden):
    air = Air(0.05)
    air.hidden = set(range(1, 21)) if hidden else set()
    network = Network(air, nodes=20, share=0.1)
    while network.timeline.now < 4000:
        for address in range(1, 21):
            if (sender := network.timeline.stations[address]).due_at == float("inf"):
                sender.submit(random.Random(network.timeline.now).randbytes(400), 0, network.timeline.now)
        network.step()
    delivered = Counter(transfer.address for transfer in network.stored)
    assert len(delivered) == 20 and min(delivered.values()) > 0.3 * delivered.total() / 20
    assert delivered.total() * message_airtime_s(Lora(), 400) > (0.12 if hidden else 0.4) * 4000
    assert all(busiest_hour_s(network.timeline.log, name) <= 360 for name in ("gateway", *delivered))


def test_the_gateway_withholds_answers_rather_than_break_its_duty_cycle():
    network = Network(nodes=6, share=0.001)
    while network.timeline.now < 8000:
        for address in range(1, 7):
            network.timeline.stations[address].submit(b"x", 0, network.timeline.now)
        network.step()
    assert network.gateway.counts["withheld_by_duty_cycle"] > 0
    assert 3 < busiest_hour_s(network.timeline.log, "gateway") <= 3.6


@given(st.lists(st.tuples(st.floats(0.03, 9), st.floats(0, 900), st.booleans()), min_size=20, max_size=150))
def test_the_duty_cycle_holds_across_power_cuts(steps):
    saved, sent, now = [DutyRecord()], [], 0.0
    duty = DutyCycle(0.01, now, None, saved.append)
    for airtime_s, pause_s, power_cut in steps:
        while wait_s := duty.take(airtime_s, now):
            now += wait_s + 1e-6
        sent.append((now, airtime_s))
        now += airtime_s + pause_s
        if power_cut:
            duty = DutyCycle(0.01, now, DutyRecord.model_validate_json(saved[-1].model_dump_json()), saved.append)
    assert all(sum(length for at, length in sent if start <= at < start + 3600) <= 36 + 1e-6 for start, _ in sent)


EVENTS = st.sampled_from(["step"] * 12 + ["replay", "replay", "restart gateway", "restart node", "abandon"])


@settings(max_examples=300)
@given(st.lists(EVENTS, min_size=60, max_size=400), st.randoms(use_true_random=False))
def test_whatever_happens_a_message_is_stored_whole_before_the_node_believes_it(events, rng):
    network, submitted = Network(Air(0.2, seed=rng.getrandbits(16))), [b"0" * 700]
    for event in events:
        network.node.submit(submitted[-1], 0, network.timeline.now)
        is_quiet = not network.timeline.on_air
        if event == "replay" and network.timeline.log:  # a duplicate, or a packet long delayed
            old = Reception(rng.choice(network.timeline.log).packet)
            network.gateway.hear(old, network.timeline.now)
            network.node.hear(old, network.timeline.now)
        elif event == "restart gateway" and is_quiet:
            network.restart_gateway()
        elif event == "restart node" and is_quiet:
            network.restart_node()
        elif event == "abandon" and is_quiet:
            submitted.append(bytes([len(submitted)]) * 700)
            continue
        network.step()
        if network.node.verdict is Verdict.STORED:
            assert submitted[-1] in [transfer.message for transfer in network.stored]
            submitted.append(bytes([len(submitted)]) * rng.randrange(1, 900))
    network.deliver(submitted[-1])
    assert network.stored[-1].message == submitted[-1]
    assert {transfer.message for transfer in network.stored} <= set(submitted)


def test_a_recording_of_a_whole_exchange_achieves_nothing():
    network = Network()
    network.deliver(b"open the gate")
    uplink = [sent.packet for sent in network.timeline.log if sent.sender == 1]
    assert b"gate" not in b"".join(uplink)
    for expected in ({"accepted": 2, "replayed": 2}, {"accepted": 1, "unauthentic": 1}):
        for packet in uplink:
            network.gateway.hear(Reception(packet), network.timeline.now)
        assert not network.gateway.arrived and network.gateway.counts == expected
        network.restart_gateway()


def test_a_reflashed_node_never_repeats_its_key_stream():
    chunks = set()
    for _ in range(20):
        network = Network()
        network.deliver(bytes(50))
        chunks.add(network.timeline.log[2].packet[4:40])
    assert len(chunks) == 20


@given(st.data())
def test_forged_cut_and_random_packets_are_counted_and_dropped(data):
    network = Network()
    network.deliver(b"first")
    network.node.submit(b"second", 0, network.timeline.now)
    genuine = network.node.speak(network.timeline.now)
    place, flip = data.draw(st.integers(0, len(genuine) - 1)), data.draw(st.integers(1, 255))
    forged = genuine[:place] + bytes([genuine[place] ^ flip]) + genuine[place + 1 :]
    for packet in (forged, genuine[:place], data.draw(st.binary(max_size=255))):
        network.gateway.hear(Reception(packet), network.timeline.now)
        network.node.hear(Reception(packet), network.timeline.now)
    assert network.gateway.counts["unauthentic"] == 3 and not network.gateway.arrived
    network.gateway.hear(Reception(genuine), network.timeline.now)
    assert network.gateway.arrived[0].message == b"second"


def test_a_session_is_renewed_before_its_counter_runs_out(monkeypatch):
    monkeypatch.setattr(packets, "COUNTERS", 8)
    network = Network()
    network.deliver(bytes(5000))
    assert network.stored[0].message == bytes(5000) and network.kinds().count(Kind.WELCOME) > 2


def test_a_message_is_dated_without_any_shared_clock():
    network = Network()
    network.deliver(b"old", age_s=86_400 * 3)
    assert network.stored[0].age_s == pytest.approx(86_400 * 3 + network.timeline.now, abs=1.5)


def test_the_packet_format_is_pinned():
    hello = packets.signed(key_of(7), Header(Kind.HELLO, 7).to_bytes() + b"n" * 8 + packets.clock_bytes(258))
    welcome = packets.signed(key_of(7), Header(Kind.WELCOME, 7).to_bytes() + b"m" * 8, hello)
    session = Session(key_of(7), hello, welcome)
    chunk = session.seal(Header(Kind.CHUNK, 7, 3), 1, Chunk(2, True, True, b"hi").to_bytes())
    answer = session.seal(Header(Kind.ANSWER, 7, 3), 1, Answer(Verdict.INCOMPLETE, 1, 0b1).to_bytes())
    assert [packet.hex() for packet in (hello, welcome, chunk, answer)] == [
        "40076e6e6e6e6e6e6e6e000102deb177edc655f74f",
        "50076d6d6d6d6d6d6d6dbb2cd5a0c6eb5cba",
        "5b070001bca9859513b1db89c93f03c8",
        "6b07df2ce10b39884a504e85",
    ]


def test_lines_survive_packing_and_cannot_be_a_bomb():
    lines = [messages.Line(61_000, "weir", b"level=0.4"), messages.Line(0, messages.HEALTH, b"uptime_s=9")]
    assert messages.unpack_lines(messages.pack_lines(lines)) == lines
    with pytest.raises(InputError, match="size limit"):
        messages.unpack_lines(messages.pack_lines([messages.Line(0, "", bytes(5_000_000))]))
