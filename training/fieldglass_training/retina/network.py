"""The two-stream network of Huong et al. (2026), with five grades and a choice of fusion."""

from dataclasses import dataclass
from typing import Literal

import keras
from keras import layers, ops

from fieldglass.retina.fundus import window_size
from fieldglass_training.backbones.networks import feature_maps
from fieldglass_training.backbones.weights import Tensor

Streams = Literal["both", "colour", "detail"]
Fusion = Literal["gated", "joined"]

_CHANNELS = {"both": (0, 3), "colour": (0,), "detail": (3,)}
_FEATURES = 256


@dataclass(frozen=True)
class Design:
    backbone: str = "mobilenet-v2"
    streams: Streams = "both"
    fusion: Fusion = "gated"
    stride: int = 32

    def build(self, width: int, classes: int) -> keras.Model:
        views = keras.Input((*window_size(width)[::-1], 6))
        pooled = [self._pooled(views[..., first : first + 3]) for first in _CHANNELS[self.streams]]
        features = ops.concatenate(pooled, axis=-1)
        if self.fusion == "gated":
            summary = layers.Dense(64, activation="relu")(features)
            features = features * layers.Dense(features.shape[-1], activation="sigmoid")(summary)
        return keras.Model(views, layers.Dense(classes, kernel_initializer="zeros")(layers.Dropout(0.3)(features)))

    def _pooled(self, view: Tensor) -> Tensor:
        x = feature_maps(self.backbone, view)[self.stride]
        if self.fusion == "joined":
            return layers.GlobalAveragePooling2D()(x)
        # One small lesion can decide a grade, and an average would lose it.
        x = layers.Conv2D(_FEATURES, 1, activation="relu6")(x)
        strongest = layers.MaxPooling2D(x.shape[1:3])(x)
        return ops.concatenate([layers.GlobalAveragePooling2D()(maps) for maps in (x, strongest)], axis=-1)
