import json
import os
import shutil
import stat
import subprocess
import sys

import pytest
from PIL import Image

from support import ROOT, photo, refusal, run, run_json


def test_help_imports_nothing_heavy():
    code = "import sys, fieldglass_cli.main; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert not loaded & {"numpy", "pydantic", "PIL", "rich", "paho"}
    assert "demo" in run("--help").stdout


def test_a_node_imports_no_inference_runtime():
    code = "import sys, fieldglass_device.node; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert not loaded & {"cv2", "ai_edge_litert", "scipy", "matplotlib"}


def test_init_keeps_keys_private_and_never_overwrites(tmp_path):
    run("init", tmp_path / "a", "--region", "eu868")
    run("init", tmp_path / "b", "--region", "US915", "--broker", "broker.invalid:8883", "--topic", 'it\'s "ours"/#')
    keys = [tmp_path / name / "keys/camera-1.key" for name in "ab"]
    assert keys[0].read_text() != keys[1].read_text() and stat.S_IMODE(keys[0].stat().st_mode) == 0o600
    assert "already exists" in refusal("init", tmp_path / "a", "--region", "EU868")
    run("export", "--config", tmp_path / "b/gateway.toml", "--out", tmp_path / "empty.csv")
    assert (tmp_path / "empty.csv").read_text().split() == ["time,sensor,value,kind"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("init {} --region MARS", "set it to one of EU868"),
        ("init {} --region EU868 --broker broker.invalid", "--topic"),
        ("init {} --region EU868 --broker localhost:port", "localhost:1883"),
        ("init {}", "--region"),
        ("gateway --config {}/none.toml", "`fieldglass init` writes"),
        ("upscale {} --out {}/out", "holds no pictures"),
        ("upscale {} --scale 7 --out {}/out", "--scale"),
        ("demo --sensors {}/none.csv", "cannot read"),
        ("link replay {} --out {}/out", "--psnr"),
        ("parse --topic a --now yesterday", "--now"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(arguments, words, tmp_path):
    assert words in refusal(*arguments.replace("{}", str(tmp_path)).split())
    assert not list(tmp_path.iterdir())


def test_a_file_name_that_is_not_utf_8_is_printed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")
    Image.fromarray(photo()).save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    assert "caf\\udce9.png" in run("retina", tmp_path).stdout


def test_parse():
    result = run_json("parse", "--topic", "weir/level", "--now", "2026-12-30T12:00:00Z", stdin="0.5")
    reading = {"sensor": "weir", "field": "level", "value": 0.5, "time": "2026-12-30T12:00:00Z"}
    assert result == {"status": "stored", "reason": None, "readings": [reading]}
    assert run("parse", "--topic", "a", stdin="{").stdout.startswith("rejected: the JSON is broken")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install_with_no_extras(source, tmp_path):
    def call(*command):
        environment = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    uv = shutil.which("uv")
    assert uv, "scripts/test installs uv"
    assert call(uv, "venv", "--python", sys.executable).returncode == 0
    if source == "wheel":
        assert call(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT).returncode == 0
    installed = call(uv, "pip", "install", next(tmp_path.glob("*.whl"), f"git+file://{ROOT}"))
    assert installed.returncode == 0 and "tensorflow" not in installed.stderr, installed.stderr
    demo = call(".venv/bin/fieldglass", "demo", "--seconds", "2", "--port", "0", "--json")
    assert demo.returncode == 0 and json.loads(demo.stdout)["frames_restored"] > 0, demo.stderr
    assert "[train]" in call(".venv/bin/fieldglass", "train", "sensors", "--out", "run").stderr
