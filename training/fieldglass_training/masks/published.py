"""The comparison of Riftiarrasyid et al. (2025): frozen networks with one dense layer, with and without upscaling."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2
import keras
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fieldglass.arrays import Array, Pixels
from fieldglass.errors import InputError
from fieldglass.masks.boxes import sizes_of
from fieldglass.masks.portraits import portrait
from fieldglass.pictures.levels import standardized
from fieldglass.pictures.resize import bicubic
from fieldglass.upscaling.upscaler import Upscaler
from fieldglass_training.backbones.networks import feature_maps
from fieldglass_training.masks.evaluation import NARROWEST
from fieldglass_training.masks.scenes import Scene
from fieldglass_training.scores import macro_f1

log = logging.getLogger(__name__)

_SMALL, _LARGE = 24, (96, 96)


def compare(training: Iterable[Scene], test: Iterable[Scene], backbones: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Every marked face is first shrunk to 24 px with its surroundings, and then enlarged four times in each way."""
    (known, labels), (unseen, truth) = _small_faces(training), _small_faces(test)
    if len(set(labels)) < 2 or not len(truth):
        raise InputError(f"this needs faces {NARROWEST} px wide or more, of two classes at least; add pictures")
    enlargers: dict[str, Callable[[Pixels], Pixels]] = {
        "none": lambda face: np.asarray(cv2.resize(face, _LARGE, interpolation=cv2.INTER_NEAREST)),
        "bicubic": lambda face: bicubic(face, _LARGE),
        "hybrid": Upscaler(4, "hybrid"),
    }
    enlarged = {name: np.array(list(map(enlarge, [*known, *unseen]))) for name, enlarge in enlargers.items()}
    yield _row("commonest class", "-", truth, np.full(len(truth), np.bincount(labels).argmax()))
    for backbone in backbones:
        pixels = keras.Input((*_LARGE, 3))
        frozen = keras.Model(pixels, keras.layers.GlobalAveragePooling2D()(feature_maps(backbone, pixels)[32]))
        for upscaling, faces in enlarged.items():
            log.info("%s, with %s upscaling", backbone, upscaling)
            features = frozen.predict(standardized(faces), verbose=0)
            dense = make_pipeline(StandardScaler(), LogisticRegression(C=0.03, max_iter=1000))
            yield _row(
                backbone, upscaling, truth, dense.fit(features[: len(known)], labels).predict(features[len(known) :])
            )


def _small_faces(scenes: Iterable[Scene]) -> tuple[list[Pixels], Array]:
    faces = [
        (portrait(scene.pixels, box, _SMALL), label)
        for scene in scenes
        for box, label in zip(scene.boxes, scene.labels, strict=True)
        if sizes_of(box)[0] >= NARROWEST
    ]
    return [face for face, _ in faces], np.array([label for _, label in faces], int)


def _row(network: str, upscaling: str, truth: Array, answers: Array) -> dict[str, Any]:
    scores = {"accuracy": float(np.mean(truth == answers)), "macro_f1": macro_f1(truth, answers)}
    return {"network": network, "upscaling": upscaling, **scores}
