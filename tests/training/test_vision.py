"""The mask and retina trainings, for a few steps on made-up data, from pretrained weights."""

import json

import keras
import numpy as np
import pytest
from PIL import Image

from fieldglass import MaskFinder, RetinaScreener
from fieldglass.masks.portraits import LABELS
from fieldglass.models.runner import Runner
from fieldglass.pictures.levels import standardized
from fieldglass_training.backbones.networks import feature_maps
from fieldglass_training.backbones.weights import Weights
from fieldglass_training.masks.scenes import read_scenes
from fieldglass_training.retina.network import Design
from support import photo, read_csv, run, run_json

OBJECT = "<object><name>{}</name><bndbox><xmin>44</xmin><ymin>18</ymin><xmax>68</xmax><ymax>44</ymax></bndbox></object>"


@pytest.fixture
def marked(tmp_path):
    (folder := tmp_path / "marked").mkdir()
    for number in range(10):
        picture, label = photo("astronaut", 128, 128), ("With mask", "without_mask")[number % 2]
        if label == "With mask":
            picture[33:44, 47:65] = 150, 200, 230
        Image.fromarray(picture).save(folder / f"{number}.jpg")
        (folder / f"{number}.xml").write_text(f"<annotation>{OBJECT.format(label)}</annotation>")
    return folder


@pytest.mark.parametrize(
    ("backbone", "hub_name", "head"),
    [("mobilenet-v2", "timm/mobilenetv2_100.ra_in1k", "classifier"), ("resnet-34", "timm/resnet34.a1_in1k", "fc")],
)
def test_a_rebuilt_backbone_still_knows_a_cat(backbone, hub_name, head):
    pixels, weights = keras.Input((224, 224, 3)), Weights.download(hub_name)
    x = feature_maps(backbone, pixels)[32]
    x = weights.convolve(x, "conv_head", "bn2", "relu6") if "conv_head" in weights else x
    features = keras.Model(pixels, x)(standardized(photo("chelsea", 224, 224))[None]).numpy().mean(axis=(0, 1, 2))
    assert (weights.arrays[f"{head}.weight"] @ features + weights.arrays[f"{head}.bias"]).argmax() in range(281, 286)


def test_the_published_design_joins_two_resnets_of_512_features():
    model = Design("resnet-34", "both", "joined").build(448, 5)
    assert model.layers[-1].kernel.shape == (1024, 5) and model.count_params() == pytest.approx(42.6e6, rel=0.01)


def test_masks_train_on_boxes_into_files_that_the_finder_runs(marked, tmp_path):
    run("train", "masks", marked, "--out", tmp_path / "run", "--steps", 6)
    losses = [float(row["validation_loss"]) for row in read_csv(tmp_path / "run/faces/curves.csv")]
    assert losses[-1] < 0.97 * losses[0]
    assert MaskFinder(tmp_path / "run/masks.tflite", tmp_path / "run/faces.tflite")(photo("coffee")) == []


def test_masks_train_on_class_folders_and_keep_our_detector(marked, tmp_path):
    for scene in (scenes := list(read_scenes([marked]))):
        (folder := tmp_path / "faces" / LABELS[scene.labels[0]]).mkdir(parents=True, exist_ok=True)
        scene.path.rename(folder / scene.path.name)
    run("train", "masks", tmp_path / "faces", "--out", tmp_path / "run", "--steps", 30)
    finder = MaskFinder(tmp_path / "run/masks.tflite", threshold=0.05)
    assert [finder(scene.pixels)[0].label for scene in scenes[:2]] == ["with_mask", "without_mask"]


def test_the_published_mask_table_runs(marked):
    rows = run_json("train", "masks-published", marked, "--test", marked, "--backbone", "mobilenet-v2")["networks"]
    assert [(row["upscaling"], row["accuracy"]) for row in rows] == [
        ("-", 0.5),
        ("none", 1),
        ("bicubic", 1),
        ("hybrid", 1),
    ]


def test_retina_trains_on_class_folders_and_keeps_the_better_d0(tmp_path):
    for number in range(10):
        (folder := tmp_path / "eyes" / ("No_DR", "Moderate")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rot90(photo("retina", 160, 160), number)).save(folder / f"{number}.png")
    options = "--steps", 2, "--batch-size", 2, "--width", 128, "--streams", "detail", "--cutoff", 4, "--cutoff", 9
    trained = run_json("train", "retina", tmp_path / "eyes", "--out", tmp_path / "run", *options)
    cards = {d0: json.loads((tmp_path / f"run/d0-{d0}/card.json").read_text()) for d0 in (4, 9)}
    losses = {d0: card["scores"]["validation_loss"] for d0, card in cards.items()}
    assert losses[Runner.load(trained["model"]).card.contract.cutoff] == min(losses.values())
    assert RetinaScreener(trained["model"])(photo("retina", 448, 448)).gradable
