"""Each network, as a function from standardized pixels to its feature maps at strides 2, 4, 8, 16 and 32."""

import itertools
from collections.abc import Callable, Iterator

from keras import layers

from fieldglass.errors import InputError
from fieldglass_training.backbones.inception import inception
from fieldglass_training.backbones.weights import Tensor, Weights


def _mobilenet(x: Tensor, weights: Weights) -> Iterator[Tensor]:
    """Ends before the last, widest convolution, which holds a fifth of the weights and serves only ImageNet."""
    x = weights.convolve(x, "conv_stem", "bn1", "relu6", strides=2)
    x = weights.convolve(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", "relu6")
    x = weights.convolve(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", None)
    for stage, strides in enumerate((2, 2, 2, 1, 2, 1), 1):
        if strides == 2:
            yield x
        for index, block in _blocks(weights, f"blocks.{stage}", "conv_pw"):
            y = weights.convolve(x, f"{block}.conv_pw", f"{block}.bn1", "relu6")
            y = weights.convolve(y, f"{block}.conv_dw", f"{block}.bn2", "relu6", 1 if index else strides)
            y = weights.convolve(y, f"{block}.conv_pwl", f"{block}.bn3", None)
            x = x + y if index else y
    yield x


def _resnet(x: Tensor, weights: Weights) -> Iterator[Tensor]:
    yield (x := weights.convolve(x, "conv1", "bn1", "relu", strides=2))
    x = layers.MaxPooling2D(3, 2, "same")(x)
    depth = 3 if "layer1.0.conv3" in weights else 2
    for stage in range(1, 5):
        for index, block in _blocks(weights, f"layer{stage}", "conv1"):
            y, strides = x, 2 if stage > 1 and not index else 1
            for step in range(1, depth + 1):
                activation, step_strides = "relu" if step < depth else None, strides if step == depth - 1 else 1
                y = weights.convolve(y, f"{block}.conv{step}", f"{block}.bn{step}", activation, step_strides)
            if f"{block}.downsample.0" in weights:
                x = weights.convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", None, strides)
            x = layers.ReLU()(x + y)
        yield x


def _vgg(x: Tensor, weights: Weights) -> Iterator[Tensor]:
    for stage in ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)):
        for index in stage:
            x = weights.convolve(x, f"features.{index}", None, "relu")
        yield (x := layers.MaxPooling2D()(x))


def _blocks(weights: Weights, stage: str, first_layer: str) -> Iterator[tuple[int, str]]:
    names = (f"{stage}.{index}" for index in itertools.count())
    return enumerate(itertools.takewhile(lambda block: f"{block}.{first_layer}" in weights, names))


_NETWORKS: dict[str, tuple[str, Callable[[Tensor, Weights], Iterator[Tensor]]]] = {
    "mobilenet-v2": ("timm/mobilenetv2_100.ra_in1k", _mobilenet),
    "efficientnet-lite0": ("timm/efficientnet_lite0.ra_in1k", _mobilenet),
    "resnet-34": ("timm/resnet34.a1_in1k", _resnet),
    "resnet-50": ("timm/resnet50.a1_in1k", _resnet),
    "inception-v3": ("timm/inception_v3.tv_in1k", inception),
    "vgg-16": ("timm/vgg16.tv_in1k", _vgg),
}


def feature_maps(backbone: str, pixels: Tensor) -> dict[int, Tensor]:
    """By stride. A model holds only the layers that lead to the maps it uses."""
    if backbone not in _NETWORKS:
        raise InputError(f"there is no backbone {backbone}; choose one of {', '.join(_NETWORKS)}")
    hub_name, network = _NETWORKS[backbone]
    return dict(zip((2, 4, 8, 16, 32), network(pixels, Weights.download(hub_name)), strict=True))
