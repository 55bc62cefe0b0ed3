"""The system's libaom, through ctypes. No wheel exposes the control that replaces a reference picture.

The structures follow aom_image.h, aom_encoder.h, aom_decoder.h and aom.h. Each declares the fields up to the last
one we use, and those that we allocate leave room for the rest.
"""

import ctypes as c
import os
import weakref
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from fieldglass.arrays import Pixels, Size, size_of
from fieldglass.codec.planes import Planes
from fieldglass.errors import InputError, SetupError

KNOWN_RELEASES = "a release from 3.3 to 3.14"
INHERIT_NOTHING = 1 << 30  # AOM_EFLAG_SET_PRIMARY_REF_NONE

_ENCODER_ABI, _DECODER_ABI = 29, 22
_I420, _CONSTANT_QUALITY, _SET_REFERENCE = 0x102, 3, 231


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class _Image(c.Structure):
    _fields_ = (
        *_fields(c.c_int, "fmt cp tc mc monochrome csp range"),
        *_fields(c.c_uint, "w h bit_depth d_w d_h r_w r_h x_chroma_shift y_chroma_shift"),
        ("planes", c.c_void_p * 3),
        ("stride", c.c_int * 3),
        ("rest", c.c_byte * 256),
    )


class _Reference(c.Structure):
    _fields_ = (*_fields(c.c_int, "idx use_external_ref"), ("img", _Image))


class _Buffer(c.Structure):
    _fields_ = (("buf", c.c_void_p), ("sz", c.c_size_t))


class _Packet(c.Structure):
    _fields_ = (("kind", c.c_int), ("frame", _Buffer))


class _EncoderConfig(c.Structure):
    _fields_ = (
        *_fields(c.c_uint, "usage threads profile w h limit max_frame_width max_frame_height bit_depth"),
        *_fields(c.c_uint, "input_bit_depth timebase_num timebase_den error_resilient pass_ lag_in_frames"),
        ("dropping_and_resizing", c.c_uint * 9),
        ("end_usage", c.c_uint),
        ("two_pass_statistics", _Buffer * 2),
        *_fields(c.c_uint, "target_bitrate min_quantizer max_quantizer"),
        ("rate_control", c.c_uint * 8),
        *_fields(c.c_uint, "fwd_kf_enabled kf_mode"),
        ("rest", c.c_byte * 2048),
    )


class _DecoderConfig(c.Structure):
    _fields_ = _fields(c.c_uint, "threads w h allow_lowbitdepth")


@cache
def library() -> c.CDLL:
    try:
        aom = c.CDLL(os.environ.get("FIELDGLASS_LIBAOM", "libaom.so.3"))
    except OSError:
        raise SetupError("libaom is not installed; run `sudo apt install libaom3`") from None
    aom.aom_codec_av1_cx.restype = aom.aom_codec_av1_dx.restype = c.POINTER(c.c_void_p)
    aom.aom_codec_get_cx_data.restype = c.POINTER(_Packet)
    aom.aom_codec_get_frame.restype = c.POINTER(_Image)
    aom.aom_codec_err_to_string.restype = c.c_char_p
    return aom


class _Codec:
    def __init__(self) -> None:
        self._aom = library()
        self._context = (c.c_void_p * 16)()
        weakref.finalize(self, self._aom.aom_codec_destroy, self._context)

    def set_reference(self, slot: int, picture: Planes) -> None:
        self._call("control", _SET_REFERENCE, c.byref(_Reference(slot, 0, self._view(picture))))

    def _view(self, picture: Planes) -> _Image:
        image = _Image()
        self._aom.aom_img_wrap(c.byref(image), _I420, *size_of(picture[0]), 1, c.c_void_p(picture[0].ctypes.data))
        image.planes[:] = [plane.ctypes.data for plane in picture]
        image.stride[:] = [plane.strides[0] for plane in picture]
        return image

    def _call(self, function: str, *arguments: object, failure: type[Exception] = SetupError) -> None:
        if status := getattr(self._aom, f"aom_codec_{function}")(self._context, *arguments):
            raise failure(f"libaom's {function} failed: {self._aom.aom_codec_err_to_string(status).decode()}")


class Encoder(_Codec):
    def __init__(self, size: Size, options: Mapping[str, int]) -> None:
        super().__init__()
        self._frames = 0
        self._config = config = _EncoderConfig()
        interface = self._aom.aom_codec_av1_cx()
        self._aom.aom_codec_enc_config_default(interface, c.byref(config), 0)
        config.w, config.h = size
        config.threads, config.lag_in_frames, config.kf_mode, config.end_usage = 1, 0, 0, _CONSTANT_QUALITY
        self._call("enc_init_ver", interface, c.byref(config), c.c_long(0), _ENCODER_ABI)
        for name, value in options.items():
            self.set_option(name, value)

    def set_option(self, name: str, value: int) -> None:
        self._call("set_option", name.encode(), b"%d" % value)

    def encode(self, picture: Planes, quantizer: int, flags: int = 0) -> bytes:
        self._config.min_quantizer = self._config.max_quantizer = quantizer
        self._call("enc_config_set", c.byref(self._config))
        self.set_option("cq-level", quantizer)
        self._call("encode", c.byref(self._view(picture)), c.c_int64(self._frames), c.c_ulong(1), c.c_long(flags))
        self._frames += 1
        frame = self._aom.aom_codec_get_cx_data(self._context, c.byref(c.c_void_p())).contents.frame
        return c.string_at(frame.buf, frame.sz)


class Decoder(_Codec):
    def __init__(self) -> None:
        super().__init__()
        config = _DecoderConfig(threads=1, allow_lowbitdepth=1)
        self._call("dec_init_ver", self._aom.aom_codec_av1_dx(), c.byref(config), c.c_long(0), _DECODER_ABI)

    def decode(self, stream: bytes) -> Planes:
        self._call("decode", stream, c.c_size_t(len(stream)), None, failure=InputError)
        shown = self._aom.aom_codec_get_frame(self._context, c.byref(c.c_void_p()))
        if not shown:
            raise InputError("the AV1 data shows no picture")
        return _copy(shown.contents, 0), _copy(shown.contents, 1), _copy(shown.contents, 2)


def _copy(image: _Image, plane: int) -> Pixels:
    width, height = (side // 2 if plane else side for side in (image.d_w, image.d_h))
    stride = image.stride[plane]
    rows = (c.c_uint8 * (stride * (height - 1) + width)).from_address(image.planes[plane])
    return np.ndarray((height, width), np.uint8, rows, strides=(stride, 1)).copy()
