"""A sheet that sets a network's results beside bicubic and the originals."""

from collections.abc import Sequence
from pathlib import Path

import keras
from matplotlib.figure import Figure

from fieldglass.arrays import Scaled, size_of
from fieldglass.models.card import UpscalerContract
from fieldglass.pictures.files import read_rgb
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import bicubic
from fieldglass.upscaling.styles import picture_from, question
from fieldglass_training.sr.patches import Degrade

_ROWS, _SIDE = 4, 192


def write_sheet(
    model: keras.Model, contract: UpscalerContract, degrade: Degrade, pictures: Sequence[Path], path: Path
) -> None:
    pictures, style, scale = pictures[:_ROWS], contract.style, contract.scale
    figure = Figure(figsize=(9, 3.2 * len(pictures)), layout="constrained")
    for row, file in zip(figure.subplots(len(pictures), 3, squeeze=False), pictures, strict=True):
        picture = read_rgb(file)
        top, left = (max(side - _SIDE, 0) // 2 for side in picture.shape[:2])
        small, large = degrade(picture[top : top + _SIDE, left : left + _SIDE], scale)
        answer = Scaled(model.predict_on_batch(question(style, small, scale)[None]))
        copies = {
            "bicubic": bicubic(small, size_of(large)),
            "network": picture_from(style, answer, small, scale),
            "original": large,
        }
        for axes, (name, copy) in zip(row, copies.items(), strict=True):
            axes.imshow(copy, interpolation="nearest")
            axes.set_title(name if copy is large else f"{name}, {psnr_db(large, copy):.2f} dB")
            axes.set_axis_off()
    figure.savefig(path)
