"""Photos that come with scikit-image, and are CC0 or in the public domain."""

from importlib import resources

from fieldglass.arrays import Pixels
from fieldglass.pictures.files import read_rgb

PERSON, FUNDUS, OTHERS = "astronaut.png", "retina.jpg", ("rocket.jpg", "coffee.png", "chelsea.png")


def sample_photo(name: str) -> Pixels:
    return read_rgb((resources.files("skimage") / "data" / name).read_bytes())
