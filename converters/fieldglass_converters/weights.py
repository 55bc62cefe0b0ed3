"""Reads convolution weights back out of a model file, so that training can start from a shipped model."""

from typing import Any

import keras
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.models.file import locate

_TYPES = {schema.TensorType.INT8: np.int8, schema.TensorType.INT32: np.int32, schema.TensorType.FLOAT32: np.float32}


def load_convolutions(model: keras.Model, source: str) -> None:
    """`model` must be a plain chain, so that its convolutions come in the file's order."""
    file = schema.ModelT.InitFromPackedBuf(locate(source).read_bytes(), 0)
    graph = file.subgraphs[0]
    weights = []
    for operator in graph.operators:
        if file.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.CONV_2D:
            kernel, bias = (_values(file, graph.tensors[index], source) for index in operator.inputs[1:])
            weights += [kernel.transpose(1, 2, 3, 0), bias]
    if [array.shape for array in weights] != [variable.shape for variable in model.weights]:
        raise InputError(f"{source} is not of this network and scale; change --network, --scale or --start-from")
    model.set_weights(weights)


def _values(file: Any, tensor: Any, source: str) -> Array:
    data = file.buffers[tensor.buffer].data
    if data is None or tensor.type not in _TYPES:
        raise InputError(f"cannot read the weights of {source}; start from an int8 or float32 file")
    values = np.frombuffer(bytes(data), _TYPES[tensor.type]).reshape(tensor.shape).astype(np.float32)
    steps = tensor.quantization.scale if tensor.quantization else None
    return values if steps is None else np.asarray((values.T * steps).T)  # symmetric, a step for each output channel
