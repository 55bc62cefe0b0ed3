"""WebP, for an end with no libaom, and for qualities beyond what halved chroma can reach."""

import io

import numpy as np
from PIL import Image

from fieldglass.arrays import Pixels, Size
from fieldglass.errors import InputError

LOSSLESS, COARSEST = 0, 100


def encode(picture: Pixels, quantizer: int) -> bytes:
    file = io.BytesIO()
    settings = {"lossless": True} if quantizer == LOSSLESS else {"quality": COARSEST - quantizer, "method": 6}
    Image.fromarray(picture).save(file, "WEBP", **settings)
    return file.getvalue()


def decode(data: bytes, size: Size) -> Pixels:
    try:
        with Image.open(io.BytesIO(data), formats=["WEBP"]) as image:
            if image.size != size:
                raise InputError("the WebP picture is not of the size that its header states")
            return np.asarray(image.convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"the WebP picture is broken: {error}") from None
