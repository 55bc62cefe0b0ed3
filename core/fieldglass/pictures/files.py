"""Finding and reading picture files."""

import io
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fieldglass.arrays import Pixels
from fieldglass.durable import replacing
from fieldglass.errors import InputError

MAX_PIXELS = 50_000_000
SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "PPM", "TIFF")


def find_pictures(places: Iterable[Path]) -> list[Path]:
    return find_files(places, SUFFIXES, "pictures")


def find_files(places: Iterable[Path], suffixes: set[str], kind: str) -> list[Path]:
    """The files among `places`, and those with such a suffix directly inside its folders, in name order."""
    found: list[Path] = []
    for place in places:
        if place.is_dir():
            visible = (path for path in place.iterdir() if path.is_file() and not path.name.startswith("."))
            inside = sorted((path for path in visible if path.suffix.lower() in suffixes), key=_name_order)
            if not inside:
                endings = " ".join(sorted(suffixes))
                raise InputError(f"{place} holds no {kind} ({endings}); name the folder that they lie directly in")
            found += inside
        elif place.exists():
            found.append(place)
        else:
            raise InputError(f"{place} does not exist; check the path")
    return list(dict.fromkeys(found))


def png_targets(pictures: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """`folder/<stem>.png` for each. Pictures that share a stem, in any letter case, are told apart by a number."""
    inputs = {picture.resolve() for picture in pictures}
    reserved, taken, targets = {picture.stem.casefold() for picture in pictures}, set[str](), {}
    for picture in pictures:
        stem = picture.stem
        if stem.casefold() in taken:
            numbered = (f"{picture.stem}-{number}" for number in itertools.count(2))
            stem = next(name for name in numbered if name.casefold() not in taken and name.casefold() not in reserved)
        taken.add(stem.casefold())
        targets[picture] = target = folder / f"{stem}.png"
        if target.resolve() in inputs:
            raise InputError(f"{target} is one of the inputs, and would be overwritten; choose another folder")
    return targets


def read_picture(source: Path | str | bytes, most_pixels: int = MAX_PIXELS) -> Pixels:
    """The picture as a viewer shows it: upright and 8-bit; grey, RGB or RGBA."""
    name, file = (source, source) if isinstance(source, Path | str) else ("the message", io.BytesIO(source))
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > most_pixels:
                raise Image.DecompressionBombError
            if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
                raise ValueError("its levels are signed, 32-bit or floating-point, so white is not known")
            return _to_pixels(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over {most_pixels // 10**6} megapixels; crop or shrink it") from None
    except FileNotFoundError:
        raise InputError(f"{name} does not exist; check the path") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "its format is unknown" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{name} is not a readable picture ({cause}); save it again as PNG or JPEG") from None


def read_rgb(source: Path | bytes, most_pixels: int = MAX_PIXELS) -> Pixels:
    return np.asarray(Image.fromarray(read_picture(source, most_pixels)).convert("RGB"))


def png_bytes(picture: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


def write_png(path: Path, picture: Pixels, is_personal: bool = False) -> None:
    with replacing(path, 0o600 if is_personal else 0o666) as file:
        file.write(png_bytes(picture))


def _to_pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit values instead of scaling them
        return np.asarray((np.asarray(image).clip(0, 65535) / np.float32(257)).round().astype(np.uint8))
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))


def _name_order(path: Path) -> list[str]:
    """Puts frame9 before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
