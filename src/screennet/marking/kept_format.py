"""How kept work is stored: as JSON, and the bytes of its arrays, compressed with Zstandard.

Reading it runs no code but the constructors of the dataclasses that are listed here. Its version
is in its seal: see `installation/kept_work.py`.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import imagecodecs
import numpy as np

_LENGTH_BYTES = 8


def to_bytes(value: object) -> bytes:
    parts, size = list[bytes](), 0

    def placed(content: bytes) -> list[int]:
        nonlocal size
        parts.append(content)
        size += len(content)
        return [size - len(content), size]

    def plain(item: object) -> object:
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, bytes):
            return {"bytes": placed(item)}
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            return {"array": [item.dtype.str, item.shape, *placed(item.tobytes())]}
        if is_dataclass(item) and (name := type(item).__name__) in _kinds():
            return {name: {x.name: getattr(item, x.name) for x in fields(item)}}
        raise TypeError(f"a {type(item).__name__} cannot be kept")

    text = json.dumps(value, default=plain).encode()
    content = b"".join([*parts, text, len(text).to_bytes(_LENGTH_BYTES)])
    return bytes(imagecodecs.zstd_encode(content, level=1))


def from_bytes(stored: bytes) -> Any:
    """Every sequence comes back as a tuple."""
    content = bytes(imagecodecs.zstd_decode(stored))
    length = int.from_bytes(content[-_LENGTH_BYTES:])

    def rebuilt(item: Any) -> Any:
        if isinstance(item, list):
            return tuple(map(rebuilt, item))
        if not isinstance(item, dict):
            return item
        [(kind, own)] = item.items()
        if kind == "bytes":
            return content[slice(*own)]
        if kind == "array":
            dtype, shape, start, end = own
            return np.frombuffer(content[start:end], dtype).reshape(shape)
        return _kinds()[kind](**{name: rebuilt(field) for name, field in own.items()})

    return rebuilt(json.loads(content[-_LENGTH_BYTES - length : -_LENGTH_BYTES]))


@cache
def _kinds() -> Mapping[str, type]:
    # Some import PyMuPDF, which is slow, and which an image file does not need.
    from screennet.documents.base import Note
    from screennet.documents.jpeg import Quality
    from screennet.documents.pdf.structure.file import CopyFile
    from screennet.documents.pdf.typeset.draft import CopyWriter
    from screennet.documents.pdf.typeset.offsets import Offsets
    from screennet.documents.pdf.typeset.pictures.encoding import JpegEncoder
    from screennet.documents.pdf.typeset.units import Followers
    from screennet.documents.reuse import Converted
    from screennet.documents.stamp import Strip
    from screennet.documents.typeset import Letters, Picture, Typeset
    from screennet.marking.text_pages import TextPage

    kinds = TextPage, Strip, Typeset, Letters, Picture, CopyWriter, Followers, Offsets
    return {x.__name__: x for x in (*kinds, JpegEncoder, Quality, CopyFile, Note, Converted)}
