"""Upscales picture files into a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fieldglass.durable import replacing
from fieldglass.errors import InputError
from fieldglass.pictures.files import png_bytes, png_targets, read_picture
from fieldglass.upscaling.upscaler import Upscaler


def upscale_files(
    upscaler: Upscaler, pictures: Sequence[Path], folder: Path
) -> Iterator[tuple[Path, Path | InputError]]:
    """Each picture, with the file written or the reason why not. One bad file does not stop the rest."""
    for source, target in png_targets(pictures, folder).items():
        try:
            picture = read_picture(source)
            try:
                large = upscaler(picture)
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
        except InputError as error:
            yield source, error
        else:
            with replacing(target) as file:
                file.write(png_bytes(large))
            yield source, target
