"""Type 1 fonts. They are PostScript programs, from which the unwanted definitions are deleted."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from fontTools.encodings.StandardEncoding import StandardEncoding
from fontTools.misc import eexec
from fontTools.misc.psCharStrings import T1CharString, T1OutlineExtractor
from fontTools.pens.recordingPen import RecordingPen
from pymupdf import mupdf

from screennet.documents.pdf.structure.programs.wanted import Program, Wanted, new_names

_PRIVATE_KEY, _GLYPH_KEY = 55665, 4330
_START = re.compile(rb"currentfile\s+eexec(\r\n|\s)")
_CODE = re.compile(rb"dup\s+(\d+)\s*/(\S+)\s+put\s*")
_DEFINITION = re.compile(rb"(?:dup\s+(\d+)|/([^\s/]+))\s+(\d+)\s+(RD|-\|) ")
_END_OF_DEFINITION = re.compile(rb"\s*(noaccess\s+)?\S+\s*")
_END = b"closefile"
_TRAILER = b"\n" + (b"0" * 64 + b"\n") * 8 + b"cleartomark\n"
_RETURN = b"\x0b"
_STANDARD_ROUTINES = 5
# These sum up the source's glyphs, and so would tell of the hidden ones.
_BOX = re.compile(rb"(/FontBBox\s*[{\[])[-+.\d\s]*")
_GLYPH_COUNT, _ROUTINE_COUNT = re.compile(rb"(/CharStrings\s+)\d+"), re.compile(rb"(/Subrs\s+)\d+")

_Definition = tuple[int | str, re.Match[bytes], bytes, int]


def cut(data: bytes, wanted: Wanted) -> Program:
    if not (start := _START.search(data)) or data.startswith(b"\x80"):
        raise ValueError("not a Type 1 font")
    clear, secret = _BOX.sub(rb"\g<1>0 0 0 0", data[: start.end()]), data[start.end() :]
    listed = {int(code): name.decode("latin-1") for code, name in _CODE.findall(clear)}
    order = _glyph_names(data)
    encoding, renamed = {}, {}
    if wanted.renumbered is None:
        names = wanted.names_among(order, listed or dict(enumerate(StandardEncoding)))
        built_in = {code: listed[code] for code, _, _ in wanted.codes if listed.get(code) in names}
    elif wanted.is_composite:
        raise ValueError("a composite font has a Type 1 program")
    else:
        old_names = {new: (old, order[glyph]) for new, (old, glyph) in wanted.renumbered.items()}
        renamed = new_names(old_names)
        names = {".notdef", *renamed}
        built_in = encoding = {code: renamed[name] for code, (_, name) in old_names.items()}
    if digits := re.match(rb"[\da-fA-F\s]{8,}", secret):
        secret = eexec.deHexString(digits[0].rstrip().rstrip(b"0\r\n") + b"00")
    private = _cut_private(eexec.decrypt(secret, _PRIVATE_KEY)[0], names, renamed)
    lines = "".join(f"dup {code} /{built_in[code]} put\n" for code in sorted(built_in))
    due = [lines.encode("latin-1")]
    clear = _CODE.sub(lambda _: due.pop() if due else b"", clear)
    parts = [clear, eexec.encrypt(private, _PRIVATE_KEY)[0], _TRAILER]
    names = {renamed.get(name, name) for name in names}
    if set(_glyph_names(b"".join(parts))) != names:
        raise ValueError("the font is laid out in an unknown way")
    return Program(b"".join(parts), list(map(len, parts)), sorted(names - {".notdef"}), encoding)


def _glyph_names(data: bytes) -> list[str]:
    font = mupdf.fz_new_font_from_buffer(None, mupdf.fz_new_buffer_from_copied_data(data), 0, 0)
    return [mupdf.fz_get_glyph_name2(font, n) for n in range(font.m_internal.glyph_count)]


def _cut_private(private: bytes, names: set[str], renamed: dict[str, str]) -> bytes:
    """The glyphs that the named ones are made of are added to them. All are sorted by name."""
    found = re.search(rb"/lenIV\s+(\d+)", private)
    padding = int(found[1]) if found else 4
    definitions = list(_definitions(private))
    codes = {key: code for key, _, code, _ in definitions}
    routines, due = _Routines(codes, padding), list(names)
    while due:
        if (name := due.pop()) in codes:
            pen = RecordingPen()
            T1OutlineExtractor(pen, routines).execute(routines.program_of(name))
            parts = {terms[0] for step, terms in pen.value if step == "addComponent"} - names
            names |= parts
            due += parts
    glyphs = {
        renamed.get(key, key): private[head.end(2) : end]
        for key, head, _, end in reversed(definitions)  # viewers take the first of a name
        if isinstance(key, str) and key in names
    }
    listed = b"".join(b"/" + name.encode("latin-1") + glyphs[name] for name in sorted(glyphs))
    called = _called(private, definitions, routines.called, padding)
    due_lists, kept, place = {True: listed, False: b"".join(called)}, list[bytes](), 0
    for key, head, _, end in definitions:
        between = _GLYPH_COUNT.sub(rb"\g<1>%d" % len(glyphs), private[place : head.start()])
        between = _ROUTINE_COUNT.sub(rb"\g<1>%d" % len(called), between)
        kept += between, due_lists.pop(isinstance(key, str), b"")
        place = end
    return b"".join([*kept, private[place : private.index(_END, place)], _END, b"\n"])


def _called(
    private: bytes, definitions: Sequence[_Definition], called: set[int], padding: int
) -> list[bytes]:
    """Return each routine up to the last that is called. The others are blank, used once or not."""
    own = {x[0]: x for x in reversed(definitions) if isinstance(x[0], int)}
    if not own:
        return []
    kept = {
        n: private[own[n][1].start() : own[n][3]]
        for n in own
        if n in called or n < _STANDARD_ROUTINES
    }
    _, head, code, end = own[min(own)]
    blank = eexec.encrypt(bytes(padding) + _RETURN, _GLYPH_KEY)[0]
    blank = b"%d %s %s%s" % (len(blank), head[4], blank, private[head.end() + len(code) : end])
    return [kept.get(n) or b"dup %d %s" % (n, blank) for n in range(1 + max(kept, default=0))]


def _definitions(private: bytes) -> Iterator[_Definition]:
    """Yield each routine's number or glyph's name, its head, its code, and where it ends."""
    place = 0
    while head := _DEFINITION.search(private, place):
        end = head.end() + int(head[3])
        tail = _END_OF_DEFINITION.match(private, end)
        place = tail.end() if tail else end
        key = int(head[1]) if head[1] else head[2].decode("latin-1")
        yield key, head, private[head.end() : end], place


class _Routines:
    """Notes which routines are called. They can hold a glyph's whole outline."""

    def __init__(self, codes: dict[int | str, bytes], padding: int) -> None:
        self._codes, self._padding = codes, padding
        self.called: set[int] = set()

    def __getitem__(self, number: int) -> Any:
        self.called.add(number)
        return self.program_of(number)

    def program_of(self, key: int | str) -> Any:
        return T1CharString(eexec.decrypt(self._codes[key], _GLYPH_KEY)[0][self._padding :])
