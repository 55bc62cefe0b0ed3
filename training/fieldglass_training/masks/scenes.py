"""Pictures with their faces marked, read from Pascal VOC files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass.errors import InputError
from fieldglass.masks.boxes import sizes_of
from fieldglass.masks.detector import Detector
from fieldglass.masks.portraits import LABELS
from fieldglass.pictures.files import read_rgb
from fieldglass.pictures.resize import lanczos
from fieldglass_training import wear
from fieldglass_training.catalogue import Catalogue
from fieldglass_training.labels import class_named, read_labelled

SPELLINGS = {label: index for index, label in enumerate(LABELS)}
SPELLINGS |= {"mask": 0, "no_mask": 1, "mask_weared_incorrect": 2, "incorrect_mask": 2}

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_LARGEST_SIDE = 1280


@dataclass(frozen=True)
class Scene:
    path: Path
    pixels: Pixels
    boxes: Array
    labels: Array

    @classmethod
    def of_nobody(cls, path: Path) -> "Scene":
        return cls(path, read_rgb(path), np.empty((0, 4)), np.empty(0, int))

    def handy(self) -> "Scene":
        """Small enough to keep thousands in memory."""
        zoom = min(_LARGEST_SIDE / max(size_of(self.pixels)), 1)
        pixels = lanczos(self.pixels, wear.scaled(size_of(self.pixels), zoom))
        return replace(self, pixels=pixels, boxes=self.boxes * zoom)

    def as_received(self) -> "Scene":
        """After our codec, at a quality that the file's name seeds."""
        rng = wear.seeded_by(self.path)
        return replace(self, pixels=wear.through_link(self.pixels, rng.uniform(0.6, 1), int(rng.integers(30, 56))))


def annotated_in(folder: Path) -> list[tuple[Path, Path]]:
    """Each XML file in or below `folder`, after the nearest picture of the same name."""
    catalogue, pairs = Catalogue(folder), []
    for annotation in (path for path in catalogue.files if path.suffix.lower() == ".xml"):
        named = catalogue.pictures_named(annotation.stem)
        by_folder = ([path for path in named if path.is_relative_to(parent)] for parent in annotation.parents)
        nearest = next(filter(None, by_folder), [])
        if len(nearest) != 1:
            raise InputError(f"{len(nearest)} pictures below {folder} are named as {annotation}; there must be one")
        pairs.append((nearest[0], annotation))
    return pairs


def read_scene(picture: Path, annotation: Path) -> Scene:
    try:
        root = ElementTree.parse(annotation).getroot()
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
        marked = root.findall("object")
        corners = [[float(face.findtext(f"bndbox/{name}", "")) for name in _CORNERS] for face in marked]
        stated = tuple(float(root.findtext(f"size/{name}") or 0) for name in ("width", "height"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{annotation} is not Pascal VOC with four corners to each box ({error}); mend it") from None
    labels = np.array([class_named(face.findtext("name", ""), SPELLINGS, annotation) for face in marked], int)
    pixels = read_rgb(picture)
    if all(stated) and stated != size_of(pixels):
        sizes = "{:g}x{:g} px, but its picture shows as {}x{}".format(*stated, *size_of(pixels))
        raise InputError(f"{annotation} marks {sizes}; mark it again as it is now sized and turned")
    boxes = np.reshape(corners, (-1, 4)).clip(0, size_of(pixels) * 2)
    if not (sizes_of(boxes) > 0).all():
        raise InputError(f"{annotation} has a box that is empty or outside its picture; mend it")
    return Scene(picture, pixels, boxes, labels)


def read_scenes(folders: Sequence[Path]) -> Iterator[Scene]:
    for folder in folders:
        if not (pairs := annotated_in(folder)):
            raise InputError(f"there are no Pascal VOC files in or below {folder}; name the folder of a marked set")
        yield from (read_scene(*pair) for pair in pairs)


def read_portraits(place: Path, detector: Detector) -> Iterator[Scene]:
    """Pictures of one face each, with a class but no box. Where the detector finds none, the face fills the picture."""
    for path, label in read_labelled(place, SPELLINGS):
        pixels = read_rgb(path)
        boxes = np.vstack([detector(pixels)[0], (0, 0, *size_of(pixels))])
        yield Scene(path, pixels, boxes[:1], np.array([label]))


def with_received_copies(scenes: Sequence[Scene]) -> list[Scene]:
    """Two thirds as taken, and one third as the link delivers them."""
    return [*scenes, *scenes, *(scene.as_received() for scene in scenes)]
