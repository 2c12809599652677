"""libtiff's errors, which Pillow lets it print while it decodes on past the damage."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from PIL import _imaging

from screennet.documents.blame import damaged

_local = threading.local()


def _on_error(routine: bytes | None, _template: bytes, _arguments: int) -> None:
    # The other errors either make Pillow raise or are about tags.
    _local.is_damaged = getattr(_local, "is_damaged", False) or b"Decode" in (routine or b"")


_HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)(_on_error)


@cache
def _listen() -> None:
    """This changes Pillow for the whole process, so only a process that reads images does it."""
    with suppress(AttributeError):  # Pillow's Windows build does not export it
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(_HANDLER)


@contextmanager
def checked() -> Iterator[None]:
    _listen()
    _local.is_damaged = False
    yield
    if _local.is_damaged:
        raise damaged("damaged: part of its image data cannot be decoded")
