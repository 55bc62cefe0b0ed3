"""Inception v3 (Szegedy et al., 2016), whose branches are named as in timm."""

from collections.abc import Iterator

from keras import layers

from fieldglass_training.backbones.weights import Tensor, Weights


def inception(x: Tensor, weights: Weights) -> Iterator[Tensor]:
    def unit(x: Tensor, name: str, strides: int = 1, padding: str = "same") -> Tensor:
        return weights.convolve(x, f"{name}.conv", f"{name}.bn", "relu", strides, padding, epsilon=1e-3)

    def chain(x: Tensor, branch: str, length: int, shrinks: bool = False) -> Tensor:
        for step in range(1, length + 1):
            x = unit(x, f"{branch}_{step}", 2, "valid") if shrinks and step == length else unit(x, f"{branch}_{step}")
        return x

    def fork(x: Tensor, name: str) -> list[Tensor]:
        return [unit(x, f"{name}a"), unit(x, f"{name}b")]

    def mixed(x: Tensor, block: str, *branches: Tensor) -> Tensor:
        pooled = unit(layers.AveragePooling2D(3, 1, "same")(x), f"{block}.branch_pool")
        return layers.Concatenate()([unit(x, f"{block}.branch1x1"), *branches, pooled])

    def shrunk(x: Tensor) -> Tensor:
        return layers.MaxPooling2D(3, 2)(x)

    yield (x := unit(unit(unit(x, "Conv2d_1a_3x3", 2, "valid"), "Conv2d_2a_3x3", 1, "valid"), "Conv2d_2b_3x3"))
    yield (x := unit(unit(shrunk(x), "Conv2d_3b_1x1"), "Conv2d_4a_3x3", 1, "valid"))
    x = shrunk(x)
    for block in ("Mixed_5b", "Mixed_5c", "Mixed_5d"):
        x = mixed(x, block, chain(x, f"{block}.branch5x5", 2), chain(x, f"{block}.branch3x3dbl", 3))
    yield x
    branches = unit(x, "Mixed_6a.branch3x3", 2, "valid"), chain(x, "Mixed_6a.branch3x3dbl", 3, shrinks=True)
    x = layers.Concatenate()([*branches, shrunk(x)])
    for block in ("Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"):
        x = mixed(x, block, chain(x, f"{block}.branch7x7", 3), chain(x, f"{block}.branch7x7dbl", 5))
    yield x
    branches = chain(x, "Mixed_7a.branch3x3", 2, shrinks=True), chain(x, "Mixed_7a.branch7x7x3", 4, shrinks=True)
    x = layers.Concatenate()([*branches, shrunk(x)])
    for block in ("Mixed_7b", "Mixed_7c"):
        short = fork(chain(x, f"{block}.branch3x3", 1), f"{block}.branch3x3_2")
        x = mixed(x, block, *short, *fork(chain(x, f"{block}.branch3x3dbl", 2), f"{block}.branch3x3dbl_3"))
    yield x
