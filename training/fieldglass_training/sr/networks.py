"""Super-resolution networks, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from fieldglass.errors import InputError
from fieldglass.models.card import UpscalerContract
from fieldglass.upscaling.styles import Style

Tensor = Any


@dataclass(frozen=True)
class Network:
    name: str
    style: Style
    body: Callable[[Tensor, int], Tensor]

    def build(self, scale: int) -> keras.Model:
        picture = keras.Input((None, None, 1 if self.style == "detail" else 3))
        return keras.Model(picture, self.body(picture, scale))

    def contract(self, model: keras.Model, scale: int) -> UpscalerContract:
        # Counting every layer at the input's resolution overstates the reach, which is safe.
        reach = sum(layer.kernel_size[0] // 2 for layer in model.layers if isinstance(layer, layers.Conv2D))
        return UpscalerContract(style=self.style, scale=scale, reach=reach)


def _conv(x: Tensor, filters: int, size: int = 3, activation: str | None = "relu", **options: Any) -> Tensor:
    return layers.Conv2D(filters, size, padding="same", activation=activation, **options)(x)


def _fast(picture: Tensor, scale: int) -> Tensor:
    """Plain 3x3 layers on brightness alone, the shape that XNNPACK runs fastest."""
    width = 32
    x = _conv(picture, width)
    for _ in range(7):
        layer = layers.Conv2D(width, 3, padding="same", activation="relu")
        x = layer(x)
        # Starting near the identity trains as a residual network does, at no cost in the shipped graph.
        kernel = layer.kernel.numpy() / 3
        kernel[1, 1] += np.eye(width)
        layer.kernel.assign(kernel)
    return ops.depth_to_space(_conv(x, scale**2, activation=None, kernel_initializer="zeros"), scale)


def _srcnn(picture: Tensor, _scale: int, middle: int) -> Tensor:
    return _conv(_conv(_conv(picture, 64, 9), 32, middle), 3, 5, activation=None)


def espcn(picture: Tensor, scale: int, filters: Sequence[int] = (128, 128, 64, 32)) -> Tensor:
    x = _conv(picture, filters[0], 5)
    for count in filters[1:]:
        x = _conv(x, count)
    return ops.depth_to_space(_conv(x, 3 * scale**2, activation=None), scale)


def srresnet(picture: Tensor, scale: int, blocks: int = 5) -> Tensor:
    """With ReLU where the original has PReLU, which XNNPACK does not take as int8."""
    x = first = _conv(picture, 64, 9)
    for _ in range(blocks):
        x = layers.Add()([x, _conv(_conv(x, 64), 64, activation=None, kernel_initializer="zeros")])
    x = _conv(layers.Add()([first, _conv(x, 64, activation=None)]), 256)
    return ops.depth_to_space(_conv(x, 3 * scale**2, activation=None), scale)


def hybrid(picture: Tensor, scale: int, filters: Sequence[int] = (128, 128, 64, 32), blocks: int = 5) -> Tensor:
    return layers.Average()([espcn(picture, scale, filters), srresnet(picture, scale, blocks)])


NETWORKS = (
    Network("fast", "detail", _fast),
    Network("srcnn-915", "refine", partial(_srcnn, middle=1)),
    Network("srcnn-935", "refine", partial(_srcnn, middle=3)),
    Network("srcnn-955", "refine", partial(_srcnn, middle=5)),
    Network("espcn", "direct", espcn),
    Network("srresnet", "direct", srresnet),
    Network("hybrid", "direct", hybrid),
)


def network_named(name: str) -> Network:
    by_name = {network.name: network for network in NETWORKS}
    if name.lower() not in by_name:
        raise InputError(f"there is no network {name}; choose one of {', '.join(by_name)}")
    return by_name[name.lower()]
