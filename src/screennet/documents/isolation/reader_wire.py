"""Passing values between a reader process and its parent, over a socket of their own."""

import pickle
import socket
import struct
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

_SIZE = struct.Struct("=Q")


def send(to: socket.socket, value: object) -> None:
    """Send arrays from where they lie, beside the pickle: a page is tens of megabytes."""
    arrays: list[pickle.PickleBuffer] = []
    # A page's `packer` is a closure, which plain pickle refuses.
    pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    parts = [pickled, *(array.raw() for array in arrays)]
    to.sendall(b"".join(map(_SIZE.pack, [len(parts), *map(len, parts)])))
    for part in parts:
        to.sendall(part)


def receive(source: socket.socket, keep_waiting: Callable[[], None] | None = None) -> Any:
    """Call `keep_waiting` whenever the socket times out. Raise `EOFError` if it is closed."""

    def read(size: int) -> NDArray[np.uint8]:
        content, done = np.empty(size, np.uint8), 0
        while done < size:
            try:
                count = source.recv_into(content.data[done:])
            except TimeoutError:
                if not keep_waiting:
                    raise
                keep_waiting()
                continue
            if not count:
                raise EOFError
            done += count
        return content

    [count] = _SIZE.unpack(read(_SIZE.size).data)
    sizes = [size for [size] in _SIZE.iter_unpack(read(count * _SIZE.size).data)]
    pickled, *arrays = (read(size).data for size in sizes)
    return pickle.loads(pickled, buffers=arrays)
