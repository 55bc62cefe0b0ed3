import numpy as np
import pytest
from PIL import Image

from fieldglass import Compute, InputError, SetupError, Upscaler, read_picture
from fieldglass.arrays import size_of
from fieldglass.codec.budget import Budget
from fieldglass.codec.decoder import decode
from fieldglass.codec.encoder import encode
from fieldglass.models.file import SHIPPED
from fieldglass.models.runner import Runner
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import bicubic, lanczos, shrunk_pair
from fieldglass.upscaling import upscaler
from fieldglass.upscaling.restorer import restore
from support import photo, refusal, run, run_json, shared


@pytest.mark.parametrize(("scale", "bicubic_db", "target_db"), [(2, 33.66, 37.3), (3, 30.39, 33.4), (4, 28.42, 31.25)])
def test_set5(scale, bicubic_db, target_db):
    scores = run_json("evaluate", shared("pictures/test/set5"), "--scale", scale)
    assert scores["bicubic_psnr_db"] == pytest.approx(bicubic_db, abs=0.03)  # so the protocol is the papers'
    assert scores["psnr_db"] >= target_db


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_it_beats_bicubic_and_tiles_leave_no_trace(scale, monkeypatch):
    small, large = shrunk_pair(photo("astronaut", 480, 360), scale)
    whole = Upscaler(scale)(small)
    assert psnr_db(large, whole) > psnr_db(large, bicubic(small, (480, 360))) + 1
    monkeypatch.setattr(upscaler, "_TILE", 37)
    assert np.abs(Upscaler(scale)(small).astype(int) - whole).max() <= 1  # OpenCV rounds a row's last pixels apart


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.tflite")), ids=lambda path: path.stem)
def test_shipped_models_are_quantized_and_run_wholly_on_xnnpack(path):
    runner = Runner.load(path)
    contract = runner.card.contract
    if contract.task == "sr":
        Upscaler(model=runner)(photo(width=16, height=16))
    else:
        shapes = {"sensors": (67,), "faults": (83,), "faces": (64, 96, 3), "masks": (96, 96, 3)}
        runner(np.zeros((2, *shapes.get(contract.task, (192, 256, 6))), np.float32))
    assert runner.card.name == path.stem
    assert runner.card.precision.startswith("float16" if contract.task == "faults" else "int8")
    assert runner.operators_outside_delegate() == []


def test_the_shipped_models_fit_their_budget_and_state_their_terms():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 16e6
    unrestricted = [path.stem for path in SHIPPED.iterdir() if "non-commercial" not in Runner.load(path).card.terms]
    assert sorted(unrestricted) == ["fault-judge", "general-lstm"]


@pytest.mark.parametrize("max_bytes", [200, 500, 2000])
def test_restoring_what_the_codec_delivers_beats_lanczos(max_bytes):
    gains_db = []
    for picture in (photo("astronaut", 400, 400), photo("rocket", 480, 320)):
        received, size = decode(encode(picture, Budget(max_bytes=max_bytes), None)[0], None).picture, size_of(picture)
        restored, _ = restore(received, size, False, lambda name: Upscaler(model=name))
        gains_db.append(psnr_db(picture, restored) - psnr_db(picture, lanczos(received, size)))
    assert np.mean(gains_db) > 0.05 and min(gains_db) > -0.01


@pytest.mark.parametrize("name", ["srcnn-915", "srcnn-935", "srcnn-955", "espcn", "srresnet", "hybrid"])
def test_each_published_network_runs_by_name_and_beats_bicubic(name):
    small, large = shrunk_pair(photo("astronaut", 320, 320), 4)
    assert psnr_db(large, Upscaler(4, name)(small)) > psnr_db(large, bicubic(small, (320, 320))) + 0.5


def test_files_of_every_kind_come_out_as_a_viewer_shows_them(tmp_path):
    rgb, turned = Image.fromarray(photo(width=48, height=32)), Image.Exif()
    grey, see_through, turned[0x0112] = rgb.convert("L"), rgb.convert("RGBA"), 6
    see_through.putalpha(grey)
    files = {
        "grey.png": (grey, grey, {}),
        "alpha.png": (see_through, see_through, {}),
        "palette.gif": (rgb.quantize(), rgb, {}),
        "deep.png": (Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), grey, {}),
        "print.TIF": (rgb.convert("CMYK"), rgb, {}),
        "turned.jpg": (rgb.rotate(90, expand=True), rgb, {"exif": turned, "quality": 98, "subsampling": 0}),
    }
    for name, (image, _, options) in files.items():
        image.save(tmp_path / name, **options)
    run("upscale", tmp_path, "--scale", 2, "--out", tmp_path / "out")
    for name, (_, shown, _) in files.items():
        assert psnr_db(Upscaler(2)(np.asarray(shown)), read_picture(tmp_path / "out" / f"{name[:-4]}.png")) > 30, name


def test_bad_files_are_named_and_the_rest_go_on(tmp_path):
    Image.fromarray(photo()).save(tmp_path / "c.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "c.jpg").read_bytes()[:900])
    Image.new("1", (9000, 9000)).save(tmp_path / "b.png")
    Image.new("F", (8, 8), 0.5).save(tmp_path / "d.tif")
    errors = run("upscale", tmp_path, "--out", tmp_path / "out", status=2).stderr
    assert "a.jpg is not a readable picture" in errors and "b.png is over 50 megapixels" in errors
    assert "d.tif is not a readable picture (its levels are" in errors
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["c.png"]
    assert read_picture(f"{tmp_path}/out/c.png").shape == (576, 768, 3)


def test_outputs_overwrite_neither_inputs_nor_each_other(tmp_path):
    for name in ("a.png", "A.jpg", "a-2.bmp"):
        Image.fromarray(photo(width=8, height=8)).save(tmp_path / name)
    run("upscale", tmp_path, "--out", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["A.png", "a-2.png", "a-3.png"]
    assert "would be overwritten" in refusal("upscale", tmp_path / "a.png", "--out", tmp_path)


def test_evaluate_refuses_an_option_that_it_could_not_honour(tmp_path):
    assert "--link-bytes has no meaning for the task sr" in refusal("evaluate", tmp_path, "--link-bytes", 500)
    assert "cannot draw" in refusal("evaluate", tmp_path, "--task", "retina", "--plot", tmp_path / "roc.doc")


def test_misuse_is_explained(tmp_path):
    (tmp_path / "m.tflite").write_bytes(b"junk")
    for make, words in (
        (lambda: Upscaler(5), "choose 2, 3 or 4"),
        (lambda: Upscaler(2, "fast-x4"), "enlarges by 4, not 2"),
        (lambda: Upscaler(model="general-lstm"), "task `sensors`"),
        (lambda: Upscaler(model=tmp_path / "m.tflite"), "no model card"),
        (lambda: Upscaler(2)(np.zeros((4, 4, 3))), "8-bit"),
    ):
        with pytest.raises(InputError, match=words):
            make()
    with pytest.raises(SetupError, match="delegate"):
        Upscaler(2, compute=Compute(delegate=str(tmp_path / "none.so")))
