from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldglass.arrays import pack_arrays, size_of, unpack_arrays
from fieldglass.codec.budget import Budget
from fieldglass.codec.decoder import decode
from fieldglass.codec.encoder import Memory, encode, encode_as_webp
from fieldglass.codec.frame import CodedFrame, Coding, Sizes
from fieldglass.codec.spots import Spot
from fieldglass.errors import InputError
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import lanczos
from support import photo, scene


def send(pictures, budget):
    """Each frame, and what the gateway shows. All state passes through its stored form."""
    memory = view = None
    for picture in pictures:
        frame, memory = encode(picture, budget, memory)
        memory = memory and Memory.from_arrays(unpack_arrays(pack_arrays(memory.to_arrays())))
        decoded = decode(CodedFrame.from_bytes(frame.to_bytes()), view)
        view = decoded.scene
        yield frame, lanczos(decoded.picture, decoded.full_size)


@pytest.mark.parametrize("target_db", [24, 30, 35])
def test_every_frame_reaches_the_quality_and_later_ones_cost_less(target_db):
    pictures = scene(6)
    sent = list(send(pictures, Budget(target_db)))
    assert all(psnr_db(picture, shown) >= target_db for picture, (_, shown) in zip(pictures, sent, strict=True))
    assert [frame.coding for frame, _ in sent] == [Coding.KEY, Coding.ANCHOR, *[Coding.INTER] * 4]
    assert len(sent[-1][0].to_bytes()) < len(sent[0][0].to_bytes()) / 3


@pytest.mark.parametrize("max_bytes", [100, 400, 3000])
def test_a_byte_budget_is_kept_and_used(max_bytes):
    sizes = [len(frame.to_bytes()) for frame, _ in send(scene(4, 320, 240), Budget(max_bytes=max_bytes))]
    assert max(sizes) <= max_bytes and sizes[0] > 0.6 * max_bytes


def test_a_change_too_large_for_the_budget_blurs_the_view_and_does_not_freeze_it():
    before, after = photo(width=320, height=240), photo(width=320, height=240)
    after[:, :130] = photo("astronaut", 130, 240)
    *_, (frame, shown) = send([before] * 12 + [after], Budget(max_bytes=150))
    assert len(frame.to_bytes()) <= 150 and psnr_db(after, shown) > psnr_db(before, shown) + 3


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_published_fixed_scales(scale):
    frame, _ = encode(photo(), Budget(max_bytes=900, scale=scale), None)
    assert frame.sizes == Sizes((192, 144), (192 // scale, 144 // scale))


@pytest.mark.parametrize("size", [(1, 1), (7, 33), (101, 67), (300, 9)])
def test_any_size(size):
    picture = photo("chelsea", *size)
    for _, shown in send([picture, picture, 255 - picture], Budget(31)):
        assert size_of(shown) == size
    assert psnr_db(255 - picture, shown) >= 31


def test_colour_too_sharp_for_halved_chroma_is_coded_enlarged():
    picture = photo(width=64, height=48)
    [(frame, shown)] = send([picture], Budget(34))
    assert frame.sizes.coded == (128, 96) and psnr_db(picture, shown) >= 34


def test_a_quality_beyond_av1_is_met_losslessly():
    [(frame, shown)] = send([photo()], Budget(58))
    assert frame.coding is Coding.WEBP and (shown == photo()).all()


def test_another_view_gets_a_key_picture_but_another_light_does_not():
    pictures = [photo(), photo(), photo() // 2, photo("chelsea")]
    assert [frame.coding for frame, _ in send(pictures, Budget(28))][2:] == [Coding.INTER, Coding.KEY]


def test_an_unchanged_view_costs_four_bytes():
    assert len([*send([photo()] * 4, Budget(28))][-1][0].to_bytes()) == 4


@pytest.mark.parametrize("tint", [(-16, -16, -16), (20, 20, 20), (24, -12, 0)])
def test_a_faint_12_px_thing_shows_while_it_stays_and_leaves_no_ghost(tint):
    empty = photo("rocket", 640, 424)
    visited, places = empty.copy(), [np.s_[y : y + 12, x : x + 12] for y, x in ((41, 150), (180, 233), (97, 421))]
    for place in places:
        visited[place] = visited[place] + np.array(tint)
    shown = [picture for _, picture in send([empty, empty, empty, visited, visited, empty], Budget(27))]

    def share_shown(picture, place):
        return (picture[place].mean((0, 1)) - shown[2][place].mean((0, 1))) @ tint / np.dot(tint, tint)

    for place in places:
        assert share_shown(shown[3], place) > 0.6 and share_shown(shown[4], place) > 0.6
        assert abs(share_shown(shown[5], place)) < 0.3


def test_a_wrong_reference_is_caught():
    first, second = scene(2)
    _, memory = encode(first, Budget(30), None)
    _, other = encode(second, Budget(30), None)
    frame, _ = encode(second, Budget(30), memory)
    with pytest.raises(InputError, match="references differ"):
        decode(frame, other.scene)
    with pytest.raises(InputError, match="do not hold"):
        decode(frame, None)


def test_webp_meets_both_kinds_of_budget():
    decoded = decode(encode_as_webp(photo(), Budget(28)), None)
    assert psnr_db(photo(), lanczos(decoded.picture, decoded.full_size)) >= 28
    assert 500 < len(encode_as_webp(photo(), Budget(max_bytes=800)).to_bytes()) <= 800


def test_the_frame_format_is_pinned():
    frame = CodedFrame(Coding.INTER, Sizes((640, 480), (328, 248)), b"av1", (Spot(1, 2, 1000, -9),), b"crc", True)
    wire = bytes.fromhex("1d 637263 8005 e003 c802 f801 01 e65d f7 617631")
    assert frame.to_bytes() == wire and CodedFrame.from_bytes(wire) == frame


def test_decoded_size_is_capped():
    with pytest.raises(InputError, match="4096"):
        CodedFrame.from_bytes(CodedFrame(Coding.KEY, Sizes((9000, 9000), (8, 8)), b"").to_bytes())


@pytest.fixture(scope="module")
def two_frames():
    first, second = scene(2, 64, 48)
    key, memory = encode(first, Budget(24), None)
    inter, _ = encode(second, Budget(24), memory)
    return SimpleNamespace(frames=(key, inter), scene=memory.scene)


@given(data=st.data())
def test_a_damaged_frame_is_refused_or_decodes_to_the_same_pixels(two_frames, data):
    frame, view = data.draw(st.sampled_from(two_frames.frames)), two_frames.scene
    damaged = bytearray(frame.to_bytes())
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        decoded = decode(CodedFrame.from_bytes(bytes(damaged[: data.draw(st.none() | st.integers(0, 40))])), view)
    except InputError:
        return
    assert (decoded.picture == decode(frame, view).picture).all()
