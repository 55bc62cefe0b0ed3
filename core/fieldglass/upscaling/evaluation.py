"""Scores an upscaler by the protocol of the super-resolution papers."""

import timeit
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from skimage.metrics import structural_similarity

from fieldglass.arrays import Pixels, size_of
from fieldglass.errors import InputError
from fieldglass.pictures.files import read_picture
from fieldglass.pictures.quality import benchmark_luma, psnr_db
from fieldglass.pictures.resize import bicubic, shrunk_pair
from fieldglass.upscaling.upscaler import Upscaler

_SMALLEST_SIDE = 24
_TIMED_OUTPUT_SIDE, _TIMED_RUNS = 512, 9


def evaluate(upscaler: Upscaler, pictures: Sequence[Path]) -> dict[str, str | float]:
    psnrs, ssims, bicubic_psnrs, scale = [], [], [], upscaler.scale
    for path in pictures:
        picture = read_picture(path)
        if min(size_of(picture)) < _SMALLEST_SIDE:
            raise InputError(f"{path} is too small to score; use pictures of {_SMALLEST_SIDE} px a side or more")
        small, large = shrunk_pair(picture[..., :3] if picture.ndim == 3 else picture, scale)
        truth, ours, plain = (
            benchmark_luma(copy, scale) for copy in (large, upscaler(small), bicubic(small, size_of(large)))
        )
        psnrs.append(psnr_db(truth, ours))
        bicubic_psnrs.append(psnr_db(truth, plain))
        ssims.append(
            structural_similarity(truth, ours, data_range=255, gaussian_weights=True, use_sample_covariance=False)
        )
    scores = {
        "psnr_db": fmean(psnrs),
        "psnr_max_db": max(psnrs),
        "psnr_min_db": min(psnrs),
        "bicubic_psnr_db": fmean(bicubic_psnrs),
    }
    rounded = {name: round(score, 2) for name, score in scores.items()}
    return {
        "model": upscaler.name,
        "pictures": len(pictures),
        **rounded,
        "ssim": round(fmean(ssims), 4),
        "latency_ms": latency_ms(upscaler),
    }


def latency_ms(upscaler: Upscaler) -> float:
    """RGB array to array, 512 px out; the best of a few runs."""
    side = _TIMED_OUTPUT_SIDE // upscaler.scale
    picture: Pixels = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    return round(1000 * min(timeit.repeat(lambda: upscaler(picture), number=1, repeat=_TIMED_RUNS)), 2)
