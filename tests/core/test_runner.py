import pytest

from fieldglass.errors import SetupError
from fieldglass.models.runner import Compute, Runner


def test_a_mistake_in_compute_is_not_blamed_on_the_model():
    with pytest.raises(SetupError, match="tflite_plugin_create_delegate"):
        Runner.load("fast-x2", Compute(delegate="libm.so.6"))
    with pytest.raises(SetupError, match="0 threads"):
        Compute(threads=0)
