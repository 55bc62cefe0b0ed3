"""Runs one job on another core."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from fieldglass.errors import OutageError

Result = TypeVar("Result")


@contextmanager
def in_background(job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Gives a call that waits for the result.

    A pool would wait for ever for a worker that was killed, and an executor's worker for a parent that was.
    """
    context = multiprocessing.get_context("spawn")  # a fork would copy the locks that TensorFlow's threads hold
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(theirs, job), daemon=True)

    def result() -> Result:
        try:
            answer: Result | Exception = ours.recv()
        except EOFError:
            raise OutageError("a second process ended before its work did; it may have run out of memory") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    with theirs:
        worker.start()
    try:
        yield result
    finally:
        worker.kill()
        worker.join()
        ours.close()


def _work(pipe: Connection, job: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    try:
        answer = job()
    except Exception as error:
        answer = error
    with suppress(BrokenPipeError):
        pipe.send(answer)
