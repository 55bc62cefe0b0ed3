"""From a trained Keras model to a model file, checked through the runner that the gateway uses."""

import contextlib
import io
import tempfile
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.models.card import ModelCard, Precision
from fieldglass.models.file import with_card
from fieldglass.models.runner import Runner
from fieldglass_converters.fidelity import YARDSTICKS
from fieldglass_converters.run_folder import TrainedModel

_BATCH = 32


def convert(
    trained: TrainedModel, precision: Precision | None = None, tolerance: float | None = None
) -> tuple[bytes, ModelCard]:
    """Refuses a conversion that scores more than `tolerance` worse than the Keras model."""
    yardstick = YARDSTICKS[trained.card.contract.task]
    card = trained.card.model_copy(update={"precision": precision or yardstick.precision})
    flatbuffer = _flatbuffer(trained, card.precision)

    runner, inputs = Runner(with_card(flatbuffer, card)), trained.validation_inputs
    batch = trained.model.input_shape[0] or _BATCH
    converted = np.concatenate([runner(inputs[first : first + batch]) for first in range(0, len(inputs), batch)])
    original = trained.model.predict(inputs, batch_size=batch, verbose=0)
    before, after = (yardstick.score(outputs, trained.validation_targets) for outputs in (original, converted))
    tolerance = yardstick.tolerance if tolerance is None else tolerance
    if not before - after <= tolerance:
        raise InputError(
            f"as {card.precision}, {yardstick.name} falls from {before:.4g} to {after:.4g}, "
            f"by more than {tolerance:g}; use --precision float16, or accept it with --tolerance"
        )
    scores = {f"keras_{yardstick.name}": round(before, 4), yardstick.name: round(after, 4)}
    card = card.model_copy(update={"scores": card.scores | scores})
    return with_card(flatbuffer, card, trained.attachment), card


def _flatbuffer(trained: TrainedModel, precision: Precision) -> bytes:
    def samples() -> Iterator[list[Array]]:
        return ([sample[None]] for sample in trained.calibration)

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        trained.model.export(folder, format="tf_saved_model", verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if precision != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if precision == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if precision == "int8":
            converter.representative_dataset = samples
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        # tflite-runtime 2.14, the last for 32-bit Arm, cannot load dense layers quantized by channel.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
        return bytes(converter.convert())
