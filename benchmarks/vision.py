"""Masks and retina against the bytes sent through our codec, and what the outline of a fundus gives away.

python benchmarks/vision.py MASKS_TEST_DIR RETINA_TRAIN_DIR

The retina figures choose FUNDUS_BYTES, so they come from the training folder's validation photos.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from fieldglass import MaskFinder, RetinaScreener
from fieldglass.arrays import size_of
from fieldglass.pictures.files import read_rgb
from fieldglass.retina.fundus import cut_window, find_outline, window_places
from fieldglass_training.masks.evaluation import score_faces
from fieldglass_training.masks.scenes import read_scenes
from fieldglass_training.retina.photos import read_graded
from fieldglass_training.splits import split
from fieldglass_training.wear import link_of

SELFIE, EYES = (301, 400), 60


def masks(folder):
    scenes, finder = list(read_scenes([folder])), MaskFinder()
    cases = {"without the selfies": ([scene for scene in scenes if size_of(scene.pixels) != SELFIE], None)}
    cases |= {f"{count} bytes": (scenes, count) for count in (1000, 2000, 4000)}
    for name, (some, most_bytes) in cases.items():
        link = link_of(most_bytes)
        scores = score_faces((scene, finder(link(scene.pixels))) for scene in some)
        figures = (f"{key} {scores[key]['value']}" for key in ("recall", "accuracy", "macro_f1"))
        print(f"masks, {name}: AP50 {scores['ap50']}", *figures, sep="; ", flush=True)


def retina(held_out):
    screen, pictures = RetinaScreener(), [read_rgb(example.path) for example in held_out[:EYES]]
    originals = list(map(screen, pictures))
    for most_bytes in (1000, 2000, 4000, 6000):
        link = link_of(most_bytes)
        pairs = [(screen(link(picture)), original) for picture, original in zip(pictures, originals, strict=True)]
        graded = [(sent, original) for sent, original in pairs if sent.gradable and original.gradable]
        same = sum((sent.grade >= 2) == (original.grade >= 2) for sent, original in graded)
        shift = np.mean([abs(sent.p_referable - original.p_referable) for sent, original in graded] or [np.nan])
        counts = f"{len(graded)} of {len(pairs)} gradable; {same} referred alike"
        print(f"retina, {most_bytes} bytes: {counts}; odds move {shift:.3f}", flush=True)


def outlines(training, held_out):
    def as_taken(picture):
        return picture.max(axis=2) > 20

    def in_our_window(picture):
        return cut_window(picture, find_outline(picture), window_places(256)).shown

    def examples(photos, outline_of):
        shapes = (outline_of(read_rgb(path)) * 1.0 for path, _ in photos)
        sketches = [cv2.resize(shape, (16, 16), interpolation=cv2.INTER_AREA).ravel() for shape in shapes]
        return sketches, [grade > 0 for _, grade in photos]

    for outline_of in (as_taken, in_our_window):
        known, unseen = examples(training, outline_of), examples(held_out, outline_of)
        print(f"the outline alone, {outline_of.__name__}: {KNeighborsClassifier(9).fit(*known).score(*unseen):.3f}")


if __name__ == "__main__":
    photos = split(read_graded(Path(sys.argv[2])), lambda example: example.path)
    outlines(*photos)
    retina(photos[1])
    masks(Path(sys.argv[1]))
