"""Keeps a node small on a board with 512 MB."""

import ctypes
import platform

_MMAP_THRESHOLD, _ARENA_MAX = -3, -8  # from glibc's malloc.h


def return_freed_memory() -> None:
    """By default glibc learns to keep picture-sized blocks for reuse, in a pool for each thread."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 128 * 1024)
        mallopt(_ARENA_MAX, 1)
