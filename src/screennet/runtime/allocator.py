"""Keeping freed memory for the next page."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
# A colour A4 page at 300 dpi fits in such a block. Larger ones would fragment the heap.
LARGEST_BLOCK, KEPT_BYTES = 40 * 2**20, 2**28


def reuse_freed_memory() -> None:
    """Tell glibc so. It returns each large image to the kernel, which must then clear new pages.

    This lasts for the process, so only ScreenNet's own commands do it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(_MMAP_THRESHOLD, LARGEST_BLOCK)
        mallopt(_ARENA_MAX, 1)
