"""Keeping freed memory for the next page."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
# A colour A4 page at 300 dpi fits in such a block. Larger ones would fragment the heap.
LARGEST_BLOCK, KEPT_BYTES = 40 * 2**20, 2**28
# At Python's own 700 new objects, looking for cycles takes a seventh of a short command's time.
OBJECTS_PER_COLLECTION = 20_000


def reuse_freed_memory() -> None:
    """Tell glibc so. It returns each large image to the kernel, which must then clear new pages.

    Python is told to look for garbage less often. Both last for the process, so only ScreenNet's
    own commands do this.
    """
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(_MMAP_THRESHOLD, LARGEST_BLOCK)
        mallopt(_ARENA_MAX, 1)
