"""Cutting a font's map of codes down to those that are shown."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator

_BLOCK = re.compile(rb"(?:\d+\s+)?begin(bf|cid)(char|range)(.*?)end\1\2", re.DOTALL)
_TOKEN = re.compile(rb"\[[^\]]*\]|<[^>]*>|/[^\s/<\[]+|\d+")
_COMMENT = re.compile(rb"\([^()]*\)|(%[^\r\n]*)")
_MOST_IN_A_BLOCK = 100


def cut_cmap(cmap: bytes, codes: Collection[bytes]) -> bytes:
    """Codes are matched by their value, as some producers write one byte as two."""
    wanted = sorted({int.from_bytes(code) for code in codes})

    def cut(block: re.Match[bytes]) -> bytes:
        tokens, width = _TOKEN.findall(block[3]), 2 if block[2] == b"char" else 3
        rows = zip(*[iter(tokens)] * width, strict=False)
        lines = [line for row in rows for line in _lines(row[0], row[-2], row[-1], wanted)]
        groups = (lines[n : n + _MOST_IN_A_BLOCK] for n in range(0, len(lines), _MOST_IN_A_BLOCK))
        form = b"%d begin%schar\n%send%schar\n"
        return b"".join(form % (len(x), block[1], b"".join(x), block[1]) for x in groups)

    bare = _COMMENT.sub(lambda found: b"" if found[1] else found[0], cmap)
    return _BLOCK.sub(cut, bare)


def _lines(first: bytes, last: bytes, meaning: bytes, wanted: list[int]) -> Iterator[bytes]:
    digits = _digits(first)
    start, end = int(digits or b"0", 16), int(_digits(last) or b"0", 16)
    listed = _TOKEN.findall(meaning[1:]) if meaning.startswith(b"[") else None
    for code in wanted[bisect_left(wanted, start) : bisect_right(wanted, end)]:
        if own := _nth(meaning, code - start) if listed is None else listed[code - start :][:1]:
            yield b"<%0*X> %s\n" % (len(digits), code, own[0])


def _nth(meaning: bytes, step: int) -> list[bytes]:
    if not step or meaning.startswith(b"/"):
        return [meaning]
    if meaning.isdigit():
        return [b"%d" % (int(meaning) + step)]
    digits = _digits(meaning)
    return [b"<%0*X>" % (len(digits), int(digits or b"0", 16) + step)]


def _digits(token: bytes) -> bytes:
    return re.sub(rb"[^\da-fA-F]", b"", token)
