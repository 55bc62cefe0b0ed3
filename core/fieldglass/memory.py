"""Keeps a service small on a board with little memory."""

import ctypes
import platform

_MMAP_THRESHOLD, _ARENA_MAX = -3, -8  # from glibc's malloc.h


def return_freed_memory(from_bytes: int = 128 * 1024) -> None:
    """By default glibc learns to keep picture-sized blocks for reuse, in a pool for each thread."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, from_bytes)
        mallopt(_ARENA_MAX, 1)
