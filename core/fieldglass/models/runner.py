"""Runs a model file. This is the only module that imports the TFLite runtime."""

import ctypes
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fieldglass.arrays import Array, Scaled
from fieldglass.errors import InputError, SetupError
from fieldglass.models.file import card_in, locate

if platform.machine() == "armv7l":
    from tflite_runtime import interpreter as runtime
else:
    from ai_edge_litert import interpreter as runtime

Contract = TypeVar("Contract")


@dataclass(frozen=True)
class Compute:
    threads: int = 1
    delegate: str | None = None
    """An accelerator's library, such as libedgetpu.so.1."""

    def __post_init__(self) -> None:
        if self.threads < 1:
            raise SetupError(f"a model cannot run on {self.threads} threads; give it one or more")


class Runner:
    """Takes and returns floats whatever the model's precision. Not for two threads at once."""

    def __init__(self, content: bytes, origin: str = "the model", compute: Compute = Compute()) -> None:
        self.card, self._origin = card_in(content, origin), origin
        self._recipe = content, origin, compute
        delegates = [_load_delegate(compute.delegate)] if compute.delegate else None
        try:
            self._interpreter = runtime.Interpreter(
                model_content=content, num_threads=compute.threads, experimental_delegates=delegates
            )
            [self._input], [self._output] = (
                self._interpreter.get_input_details(),
                self._interpreter.get_output_details(),
            )
        except ValueError as error:
            raise InputError(f"{origin} is damaged ({error}); copy or convert it again") from None
        self._shape: tuple[int, ...] = ()

    def __reduce__(self) -> tuple[type["Runner"], tuple[bytes, str, Compute]]:
        """Another process makes an interpreter of its own."""
        return Runner, self._recipe

    @classmethod
    def load(cls, model: str | Path, compute: Compute = Compute()) -> "Runner":
        return cls(locate(model).read_bytes(), str(model), compute)

    @classmethod
    def of(cls, model: "str | Path | Runner", compute: Compute = Compute()) -> "Runner":
        return model if isinstance(model, Runner) else cls.load(model, compute)

    def contract(self, kind: type[Contract]) -> Contract:
        if not isinstance(self.card.contract, kind):
            raise InputError(f"{self._origin} is a model for the task `{self.card.contract.task}`; name another")
        return self.card.contract

    def __call__(self, batch: Array) -> Array:
        values, step, zero = self.unconverted(batch)
        return values if values.dtype == np.float32 else np.subtract(values, zero, dtype=np.float32) * np.float32(step)

    def unconverted(self, batch: Array) -> Scaled:
        if batch.shape != self._shape:
            self._shape = ()  # should this fail, the old tensors are gone too
            self._interpreter.resize_tensor_input(self._input["index"], batch.shape)
            self._interpreter.allocate_tensors()
            self._shape = batch.shape
        self._interpreter.set_tensor(self._input["index"], _quantized(batch, self._input))
        self._interpreter.invoke()
        step, zero = self._output["quantization"]
        return Scaled(self._interpreter.get_tensor(self._output["index"]), step or 1.0, zero)

    def operators_outside_delegate(self) -> list[str]:
        """The operators of the last call that ran on TFLite's slow built-in kernels."""
        operators = self._interpreter._get_ops_details()
        makers = {tensor: operator for operator in operators for tensor in operator["outputs"]}  # delegates come last
        slow, waiting = {}, [self._output["index"]]
        while waiting:
            if operator := makers.pop(waiting.pop(), None):
                waiting += list(operator["inputs"])
                slow[operator["index"]] = operator["op_name"]
        return [name for name in slow.values() if name != "DELEGATE"]


def _load_delegate(library: str) -> Any:
    try:
        _ = ctypes.CDLL(library).tflite_plugin_create_delegate  # LiteRT's loader prints a traceback if this fails
        return runtime.load_delegate(library)
    except (OSError, AttributeError, ValueError) as error:
        raise SetupError(f"the delegate {library} does not load ({error}); check its path") from None


def _quantized(values: Array, tensor: dict[str, Any]) -> Array:
    step, zero = tensor["quantization"]
    if not step:
        return values.astype(np.float32, copy=False)
    return np.asarray(np.rint(values / np.float32(step) + np.float32(zero)).clip(-128, 127), np.int8)
