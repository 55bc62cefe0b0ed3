import json

import numpy as np
import pytest
from PIL import Image

from fieldglass import InputError, MaskFinder
from fieldglass.masks.boxes import merged, overlaps
from fieldglass.masks.finder import Face
from fieldglass_training.masks.evaluation import score_faces
from fieldglass_training.masks.scenes import Scene
from support import photo, refusal, run, run_json, shared

FACE = np.array([[178, 72, 272, 178]])  # in the astronaut's 512 px


@pytest.fixture(scope="module")
def finder():
    return MaskFinder()


@pytest.mark.parametrize("side", [128, 400, 2000])
def test_the_same_face_is_found_at_any_size(side, finder):
    [face] = finder(photo("astronaut", side, side))
    assert face.label == "without_mask" and overlaps(np.array([face.box]), FACE * side / 512) > 0.6


def test_a_small_face_in_a_large_frame_is_found(finder):
    frame = photo("rocket", 1920, 1080)
    frame[800:960, 1500:1660] = photo("astronaut", 160, 160)
    [face] = finder(frame)
    assert overlaps(np.array([face.box]), FACE * 160 / 512 + (1500, 800) * 2) > 0.5


@pytest.mark.parametrize("name", ["coffee", "chelsea", "rocket", "brick", "grass", "retina", "hubble_deep_field"])
def test_pictures_of_nobody_give_no_faces(name, finder):
    assert finder(photo(name, 400, 300)) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000, 3), (64, 64, 4)])
def test_odd_shapes_give_no_faces_and_other_arrays_an_error(shape, finder):
    assert finder(np.zeros(shape, np.uint8)) == []
    with pytest.raises(InputError, match="8-bit"):
        finder(np.zeros(shape))


def test_boxes_on_one_face_merge_and_neighbours_stay_apart():
    boxes, scores = merged(np.array([[0, 0, 20, 20], [2, 0, 22, 20], [18, 0, 38, 20.0]]), np.array([0.9, 0.9, 0.5]))
    assert boxes.tolist() == [pytest.approx([1, 0, 21, 20]), [18, 0, 38, 20]] and scores.tolist() == [0.9, 0.5]


def test_scoring_counts_doubles_as_wrong_and_ignores_tiny_faces():
    scene = Scene(None, None, np.array([[0, 0, 20, 20], [50, 0, 70, 20], [90, 0, 99, 9]]), np.array([0, 1, 0]))
    boxes = (0, 0, 20, 20), (1, 0, 21, 20), (90, 0, 99, 9), (50, 0, 70, 20)
    scores = score_faces([(scene, [Face(box, "with_mask", 1 - rank / 9, 1) for rank, box in enumerate(boxes)])])
    assert (scores["faces"], scores["ap50"]) == (2, pytest.approx(0.5 + 0.5 * 2 / 3, abs=1e-4))
    assert [scores[name]["value"] for name in ("recall", "precision", "accuracy")] == [1, 0.6667, 0.5]


def test_the_command_draws_privately_and_goes_on_past_a_bad_file(tmp_path):
    Image.fromarray(photo("astronaut", 256, 256)).save(tmp_path / "b.jpg")
    (tmp_path / "a.jpg").write_text("no picture")
    result = run("masks", tmp_path, "--annotate", tmp_path / "out", "--upscale", "--json", status=2)
    [face] = json.loads(result.stdout)["faces"]
    assert face.keys() == {"box", "label", "score", "confidence"} and "a.jpg is not a readable" in result.stderr
    assert Image.open(tmp_path / "out/b.png").getpixel(tuple(face["box"][:2])) == (0xD5, 0x5E, 0)
    assert (tmp_path / "out/b.png").stat().st_mode & 0o077 == 0
    assert "for the task `retina`" in refusal("masks", tmp_path / "b.jpg", "--model", "retina")


def test_the_shipped_models_meet_their_targets():
    scores = run_json("evaluate", shared("masks/test"), "--task", "masks")
    assert scores["ap50"] >= 0.8 and scores["recall"]["value"] >= 0.85
    assert scores["accuracy"]["value"] >= 0.963 and scores["macro_f1"]["value"] >= 0.8
