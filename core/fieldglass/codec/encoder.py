"""Chooses how to code each frame: key or inter, at what size, with which quantizer and which spots."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fieldglass.arrays import Array, Pixels, Size
from fieldglass.codec import av1, changes, planes, webp
from fieldglass.codec.budget import Budget, Draft, Search
from fieldglass.codec.decoder import Scene, check_of, decode
from fieldglass.codec.frame import MAX_SPOTS, CodedFrame, Coding, Sizes
from fieldglass.codec.planes import Planes
from fieldglass.codec.shot import Shot
from fieldglass.codec.spots import with_spots
from fieldglass.pictures.resize import lanczos

_KEY_SEARCH = Search(av1.FINEST, av1.COARSEST, db_per_step=0.25, growth_per_step=0.06)
_INTER_SEARCH = Search(av1.FINEST, av1.COARSEST, db_per_step=0.15, growth_per_step=0.3)
_WEBP_SEARCH = Search(webp.LOSSLESS + 1, webp.COARSEST, db_per_step=0.07, growth_per_step=0.015)

# The size is right when shrinking alone would leave this much more than the PSNR we aim for.
_KEY_HEADROOM_DB, _LEAST_HEADROOM_DB, _WEBP_HEADROOM_DB = 4, 4, 3
_TRIMS, _CLOSE_ENOUGH_DB, _DB_PER_E_FOLD = 2, 0.05, 5
_SMALL_KEY_PIXELS = 130_000  # up to this, there is time for libaom's slower search
_KEY_PIXELS_PER_BYTE, _INTER_PIXELS_PER_BYTE, _WEBP_PIXELS_PER_BYTE = 28, 70, 20
_SAME_VIEW = 0.35
_ANCHOR_STEPS_FINER = 5
_SHARE_FOR_SPOTS = 0.05

# Effort is counted in coded pixels, not in seconds, so that a frame is coded alike on any machine.
_KEY_EFFORT, _INTER_EFFORT, _EFFORT_PER_BYTE = 1_100_000, 700_000, 150


@dataclass(frozen=True)
class Memory:
    """What a node keeps from the last frame that the gateway confirmed."""

    scene: Scene
    seen: Planes
    """That frame before coding."""
    quantizer: int
    psnr_db: float
    byte_count: int
    anchored: bool

    def to_arrays(self) -> dict[str, Array]:
        numbers = np.array([self.quantizer, self.psnr_db, self.byte_count, self.anchored])
        return self.scene.to_arrays() | planes.named("seen", self.seen) | {"numbers": numbers}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Memory":
        quantizer, psnr_db, byte_count, anchored = arrays["numbers"].tolist()
        scene, seen = Scene.from_arrays(arrays), planes.by_name("seen", arrays)
        return cls(scene, seen, int(quantizer), psnr_db, int(byte_count), bool(anchored))


def encode(picture: Pixels, budget: Budget, memory: Memory | None) -> tuple[CodedFrame, Memory | None]:
    """Codes an RGB picture. Keep the new memory only once the gateway has confirmed the frame."""
    shot = Shot(picture, budget)
    if memory is not None and _shows_same_view(shot, memory):
        draft = _inter(shot, budget, memory)
    else:
        draft, memory = _key(shot, budget), None
    if budget.is_promise and not budget.reached_by(draft):
        return _lossless(shot), None

    assert draft.decoded is not None
    frame = replace(draft.frame, check=check_of(draft.decoded), measured=budget.is_promise)
    scene = decode(frame, memory.scene if memory else None).scene
    assert scene is not None
    seen, anchored = shot.planes_at(scene.sizes.coded), frame.coding is not Coding.KEY
    return frame, Memory(scene, seen, draft.quantizer, draft.psnr_db, draft.byte_count, anchored)


def encode_as_webp(picture: Pixels, budget: Budget) -> CodedFrame:
    shot = Shot(picture, budget)

    def attempt(size: Size, quantizer: int) -> Draft:
        data = webp.encode(lanczos(picture, size), quantizer)
        frame = CodedFrame(Coding.WEBP, Sizes(shot.size, size), data, measured=budget.is_promise)
        return Draft(frame, shot.psnr_db(webp.decode(data, size)), quantizer)

    sizes = shot.sizes_from(budget.psnr_db + _WEBP_HEADROOM_DB, budget.max_bytes * _WEBP_PIXELS_PER_BYTE)
    draft = _first_that_fits(sizes, budget, lambda size: _WEBP_SEARCH.run(partial(attempt, size), budget, 60, tries=7))
    return _lossless(shot) if budget.is_promise and not budget.reached_by(draft) else draft.frame


def _lossless(shot: Shot) -> CodedFrame:
    return CodedFrame(Coding.WEBP, Sizes(shot.size, shot.size), webp.encode(shot.picture, webp.LOSSLESS), measured=True)


def _shows_same_view(shot: Shot, memory: Memory) -> bool:
    if shot.size != memory.scene.full_size:
        return False
    seen = shot.planes_at(memory.scene.sizes.coded)
    return any(changes.likeness(seen, reference) > _SAME_VIEW for reference in memory.scene.references)


def _key(shot: Shot, budget: Budget) -> Draft:
    def attempt(size: Size, quantizer: int) -> Draft:
        data = av1.encode_key(shot.planes_at(size), quantizer, speed=2 if size[0] * size[1] <= _SMALL_KEY_PIXELS else 3)
        return _draft(shot, CodedFrame(Coding.KEY, Sizes(shot.size, size), data), av1.decode_key(data, size), quantizer)

    def search(size: Size) -> Draft:
        draft = _KEY_SEARCH.run(partial(attempt, size), budget, 52, _tries(_KEY_EFFORT, size, 1000))
        if size[0] * size[1] > _SMALL_KEY_PIXELS or budget.scale or not budget.reached_by(draft):
            return draft
        # A step of the quantizer is 6% of the bytes. Trimming the size takes finer steps.
        best = draft
        for _ in range(_TRIMS):
            if 0 <= (spare_db := min(draft.psnr_db - budget.psnr_db, 1)) < _CLOSE_ENOUGH_DB:
                break
            zoom = math.exp((_CLOSE_ENOUGH_DB / 2 - spare_db) / _DB_PER_E_FOLD)
            size = min(math.ceil(size[0] * zoom), shot.sizes[0][0]), min(math.ceil(size[1] * zoom), shot.sizes[0][1])
            best = budget.best(best, draft := attempt(size, draft.quantizer))
        return best

    sizes = shot.sizes_from(budget.psnr_db + _KEY_HEADROOM_DB, budget.max_bytes * _KEY_PIXELS_PER_BYTE)
    return _first_that_fits(sizes, budget, search)


def _inter(shot: Shot, budget: Budget, memory: Memory) -> Draft:
    without_spots = replace(budget, max_bytes=budget.max_bytes * (1 - _SHARE_FOR_SPOTS))

    def search(size: Size) -> Draft:
        references, sizes = memory.scene.references_at(size), Sizes(shot.size, size)
        coding = Coding.INTER if memory.anchored else Coding.ANCHOR
        unchanged = CodedFrame(coding, None if sizes == memory.scene.sizes else sizes, b"")

        def attempt(quantizer: int) -> Draft:
            data = av1.encode_inter(shot.planes_at(size), references, quantizer)
            return _draft(shot, replace(unchanged, data=data), av1.decode_inter(data, references), quantizer)

        first = memory.quantizer
        if memory.anchored:
            draft = _draft(shot, unchanged, references.recent, first)
        elif memory.psnr_db < budget.psnr_db:  # the key picture ran out of bytes, and this one is larger
            draft, first = _draft(shot, unchanged, references.recent, first), first + _ANCHOR_STEPS_FINER
        else:  # only now do we know that the view stays, and that a finer picture will pay for itself
            draft = replace(attempt(max(first - _ANCHOR_STEPS_FINER, av1.FINEST)), quantizer=first)
        if not (budget.reached_by(draft) and without_spots.fits(draft)):
            tries = _tries(_INTER_EFFORT, size, memory.byte_count)
            searched = _INTER_SEARCH.run(attempt, without_spots, first, tries)
            if not without_spots.fits(searched) and size != shot.sizes[-1]:
                return searched  # so that a smaller size is tried; repeating the old picture would freeze the view
            draft = without_spots.best(draft, searched)
        return _spotted(shot, budget, memory, draft, size)

    return _first_that_fits(_inter_sizes(shot, budget, memory), budget, search)


def _inter_sizes(shot: Shot, budget: Budget, memory: Memory) -> Sequence[Size]:
    """Keeps the size while it serves, as resizing blurs the references."""
    size, aim_db = memory.scene.sizes.coded, budget.psnr_db
    if budget.max_bytes < math.inf:
        aim_db = min(aim_db, memory.psnr_db)
    settled = memory.anchored and memory.quantizer < av1.COARSEST
    if settled and size in shot.sizes and shot.ceiling_db(size) >= aim_db + _LEAST_HEADROOM_DB:
        return shot.sizes[shot.sizes.index(size) :]
    return shot.sizes_from(aim_db + _LEAST_HEADROOM_DB + 1, budget.max_bytes * _INTER_PIXELS_PER_BYTE)


def _spotted(shot: Shot, budget: Budget, memory: Memory, draft: Draft, size: Size) -> Draft:
    assert draft.decoded is not None
    references, before = memory.scene.references_at(size), planes.resized(memory.seen, size)
    noise = 255 / 10 ** (min(draft.psnr_db, budget.psnr_db) / 20)
    spots = changes.needed_spots(shot.planes_at(size), draft.decoded, before, references, shot.size[0], noise)
    frame = replace(draft.frame, spots=tuple(spots[:MAX_SPOTS]))
    while frame.spots and len(frame.to_bytes()) > budget.max_bytes:
        frame = replace(frame, spots=frame.spots[:-1])
    spotted = _draft(
        shot, frame, with_spots(draft.decoded, references.anchor, frame.spots, shot.size[0]), draft.quantizer
    )
    return draft if budget.reached_by(draft) and not budget.reached_by(spotted) else spotted


def _draft(shot: Shot, frame: CodedFrame, decoded: Planes, quantizer: int) -> Draft:
    return Draft(frame, shot.psnr_db(planes.to_rgb(decoded)), quantizer, decoded)


def _tries(effort: int, size: Size, byte_count: int) -> int:
    return max(effort // (size[0] * size[1] + _EFFORT_PER_BYTE * byte_count), 2)


def _first_that_fits(sizes: Sequence[Size], budget: Budget, search: Callable[[Size], Draft]) -> Draft:
    for size in sizes:
        if budget.fits(draft := search(size)):
            break
    return draft
