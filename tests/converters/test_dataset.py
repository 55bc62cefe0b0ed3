import cv2
import numpy as np
from PIL import Image

from support import photo, read_csv, refusal, run_json


def test_repeats_are_dropped_before_the_split(tmp_path):
    rng, source = np.random.default_rng(0), tmp_path / "in"
    source.mkdir()
    video = cv2.VideoWriter(str(source / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (96, 64))
    views = [cv2.resize(rng.integers(0, 256, (6, 9, 3), np.uint8), (96, 64)) for _ in range(9)]
    for view in [*views, views[0]]:  # each is held for two seconds, and the first comes back
        for _ in range(10):
            video.write(view)
    video.release()
    Image.fromarray(photo()).save(source / "b.png")
    Image.fromarray(photo(width=120, height=90) // 2).save(source / "c.jpg")
    (source / "d.mp4").write_bytes(b"junk")

    counts = run_json("dataset", source, "--out", tmp_path / "out")
    assert counts == {"train": 8, "validation": 1, "test": 1, "duplicates": 12, "unreadable": 1}
    listing = read_csv(tmp_path / "out/sources.csv")
    assert all((tmp_path / "out" / row["picture"]).exists() for row in listing)
    assert listing[-1]["source"].endswith("b.png")
    assert "not empty" in refusal("dataset", source, "--out", tmp_path / "out")
