import random
from contextlib import closing

import pytest
from PIL import Image

from fieldglass.codec.budget import Budget
from fieldglass.config.shared import Radio
from fieldglass.link.airtime import Lora
from fieldglass.pictures.files import find_pictures, read_rgb
from fieldglass.pictures.quality import psnr_db
from fieldglass_hardware.twins.air import Air
from fieldglass_simulation.replay import SimulatedLink
from support import read_csv, refusal, run, run_json, scene, shared


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "in").mkdir()
    for number, picture in enumerate(scene(5)):
        Image.fromarray(picture).save(tmp_path / "in" / f"f{number}.png")
    return tmp_path / "in"


def worst_db(folder, out):
    return min(psnr_db(read_rgb(path), read_rgb(out / f"{path.stem}.png")) for path in find_pictures([folder]))


@pytest.mark.parametrize("options", [[], ["--loss", 0.3, "--reboot"], ["--loss", 0.3, "--burst", 5, "--sf", 12]])
def test_every_frame_arrives_and_every_packet_is_accounted_for(options, frames, tmp_path):
    totals = run_json("link", "replay", frames, "--psnr", 29, "--out", tmp_path / "out", *options)
    packets, modulation = read_csv(tmp_path / "out/packets.csv"), Lora(12 if "--sf" in options else 7)
    assert totals["frames"] == totals["delivered"] == 5 and worst_db(frames, tmp_path / "out") >= 29
    assert totals["bytes_on_air"] == sum(int(packet["bytes"]) for packet in packets)
    assert totals["airtime_s"] == pytest.approx(sum(modulation.airtime_s(int(packet["bytes"])) for packet in packets))
    assert {packet["lost"] for packet in packets} == ({"0", "1"} if options else {"0"})


def test_the_same_seed_gives_the_same_run(frames, tmp_path):
    logs = []
    for name in "ab":
        run("link", "replay", frames, "--bytes", 500, "--loss", 0.2, "--seed", 4, "--out", tmp_path / name)
        logs.append(read_csv(tmp_path / name / "packets.csv"))
    assert logs[0] == logs[1]


def test_a_real_scene_takes_under_a_third_of_what_2000_byte_stills_would(tmp_path):
    folder = shared("scenes/room-visitors")
    totals = run_json("link", "replay", folder, "--psnr", 31.25, "--out", tmp_path)
    assert worst_db(folder, tmp_path) >= 31.25 and totals["airtime_s"] < 24 * 3.2 / 3


def test_without_libaom_a_node_sends_webp_and_says_so(frames, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDGLASS_LIBAOM", str(tmp_path / "absent.so"))
    result = run("link", "replay", frames, "--psnr", 27, "--out", tmp_path / "out")
    assert "apt install libaom3`; sending WebP" in result.stderr and worst_db(frames, tmp_path / "out") >= 27


def test_a_broken_frame_is_named_and_the_rest_are_sent(frames, tmp_path):
    (frames / "f2.png").write_bytes(b"junk")
    assert "f2.png" in refusal("link", "replay", frames, "--psnr", 25, "--out", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.png"))) == 4


@pytest.mark.parametrize("seed", range(12))
def test_the_ends_never_disagree_whoever_loses_power_or_memory(seed, tmp_path):
    rng, pictures = random.Random(seed), scene(8, 96, 64, seed)
    with closing(SimulatedLink(tmp_path, Radio(region="EU868"), Budget(32), Air(0.25, seed=seed), seed)) as link:
        for picture in pictures:
            link.outbox.add_frame(picture)
        while link.step():
            dice = 1 if link.timeline.on_air else rng.random()
            if dice < 0.03:
                link.restart_node()
            elif dice < 0.06:
                link.restart_gateway()
            elif dice < 0.08:
                with link.database.write() as writer:  # as after restoring a backup, or salvaging the journal
                    writer.execute("UPDATE nodes SET scene = NULL")
        restored = [read_rgb(path) for path in link.restored_files()]
    assert all(psnr_db(picture, copy) >= 32 for picture, copy in zip(pictures, restored, strict=True))


def test_plan():
    fast, slow = run_json("link", "plan", "--frequency", 868.1, "--sf", 7, "--sf", 12)["settings"]
    assert (fast["airtime_s"], fast["frames_per_hour"]) == (pytest.approx(3.4, abs=0.01), 10.6) and slow[
        "frames_per_hour"
    ] < 0.5
    assert "fit the whole" in refusal("link", "plan", "--frequency", 868.65)


@pytest.mark.parametrize(("rssi", "recommended"), [(-40, 7), (-125.5, 10), (-150, None)])
def test_a_trial_recommends_the_fastest_setting_with_margin(rssi, recommended, tmp_path):
    result = run_json("link", "trial", "--rssi", rssi, "--out", tmp_path)
    assert result["simulated"] and result["recommended_spreading_factor"] == recommended
    assert len(read_csv(tmp_path / "trial.csv")) == 6 and Image.open(tmp_path / "trial.png").width > 500
