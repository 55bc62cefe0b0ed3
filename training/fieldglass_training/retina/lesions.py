"""Paints made-up lesions on healthy eyes.

In the training data, nearly every eye from some cameras is healthy. Unless some of those are diseased, a network
learns the camera and not the lesions.
"""

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass_training.wear import Rng, log_uniform

# By grade: the most microaneurysms, haemorrhages and patches of exudate.
_COUNTS = {1: (6, 0, 0), 2: (12, 6, 2), 3: (50, 40, 4)}
GRADE_SHARES = {1: 0.25, 2: 0.6, 3: 0.15}
_BLOOD, _FAT = np.array([-0.45, -1, -0.8], np.float32), np.array([0.45, 1, 0.5], np.float32)
_FINER, _USUAL_WIDTH = 2, 256


def with_lesions(rng: Rng, window: Pixels, grade: int) -> Pixels:
    width, height = size_of(window)
    blood, fat = np.zeros((2, _FINER * height, _FINER * width), np.float32)

    def anywhere() -> Array:
        return np.asarray(rng.uniform(0.12, 0.88, 2) * blood.shape[::-1])

    def dab(layer: Array, centre: Array, radius: float, strength: float) -> None:
        axes = 2 * radius * _FINER * width / _USUAL_WIDTH * rng.uniform(0.7, 1.4, 2)
        cv2.ellipse(layer, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), strength, cv2.FILLED)

    dots, blots, patches = (rng.integers(most // 3, most + 1) for most in _COUNTS[grade])
    for _ in range(dots):
        dab(blood, anywhere(), rng.uniform(0.5, 1.1), rng.uniform(0.1, 0.28))
    for _ in range(blots):
        centre, radius, strength = anywhere(), log_uniform(rng, 1, 3), rng.uniform(0.08, 0.26)
        for _ in range(rng.integers(1, 4)):
            dab(blood, centre + rng.normal(0, radius * _FINER / 1.5, 2), radius * rng.uniform(0.6, 1), strength)
    for _ in range(patches):
        centre, spread = anywhere(), rng.uniform(0.008, 0.04) * _FINER * width
        for _ in range(rng.integers(2, 14)):
            dab(fat, centre + rng.normal(0, spread, 2), log_uniform(rng, 0.4, 1.6), rng.uniform(0.1, 0.45))

    def as_seen(layer: Array) -> Array:
        small = cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), rng.uniform(0.5, 0.9) * width / _USUAL_WIDTH)[..., None])

    return np.asarray(cv2.convertScaleAbs(window * (1 + as_seen(blood) * _BLOOD + as_seen(fat) * _FAT)))
