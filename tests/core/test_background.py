import multiprocessing
import os
import signal
import time
from functools import partial

import pytest

from fieldglass.background import in_background
from fieldglass.errors import OutageError


def test_the_job_runs_in_another_process():
    with in_background(os.getpid) as result:
        assert 0 < result() != os.getpid()


def test_a_job_that_fails_raises_its_own_error():
    with in_background(partial(int, "x")) as result, pytest.raises(ValueError, match="'x'"):
        result()


def test_a_job_that_is_killed_is_reported():
    with (
        in_background(partial(signal.raise_signal, signal.SIGKILL)) as result,
        pytest.raises(OutageError, match="memory"),
    ):
        result()


def test_a_job_that_is_no_longer_wanted_is_ended():
    with pytest.raises(KeyboardInterrupt), in_background(partial(time.sleep, 1000)):
        raise KeyboardInterrupt
    assert multiprocessing.active_children() == []
