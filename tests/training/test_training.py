import json

import keras
import numpy as np
import pytest
from PIL import Image

from fieldglass import InputError, Upscaler
from fieldglass.models.card import ModelCard
from fieldglass.models.runner import Runner
from fieldglass.pictures.files import find_pictures
from fieldglass_converters.convert import convert
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training import fitting
from fieldglass_training.sr import grid, networks
from fieldglass_training.sr.train import Material, train_upscaler
from support import photo, read_csv, refusal, run_json


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for name in ("astronaut", "chelsea", "coffee", "rocket"):
        Image.fromarray(photo(name, 240, 180)).save(folder / f"{name}.png")
    return folder


def test_training_from_nothing_beats_bicubic_on_another_picture(pictures, tmp_path):
    made = run_json("train", "sr", pictures, "--scale", 2, "--steps", 150, "--batch-size", 4, "--out", tmp_path)
    scores = run_json("evaluate", pictures / "astronaut.png", "--model", made["model"])  # the one held out
    assert scores["psnr_db"] > scores["bicubic_psnr_db"] + 0.7
    assert len(read_csv(tmp_path / "curves.csv")) == 10
    assert Image.open(tmp_path / "curves.png").width and Image.open(tmp_path / "comparison.png").width
    assert "other settings" in refusal("train", "sr", pictures, "--scale", 3, "--out", tmp_path)

    trained = TrainedModel.load(tmp_path)
    for precision, most_lost_db in (("float32", 0.001), ("float16", 0.01)):
        content, card = convert(trained, precision)
        assert Runner(content).card == card and card.scores["keras_psnr_db"] - card.scores["psnr_db"] < most_lost_db
    trained.calibration *= 0.02
    with pytest.raises(InputError, match="falls from"):
        convert(trained)


def test_fine_tuning_starts_from_the_shipped_weights(pictures, tmp_path):
    options = "--scale", 4, "--through-codec", "--start-from", "restore-x4", "--steps", 2, "--learning-rate", 1e-6
    made = run_json("train", "sr", pictures, *options, "--out", tmp_path)
    assert made["model"].endswith("restore-x4.tflite")
    assert (
        np.abs(Upscaler(model=made["model"])(photo()).astype(int) - Upscaler(model="restore-x4")(photo())).mean() < 0.7
    )


def test_an_interrupted_training_resumes_to_the_same_weights(pictures, tmp_path, monkeypatch):
    def train(name):
        material, budget = Material(find_pictures([pictures]), [], 2), fitting.Budget(10, 2, 1e-3, seed=3)
        return train_upscaler(material, networks.network_named("fast"), budget, tmp_path / name).model.get_weights()

    def interrupt(message, step, *_):
        if step == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting.log, "info", interrupt)
        train("resumed")
    for resumed, unbroken in zip(train("resumed"), train("unbroken"), strict=True):
        np.testing.assert_allclose(resumed, unbroken, atol=1e-5)


@pytest.mark.parametrize("name", ["srcnn-915", "srcnn-935", "srcnn-955", "espcn", "srresnet", "hybrid"])
def test_each_published_network_converts_and_runs_wholly_on_xnnpack(name):
    keras.utils.set_random_seed(0)
    network = networks.network_named(name)
    samples = np.random.default_rng(0).uniform(-2, 2, (4, 16, 16, 3)).astype("f4")
    model = network.build(3)
    card = ModelCard(name=name, contract=network.contract(model, 3))
    content, card = convert(
        TrainedModel(model, card, samples, samples, model.predict_on_batch(samples)), tolerance=np.inf
    )
    runner = Runner(content)
    assert Upscaler(3, runner)(photo(width=20, height=10)).shape == (30, 60, 3)
    assert card.scores["psnr_db"] > 35 and runner.operators_outside_delegate() == []


def test_the_grid_ranks_by_psnr_and_marks_what_nothing_beats(pictures, tmp_path):
    material = Material(find_pictures([pictures]), [], 2)
    rows = grid.search(
        material, fitting.Budget(10, 2, 0), tmp_path, False, filters=[(8, 8)], blocks=[0], rates=[1e-7, 3e-3]
    )
    assert rows[0]["model"].endswith("rate0.003") and rows[0]["unbeaten"] and rows[0]["psnr_db"] > rows[1]["psnr_db"]
    assert len(read_csv(tmp_path / "grid.csv")) == 2


def test_the_general_lstm_trains_and_beats_the_last_value(tmp_path):
    made = run_json("train", "sensors", "--steps", 300, "--batch-size", 16, "--out", tmp_path)
    assert made["precision"] == "int8-weights" and made["gain_on_last_value"] > 0.03
    assert json.loads((tmp_path / "card.json").read_text())["training"]["data"] == "simulated"
