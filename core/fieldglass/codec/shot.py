"""A picture about to be coded: the sizes it could be sent at, and how good a copy of it is."""

from fieldglass.arrays import Pixels, Size, size_of
from fieldglass.codec import planes
from fieldglass.codec.budget import Budget
from fieldglass.codec.frame import MAX_SIDE
from fieldglass.codec.planes import Planes
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import lanczos

_ZOOM_PER_STEP = 0.8
_SMALLEST_SIDE = 16
_LEAST_ROOM_DB = 1


class Shot:
    def __init__(self, picture: Pixels, budget: Budget) -> None:
        self.picture, self.size = picture, size_of(picture)
        self.sizes = [_shrunk(self.size, budget.scale)] if budget.scale else _ladder(self.size)
        """From the largest to the smallest."""
        self._planes: dict[Size, Planes] = {}
        is_out_of_reach = budget.is_promise and self.ceiling_db(self.size) < budget.psnr_db + _LEAST_ROOM_DB
        if is_out_of_reach and 2 * max(self.size) <= MAX_SIDE:  # at twice the size, chroma has a sample for each pixel
            self.sizes = [(2 * self.size[0], 2 * self.size[1])]

    def planes_at(self, size: Size) -> Planes:
        if size not in self._planes:
            self._planes[size] = planes.to_planes(self.picture, size)
        return self._planes[size]

    def psnr_db(self, copy: Pixels) -> float:
        return psnr_db(self.picture, lanczos(copy, self.size))

    def ceiling_db(self, size: Size) -> float:
        """What is left after shrinking, however many bytes are spent."""
        return self.psnr_db(planes.to_rgb(self.planes_at(size)))

    def sizes_from(self, ceiling_db: float, most_pixels: float) -> list[Size]:
        """Starts at the smallest size with such a ceiling, but within `most_pixels`, and goes down."""
        sizes = [size for size in self.sizes if size[0] * size[1] <= most_pixels] or self.sizes[-1:]
        while len(sizes) > 1 and self.ceiling_db(sizes[1]) >= ceiling_db:
            del sizes[0]
        return sizes


def _shrunk(size: Size, scale: int) -> Size:
    return max(size[0] // scale, 1), max(size[1] // scale, 1)


def _ladder(full: Size) -> list[Size]:
    """Sides are multiples of 8, as AV1 codes whole blocks anyway."""
    sizes, zoom = [full], _ZOOM_PER_STEP
    while min(full) * zoom >= _SMALLEST_SIDE:
        sizes.append((round(full[0] * zoom / 8) * 8, round(full[1] * zoom / 8) * 8))
        zoom *= _ZOOM_PER_STEP
    return list(dict.fromkeys(sizes))
