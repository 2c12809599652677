"""PDF objects as plain Python values, which are many times quicker to walk than a parser's own.

A name is a `str`, without its slash and still escaped. A string is `bytes`.
"""

import re
from dataclasses import dataclass
from typing import Any

import pikepdf.codec  # noqa: F401  # registers "pdfdoc", the encoding of most strings

Value = Any
Entries = dict[str, Value]


@dataclass(frozen=True, slots=True)
class Reference:
    """To an object of the source. It cannot be written, so none can slip into a copy."""

    number: int


@dataclass(eq=False, slots=True)
class Indirect:
    """An object of a copy. It is numbered and written only if the copy refers to it."""

    value: Value
    data: bytes | None = None
    """If it is a stream that all copies share."""


_TOKEN = re.compile(
    rb"/([^\s/\[\]<>()]*)|(\d+)\s+\d+\s+R|([-+.\d]+)"
    rb"|(<<|>>|\[|\]|true|false|null)|<([^>]*)>|\(((?:[^\\)]|\\.)*)\)",
    re.DOTALL,
)
_NAME, _REFERENCE, _NUMBER, _WORD, _HEX = range(1, 6)
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|.)", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f"}
_CONSTANTS = {b"true": True, b"false": False, b"null": None}
_DELIMITED = frozenset("/[<(")


def parse(text: bytes) -> Value:
    """Read one object as MuPDF or qpdf prints it. They escape every bracket in a string."""
    items: list[Value] = []
    outer: list[list[Value]] = []
    for match in _TOKEN.finditer(text):
        kind = match.lastindex or 0
        token = match[kind]
        if kind == _NAME:
            items.append(token.decode("latin-1"))
        elif kind == _REFERENCE:
            items.append(Reference(int(token)))
        elif kind == _NUMBER:
            items.append(float(token) if b"." in token else int(token))
        elif kind == _HEX:
            items.append(bytes.fromhex(token.decode()))
        elif kind != _WORD:
            items.append(_ESCAPE.sub(_unescaped, token))
        elif token in (b"<<", b"["):
            outer.append(items)
            items = []
        elif token in (b">>", b"]"):
            done = items if token == b"]" else dict(zip(items[::2], items[1::2], strict=False))
            items = outer.pop()
            items.append(done)
        else:
            items.append(_CONSTANTS[token])
    return items[0] if items else None


def _unescaped(match: re.Match[bytes]) -> bytes:
    if match[1][0] in b"01234567":
        return bytes([int(match[1], 8) % 256])
    return _CONTROLS.get(match[1], match[1])


class Numbering:
    """Writes values, and numbers the objects that they refer to in the order that it meets them."""

    def __init__(self) -> None:
        self.objects: list[Indirect] = []
        self._references: dict[Indirect, str] = {}

    def written(self, value: Value) -> str:
        kind = type(value)
        if kind is str:
            return f"/{value}"
        if kind is Indirect:
            if value not in self._references:
                self.objects.append(value)
                self._references[value] = f"{len(self.objects)} 0 R"
            return self._references[value]
        if kind is dict:
            entries = ((key, self.written(x)) for key, x in value.items() if x is not None)
            pairs = (f"/{key}{x}" if x[0] in _DELIMITED else f"/{key} {x}" for key, x in entries)
            return f"<<{''.join(pairs)}>>"
        if kind is list:
            return f"[{' '.join(map(self.written, value))}]"
        if kind is float:
            return f"{value:.12f}".rstrip("0").rstrip(".") if "e" in repr(value) else repr(value)
        if kind is bytes:
            if value.isascii() and (text := value.decode()).isprintable():
                return "({})".format(re.sub(r"[\\()]", r"\\\g<0>", text))
            return f"<{value.hex()}>"
        if kind in (int, bool):
            return str(value).lower()
        if value is None:
            return "null"
        raise TypeError(f"{value!r} has no place in a copy")


def string_of(text: str) -> bytes:
    if text.isascii():
        return text.encode()
    return b"\xfe\xff" + text.encode("utf-16-be", "replace")


def text_of(value: Value) -> str:
    """Return the wording of a string or a name, and nothing for any other value."""
    if isinstance(value, str):
        escaped = value.encode("latin-1")
        plain = re.sub(rb"#([\da-fA-F]{2})", lambda x: bytes.fromhex(x[1].decode()), escaped)
        return plain.decode(errors="replace")
    if not isinstance(value, bytes):
        return ""
    if value.startswith((b"\xfe\xff", b"\xff\xfe")):
        return value.decode("utf-16", "replace")
    return value.decode("utf-8-sig" if value.startswith(b"\xef\xbb\xbf") else "pdfdoc", "replace")
