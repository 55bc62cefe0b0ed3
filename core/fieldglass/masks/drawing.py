"""Draws labelled faces on their picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from fieldglass.arrays import Pixels
from fieldglass.masks.finder import Face
from fieldglass.masks.portraits import LABELS

# Okabe and Ito's colours, which colour-blind eyes tell apart.
_LOOKS = dict(zip(LABELS, (("mask", "#009e73"), ("none", "#d55e00"), ("askew", "#f0e442")), strict=True))


def annotated(picture: Pixels, faces: Sequence[Face]) -> Pixels:
    image = Image.fromarray(picture)
    pen, size = ImageDraw.Draw(image), max(image.width // 50, 9)
    for face in faces:
        (word, colour), (left, top, right, bottom) = _LOOKS[face.label], face.box
        pen.rectangle((left, top, right, bottom), outline=colour, width=size // 6)
        place = left, top - size - 3 if top > size + 3 else bottom + 1
        pen.text(place, f"{word} {face.confidence:.0%}", colour, font_size=size, stroke_width=1, stroke_fill="black")
    return np.asarray(image)
