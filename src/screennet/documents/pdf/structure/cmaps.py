"""Cutting a font's map of codes down to those that are shown."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

_BLOCK = re.compile(rb"(?:\d+\s+)?begin(bf|cid)(char|range)(.*?)end\1\2", re.DOTALL)
_TOKEN = re.compile(rb"\[[^\]]*\]|<[^>]*>|/[^\s/<\[]+|\d+")
_COMMENT = re.compile(rb"\([^()]*\)|(%[^\r\n]*)")
_MOST_IN_A_BLOCK = 100
_TO_UNICODE = b"""/CIDInit/ProcSet findresource begin
12 dict begin
begincmap
/CIDSystemInfo<</Registry(Adobe)/Ordering(UCS)/Supplement 0>>def
/CMapName/Adobe-Identity-UCS def
/CMapType 2 def
1 begincodespacerange
<%s> <%s>
endcodespacerange
%sendcmap
CMapName currentdict/CMap defineresource pop
end
end
"""


class _Line(NamedTuple):
    code: int
    digits: int
    meaning: bytes


def cut_cmap(cmap: bytes, codes: Collection[bytes]) -> bytes:
    """Codes are matched by their value, as some producers write one byte as two.

    They are sorted too, since cairo lists them in the order of their first use.
    """
    wanted, bare = sorted({int.from_bytes(code) for code in codes}), _without_comments(cmap)
    due = {kind: _blocks(kind, list(_lines_in(bare, kind, wanted))) for kind in (b"bf", b"cid")}
    return _BLOCK.sub(lambda block: due.pop(block[1], b""), bare)


def meanings_in(to_unicode: bytes, codes: Sequence[int]) -> dict[int, bytes]:
    """Return what each of these sorted codes means, as that is written."""
    return {x.code: x.meaning for x in _lines_in(_without_comments(to_unicode), b"bf", codes)}


def to_unicode_of(meanings: Mapping[int, bytes], code_size: int) -> bytes:
    lines = [_Line(code, 2 * code_size, meaning) for code, meaning in meanings.items()]
    return _TO_UNICODE % (b"00" * code_size, b"FF" * code_size, _blocks(b"bf", lines))


def text_of_meaning(meaning: bytes) -> str:
    digits = _digits(meaning).decode() if meaning.startswith(b"<") else ""
    return bytes.fromhex("0" * (-len(digits) % 4) + digits).decode("utf-16-be", "replace")


def meaning_of_text(text: str) -> bytes:
    return b"<%s>" % text.encode("utf-16-be", "replace").hex().encode()


def _without_comments(cmap: bytes) -> bytes:
    return _COMMENT.sub(lambda found: b"" if found[1] else found[0], cmap)


def _blocks(kind: bytes, lines: list[_Line]) -> bytes:
    rows = [
        b"<%0*X> %s\n" % (x.digits, x.code, x.meaning) for x in sorted(lines, key=lambda x: x.code)
    ]
    groups = (rows[n : n + _MOST_IN_A_BLOCK] for n in range(0, len(rows), _MOST_IN_A_BLOCK))
    form = b"%d begin%schar\n%send%schar\n"
    return b"".join(form % (len(x), kind, b"".join(x), kind) for x in groups)


def _lines_in(cmap: bytes, kind: bytes, wanted: Sequence[int]) -> Iterator[_Line]:
    for block in _BLOCK.finditer(cmap):
        if block[1] == kind:
            tokens, width = _TOKEN.findall(block[3]), 2 if block[2] == b"char" else 3
            for row in zip(*[iter(tokens)] * width, strict=False):
                yield from _lines(row[0], row[-2], row[-1], wanted)


def _lines(first: bytes, last: bytes, meaning: bytes, wanted: Sequence[int]) -> Iterator[_Line]:
    digits = _digits(first)
    start, end = int(digits or b"0", 16), int(_digits(last) or b"0", 16)
    listed = _TOKEN.findall(meaning[1:]) if meaning.startswith(b"[") else None
    for code in wanted[bisect_left(wanted, start) : bisect_right(wanted, end)]:
        if own := _nth(meaning, code - start) if listed is None else listed[code - start :][:1]:
            yield _Line(code, len(digits), own[0])


def _nth(meaning: bytes, step: int) -> list[bytes]:
    if not step or meaning.startswith(b"/"):
        return [meaning]
    if meaning.isdigit():
        return [b"%d" % (int(meaning) + step)]
    digits = _digits(meaning)
    return [b"<%0*X>" % (len(digits), int(digits or b"0", 16) + step)]


def _digits(token: bytes) -> bytes:
    return re.sub(rb"[^\da-fA-F]", b"", token)
