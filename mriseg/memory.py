"""How the command and its workers get their memory. A program that only imports mriseg is left as it is."""

import ctypes
import os
import platform

# glibc's mallopt: M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX. All arrays then come from one heap, which stays.
_SETTINGS = {-1: 1 << 30, -4: 0, -8: 1}


def reuse_freed_memory() -> None:
    """By default each large array is fresh from the kernel, and each thread keeps a heap, which costs time and room."""
    # A virtual machine hands its free huge pages back to its host, and is several times slower to get them again.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
