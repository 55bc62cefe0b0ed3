"""Graded fundus photos, and the varied copies of them that training sees."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass.models.card import FundusContract
from fieldglass.pictures.files import read_rgb
from fieldglass.retina.fundus import Outline, Window, cut_window, find_outline, handy, window_places, window_size
from fieldglass.retina.grades import GRADES
from fieldglass.retina.streams import streams
from fieldglass_training import wear
from fieldglass_training.labels import Labelled, read_labelled
from fieldglass_training.retina.lesions import with_lesions
from fieldglass_training.wear import Rng

_SPELLINGS = {name: grade for grade, word in enumerate(GRADES) for name in (str(grade), word)}
_SPELLINGS |= {"no_dr": 0, "normal": 0, "proliferate_dr": 4, "proliferative_dr": 4}


def read_graded(place: Path) -> list[Labelled]:
    return read_labelled(place, _SPELLINGS)


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    outline: Outline

    @classmethod
    def read(cls, path: Path, contract: FundusContract) -> "Photo":
        pixels = handy(read_rgb(path), contract.width)
        return cls(pixels, find_outline(pixels))

    def as_taken(self, contract: FundusContract) -> Array:
        return streams(cut_window(self.pixels, self.outline, window_places(contract.width)), contract.cutoff)

    def varied(self, rng: Rng, contract: FundusContract, painted_grade: int = 0) -> Array:
        """Turned, mirrored, bent, cropped and lit afresh, and perhaps with lesions painted on."""
        window = cut_window(self.pixels, self.outline, _bent(rng, contract.width))
        across, down = np.abs(window_places(contract.width)).transpose(2, 0, 1)
        cropped = window.shown & (across < rng.uniform(0.65, 2)) & (down < rng.uniform(0.58, 1))
        pixels = with_lesions(rng, window.pixels, painted_grade) if painted_grade else window.pixels
        pixels = wear.relit(rng, _unevenly_lit(rng, pixels))
        return streams(Window(pixels, cropped), contract.cutoff)

    def from_another_camera(self, rng: Rng) -> "Photo":
        """Sharpness and noise tell cameras apart too, so both are varied within what is still gradable."""
        pixels = self.pixels
        if rng.random() < 0.3:  # a cloudy lens
            contrast = rng.uniform(0.4, 1)
            pixels = np.asarray(cv2.convertScaleAbs(pixels, alpha=contrast, beta=(1 - contrast) * rng.uniform(30, 120)))
        if rng.random() < 0.5:
            pixels = wear.softened(pixels, rng.uniform(0.6, 1), rng.uniform(0.6, 1))
        if rng.random() < 0.3:
            amount = rng.uniform(0, 1.2)
            pixels = np.asarray(cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1), -amount, 0))
        if rng.random() < 0.3:
            pixels = wear.grainy(rng, pixels, rng.uniform(0, 2))
        if rng.random() < 0.3:
            pixels = wear.through_jpeg(pixels, int(rng.integers(70, 96)))
        return Photo(pixels, self.outline)


def _smooth_noise(rng: Rng, width: int, channels: int) -> Array:
    knots = rng.standard_normal((3, 4, channels), np.float32)
    return np.atleast_3d(cv2.resize(knots, window_size(width), interpolation=cv2.INTER_CUBIC))


def _bent(rng: Rng, width: int) -> Array:
    """One smooth random field stands for the paper's optical, grid and piecewise affine distortions."""
    turn = wear.slight_turn(rng, 0.2)
    stretch = rng.choice((-1, 1), 2) * rng.uniform(0.85, 1.1) * rng.uniform(0.94, 1.06, 2)
    moved = cv2.transform(window_places(width), np.column_stack([turn * stretch, rng.normal(0, 0.03, 2)]))
    return np.asarray(moved + 0.012 * _smooth_noise(rng, width, 2))


def _unevenly_lit(rng: Rng, pixels: Pixels) -> Pixels:
    """With the shadows, the glare and the lens reflections that are not lesions."""
    width = pixels.shape[1]
    light: Array = pixels * np.exp(rng.uniform(0, 0.15) * _smooth_noise(rng, width, 1))
    light += rng.uniform(0, 20) * (rng.random() < 0.4) * _smooth_noise(rng, width, 1).clip(0)
    for _ in range(rng.integers(4) * (rng.random() < 0.3)):
        spot = np.zeros(pixels.shape[:2], np.float32)
        centre = (size_of(pixels) * rng.normal(0.5, 0.2, 2)).astype(int).tolist()
        cv2.circle(spot, centre, round(width * rng.uniform(0.008, 0.03)), rng.uniform(4, 25), cv2.FILLED)
        light += cv2.GaussianBlur(spot, (0, 0), width / 150)[..., None] * np.array([0.6, 0.9, 1.2], np.float32)
    return np.asarray(cv2.convertScaleAbs(light))
