"""Arrays stored one after another, each in NumPy's own format."""

import io
import math
import mmap
import threading
from collections.abc import Iterable, Iterator

import numpy as np

from screennet.imaging.arrays import Pixels

# NumPy reads a header with `ast`, which in Python 3.11 can fail when two threads use it at once.
_PARSING = threading.Lock()


def to_bytes(arrays: Iterable[Pixels]) -> bytes:
    buffer = io.BytesIO()
    for array in arrays:
        np.save(buffer, array)
    return buffer.getvalue()


def views(content: bytes | mmap.mmap, count: int) -> Iterator[Pixels]:
    """Yield the first `count` arrays, without copying them. Damage raises `ValueError`."""
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    for _ in range(count):
        np.lib.format.read_magic(file)
        with _PARSING:
            shape, is_fortran, kind = np.lib.format.read_array_header_1_0(file)
        array = np.frombuffer(content, kind, math.prod(shape), file.tell())
        yield array.reshape(shape, order="F" if is_fortran else "C")
        file.seek(array.nbytes, io.SEEK_CUR)
