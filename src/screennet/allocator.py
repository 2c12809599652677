"""Keeping freed memory for the next page."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8
KEPT_BYTES = 2**29


def reuse_freed_memory() -> None:
    """Tell glibc so. It returns each large image to the kernel, which must then clear new pages.

    This lasts for the process, so only ScreenNet's own commands do it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for option, value in ((_TRIM_THRESHOLD, KEPT_BYTES), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            mallopt(option, value)
