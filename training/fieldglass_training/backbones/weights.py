"""Keras layers that start from a timm model's weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from keras import layers
from safetensors.numpy import load_file

from fieldglass.arrays import Array
from fieldglass.errors import OutageError
from fieldglass.pictures.levels import LEVEL_DEVIATION, MEAN_LEVEL

Tensor = Any

_MARK = "pretrained"


def is_pretrained(variable: keras.Variable) -> bool:
    return _MARK in variable.path


@dataclass(frozen=True)
class Weights:
    """Batch normalization is folded into the convolutions, which makes fine-tuning on a CPU far faster."""

    arrays: dict[str, Array]
    stem: str
    mean: Array
    deviation: Array

    @classmethod
    def download(cls, hub_name: str) -> "Weights":
        try:
            config, arrays = (hf_hub_download(hub_name, name) for name in ("config.json", "model.safetensors"))
        except (EntryNotFoundError, HfHubHTTPError) as error:
            raise OutageError(f"cannot fetch {hub_name} from the Hugging Face hub; check the network") from error
        expects = json.loads(Path(config).read_text())["pretrained_cfg"]
        return cls(load_file(arrays), expects["first_conv"], *(255 * np.array(expects[key]) for key in ("mean", "std")))

    def __contains__(self, layer: str) -> bool:
        return f"{layer}.weight" in self.arrays

    def convolve(
        self,
        x: Tensor,
        layer: str,
        norm: str | None,
        activation: str | None,
        strides: int = 1,
        padding: str = "same",
        epsilon: float = 1e-5,
    ) -> Tensor:
        kernel, bias = self._folded(layer, norm, epsilon)
        options = {
            "kernel_size": kernel.shape[:2],
            "strides": strides,
            "padding": padding,
            "activation": activation,
            "name": f"{_MARK}_{keras.backend.get_uid(_MARK)}",
        }
        if kernel.shape[2] == 1:
            made, kernel = layers.DepthwiseConv2D(depthwise_initializer="zeros", **options), kernel.swapaxes(2, 3)
        else:
            made = layers.Conv2D(kernel.shape[3], kernel_initializer="zeros", **options)
        x = made(x)
        made.set_weights([kernel, bias])
        return x

    def _folded(self, layer: str, norm: str | None, epsilon: float) -> tuple[Array, Array]:
        kernel = self.arrays[f"{layer}.weight"].transpose(2, 3, 1, 0)
        if norm:
            gain, shift, mean, variance = (
                self.arrays[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
            )
            gain = gain / np.sqrt(variance + epsilon)
            kernel, bias = kernel * gain, shift - mean * gain
        else:
            bias = self.arrays[f"{layer}.bias"]
        if layer == self.stem:  # so that every network takes the same standardized pixels
            bias = bias + np.einsum("yxio,i->o", kernel, (MEAN_LEVEL - self.mean) / self.deviation)
            kernel = kernel * (LEVEL_DEVIATION / self.deviation)[:, None]
        return kernel, bias
