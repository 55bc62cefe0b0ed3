import cv2
import numpy as np
import pytest
from PIL import Image

from fieldglass import RetinaScreener
from fieldglass.pictures.files import find_pictures, read_rgb
from fieldglass.pictures.resize import lanczos
from fieldglass.retina.fundus import Window, cut_window, find_outline, window_places
from fieldglass.retina.streams import streams
from fieldglass.tasks import FUNDUS_BYTES
from fieldglass_training import wear
from support import photo, run, run_json, shared

EYE = photo("retina", 448, 448)


@pytest.fixture(scope="module")
def screen():
    return RetinaScreener()


def window_of(picture):
    return cut_window(picture, find_outline(picture), window_places(256))


@pytest.mark.parametrize(
    "other_camera",
    [
        lanczos(EYE, (224, 400)),
        np.pad(EYE, ((10, 50), (130, 90), (0, 0))),
        EYE[55:-55],
        np.pad(EYE[55:-55], ((30,), (9,), (0,))),
    ],
    ids=["squeezed", "off centre", "cropped", "letterboxed"],
)
def test_the_cameras_outline_leaves_no_trace_in_the_window(other_camera):
    usual, other = window_of(EYE), window_of(other_camera)
    assert (usual.shown == other.shown).all()
    assert np.abs(usual.pixels.astype(int) - other.pixels)[usual.shown].mean() < 2.5


@pytest.mark.parametrize(("cycles", "passes"), [(4, False), (12, True)])
def test_the_high_pass_removes_what_lies_within_d0(cycles, passes):
    wave = 128 + 40 * np.cos(2 * np.pi * cycles * (np.arange(256) + 0.5) / 256)
    window = Window(np.broadcast_to(wave[:, None], (192, 256, 3)).round().astype(np.uint8), np.ones((192, 256), bool))
    assert (abs(np.corrcoef(streams(window, 8)[96, :, 4], wave)[0, 1]) > 0.99) == passes


def test_a_healthy_eye_is_graded_as_taken_and_over_the_link(screen):
    for picture in (EYE, wear.link_of(FUNDUS_BYTES)(EYE)):
        result = screen(picture)
        assert result.gradable and result.grade == 0 and result.p_referable <= result.p_dr < 0.5


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (photo("coffee", 448, 448), "not a fundus photo"),
        (photo("chelsea", 448, 448) * (EYE.max(axis=2, keepdims=True) > 20), "not a fundus photo"),
        (np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8), "not a fundus photo"),
        (np.full((300, 300, 3), (200, 90, 40), np.uint8), None),
        (np.zeros((300, 300), np.uint8), "too dark"),
        (EYE // 20, "too dark"),
        (cv2.GaussianBlur(EYE, (0, 0), 6), "too blurred"),
        (wear.through_jpeg(EYE, 4), "too compressed"),
        (EYE[::8, ::8], "too small"),
    ],
    ids=["coffee", "a round cat", "noise", "orange", "black", "dark", "blurred", "compressed", "small"],
)
def test_it_abstains_with_a_reason(picture, reason, screen):
    result = screen(picture)
    assert not result.gradable and result.grade is result.p_dr is None and result.reason == (reason or result.reason)


def test_it_abstains_on_a_frame_with_too_few_bytes(screen):
    assert not screen(wear.link_of(400)(EYE)).gradable


def test_every_result_says_that_it_is_no_diagnosis(tmp_path):
    Image.fromarray(EYE).save(tmp_path / "eye.png")
    Image.fromarray(photo(width=300, height=300)).save(tmp_path / "other.png")
    for options in ((), ("--json",)):
        graded, refused = run("retina", tmp_path, *options).stdout.splitlines()
        assert "not a diagnosis" in graded and "not a diagnosis" in refused


def test_an_unsqueezed_and_enlarged_copy_gets_the_same_result(screen):
    pictures = list(map(read_rgb, find_pictures([shared("retina/test")])[:60]))
    shifts = [screen(picture).p_referable - screen(lanczos(picture, (896, 672))).p_referable for picture in pictures]
    assert np.abs(shifts).mean() < 0.02 and np.abs(shifts).max() < 0.15


def test_the_shipped_models_meet_their_targets(tmp_path):
    scores = run_json("evaluate", shared("retina/test"), "--task", "retina", "--plot", tmp_path / "roc.png")
    least = {"any_dr_accuracy": 0.975, "kappa": 0.85, "referable_sensitivity": 0.9, "referable_specificity": 0.88}
    assert all(scores[name]["value"] >= value for name, value in least.items()) and scores["abstained"]["value"] < 0.01
    assert np.sum(scores["confusion"]) == 342 and Image.open(tmp_path / "roc.png").width > 500
