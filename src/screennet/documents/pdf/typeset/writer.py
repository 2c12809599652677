"""Writing paints as a content stream. It has only the state that those paints use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from screennet.documents.pdf.painting import Matrix
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.geometry import UNMOVED, inverse, then
from screennet.documents.pdf.typeset.offsets import Offsets, Run, number
from screennet.documents.pdf.typeset.paints import (
    Clip,
    Colour,
    ObjectPaint,
    Paint,
    PathPaint,
    Resource,
    Segment,
    State,
    Tag,
)
from screennet.documents.pdf.typeset.states import USUAL_SETTINGS
from screennet.documents.pdf.typeset.text import Line, TextPaint

# In points. A box that clips no closer than this to a paint is left out.
CLIP_MARGIN = 1

Codes = Mapping[bytes, Mapping[bytes, bytes]]
"""For each font that a copy renumbers, the new code for each of the source's."""

_DEVICE_COLOURS = {"DeviceGray": b"g", "DeviceRGB": b"rg", "DeviceCMYK": b"k"}
_PREFIXES = {"Font": "F", "ExtGState": "G", "ColorSpace": "C", "Pattern": "P", "Shading": "S"}
_LINE = {"line_width": b"w", "line_cap": b"J", "line_join": b"j", "mitre_limit": b"M"}
_STYLE = {"letter_spacing": b"Tc", "word_spacing": b"Tw", "rise": b"Ts"}
_AT_FIRST: dict[str, object] = {
    **State(UNMOVED)._asdict(),
    **dict.fromkeys((*_STYLE, "mode"), 0),
    **{"font": None, "scale": 1},
}


class _Transform(NamedTuple):
    matrix: Matrix


class _Mask(NamedTuple):
    source: bytes
    matrix: Matrix


class _Text(NamedTuple):
    block: object


_Level = Tag | Clip | _Transform | _Mask | _Text
"""Something that is opened before a paint, and closed once the next paint is not in it."""


def clips_that_cut(paint: Paint) -> list[Clip]:
    if not paint.state.clips:
        return []
    near = geometry.grown(paint.box, CLIP_MARGIN)
    return [x for x in paint.state.clips if not x.is_box or geometry.shared(near, x.box) != near]


class Writer:
    """Writes one stream, in the source's own coordinates."""

    def __init__(self, to_page: Matrix, new_codes: Codes) -> None:
        self._new_codes = new_codes
        self.resources: dict[str, dict[str, bytes]] = defaultdict(dict)
        self.codes: dict[str, set[bytes]] = defaultdict(set)
        self.xobjects: dict[str, int] = {}
        self.mcids: dict[tuple[int, int], int] = {}
        self._to_page, self._from_page = to_page, inverse(to_page)
        self._names: dict[Resource | int, str] = {}
        self._now = dict(_AT_FIRST)
        self._levels: list[_Level] = []
        self._saved: list[dict[str, object]] = []
        self._code: list[bytes] = []
        self._pieces: list[bytes] = []
        self._runs: list[Run] = []
        self._line: Line | None = None
        self._line_matrix, self._pen, self._em = UNMOVED, 0.0, 0.0

    def finish(self) -> Offsets:
        self._close_down_to(0)
        return Offsets.of(b"".join([*self._pieces, _literal(self._code)]), self._runs)

    def paint(self, paint: Paint, tags: Sequence[Tag], tags_in_text: Sequence[Tag] = ()) -> None:
        levels: list[_Level] = [*tags, *self._levels_of(paint.state, clips_that_cut(paint))]
        if isinstance(paint, TextPaint):
            levels += _Text(paint.line.block), *tags_in_text
        self._enter(levels, paint.state, fills=paint.fills, strokes=paint.strokes)
        if isinstance(paint, TextPaint):
            self._text(paint)
        elif isinstance(paint, PathPaint):
            operator = (b"B" if paint.strokes else b"f") + b"*" * paint.even_odd
            self._code.append(_path(paint.segments) + (operator if paint.fills else b"S"))
        elif isinstance(paint, ObjectPaint):
            operator = b" sh" if paint.kind == "shading" else b" Do"
            self._code.append(self._name(paint.resource) + operator)

    def paint_part(
        self, part: int, state: State, tags: Sequence[Tag], clips: Sequence[Clip] = ()
    ) -> None:
        """Paint a picture or a form. A form's writer expects the state that a page starts with."""
        self._enter([*tags, *self._levels_of(state, clips)], state, fills=True, strokes=True)
        for key, operator in {**_STYLE, "mode": b"Tr"}.items():
            self._set(key, 0, b"0 " + operator)
        self._set("scale", 1, b"100 Tz")
        name = self._names.setdefault(part, f"X{len(self.xobjects)}")
        self.xobjects[name] = part
        self._code.append(f"/{name} Do".encode())

    def _name(self, resource: Resource) -> bytes:
        if resource not in self._names:
            named = self.resources[resource.kind]
            self._names[resource] = f"{_PREFIXES.get(resource.kind, 'I')}{len(named)}"
            named[self._names[resource]] = resource.source
        return b"/" + self._names[resource].encode()

    def _levels_of(self, state: State, clips: Sequence[Clip]) -> list[_Level]:
        levels: list[_Level] = [*clips]
        if state.soft_mask and geometry.determinant(state.soft_mask[1]):
            levels.append(_Mask(*state.soft_mask))
        if state.matrix != self._to_page:
            levels.append(_Transform(state.matrix))
        return levels

    def _enter(self, levels: list[_Level], state: State, *, fills: bool, strokes: bool) -> None:
        shared = 0
        for old, new in zip(self._levels, levels, strict=False):
            if old != new:
                break
            shared += 1
        self._close_down_to(shared)
        # What is set outside the new levels lasts beyond them.
        self._set_state(state, fills=fills, strokes=strokes)
        for level in levels[shared:]:
            self._open(level)

    def _open(self, level: _Level) -> None:
        self._levels.append(level)
        if isinstance(level, Tag):
            self._code.append(self._tag(level))
            return
        if isinstance(level, _Text):
            self._code.append(b"BT")
            self._line = None
            return
        self._saved.append(dict(self._now))
        if isinstance(level, Clip):
            path = _path(geometry.transformed(level.segments, self._from_page))
            self._code.append(b"q %bW%b n" % (path, b"*" * level.even_odd))
            return
        own = then(level.matrix, self._from_page)
        self._code.append(b"q %b cm" % _matrix(own))
        if isinstance(level, _Mask):
            self._change({"SMask": level.source})
            self._code.append(b"%b cm" % _matrix(inverse(own)))

    def _close_down_to(self, count: int) -> None:
        while len(self._levels) > count:
            level = self._levels.pop()
            if isinstance(level, Tag | _Text):
                self._code.append(b"EMC" if isinstance(level, Tag) else b"ET")
            else:
                self._code.append(b"Q")
                self._now = self._saved.pop()

    def _tag(self, tag: Tag) -> bytes:
        entries = tag.entries
        if tag.mcid is not None:
            entries += b"/MCID %d" % self.mcids.setdefault(tag.mcid, len(self.mcids))
        if tag.actual_text is not None:
            wording = f"\ufeff{tag.actual_text}".encode("utf-16-be", "replace")
            entries += b"/ActualText<%b>" % wording.hex().encode()
        return b"/%b<<%b>>BDC" % (tag.name, entries) if entries else b"/%b BMC" % tag.name

    def _set(self, key: str, value: object, code: bytes) -> None:
        if self._now[key] != value:
            self._now[key] = value
            self._code.append(code)

    def _set_state(self, state: State, *, fills: bool, strokes: bool) -> None:
        now: dict[str, Any] = self._now
        if fills and now["fill"] != state.fill:
            self._set("fill", state.fill, self._colour(state.fill, strokes=False))
        if strokes:
            if now["stroke"] != state.stroke:
                self._set("stroke", state.stroke, self._colour(state.stroke, strokes=True))
            for key, operator in _LINE.items():
                if now[key] != (value := getattr(state, key)):
                    self._set(key, value, b"%b %b" % (number(value), operator))
            if now["dash"] != state.dash:
                lengths, phase = state.dash
                self._set("dash", state.dash, b"[%b]%b d" % (_numbers(lengths), number(phase)))
        keys = "fill_alpha", "stroke_alpha", "blend", "settings"
        if any(now[key] != getattr(state, key) for key in keys):
            settings = {key: USUAL_SETTINGS[key] for key in now["settings"]} | dict(state.settings)
            if "OP" in settings:  # which alone would set both
                settings.setdefault("op", USUAL_SETTINGS["op"])
            alphas = {"ca": number(state.fill_alpha), "CA": number(state.stroke_alpha)}
            self._change({**alphas, "BM": b"/" + state.blend.encode(), **settings})
            now.update((key, getattr(state, key)) for key in keys)

    def _change(self, entries: Mapping[str, bytes]) -> None:
        listed = b"".join(b"/%b %b" % (key.encode(), x) for key, x in sorted(entries.items()))
        self._code.append(self._name(Resource("ExtGState", b"<<%b>>" % listed)) + b" gs")

    def _colour(self, colour: Colour, *, strokes: bool) -> bytes:
        case, space, values = bytes.upper if strokes else bytes.lower, colour.space, colour.values
        if isinstance(space, str) and space in _DEVICE_COLOURS and values:
            operator = _DEVICE_COLOURS[space]
            if len(values) == {b"g": 1, b"rg": 3, b"k": 4}[operator]:
                return b"%b %b" % (_numbers(values), case(operator))
        name = b"/" + space.encode() if isinstance(space, str) else self._name(space)
        operands = _numbers(values) + (self._name(colour.pattern) if colour.pattern else b"")
        return b"%b %b" % (name, case(b"cs")) + (operands and b" %b %b" % (operands, case(b"scn")))

    def _text(self, paint: TextPaint) -> None:
        style, name, em = paint.style, self._name(paint.font.resource), paint.em
        self._set("font", (name, style.size), b"%b %b Tf" % (name, number(style.size)))
        for key, operator in _STYLE.items():
            if self._now[key] != (value := getattr(style, key)):
                self._set(key, value, b"%b %b" % (number(value, 6), operator))
        self._set("scale", style.scale, b"%b Tz" % number(100 * style.scale))
        self._set("mode", style.mode % 4, b"%d Tr" % (style.mode % 4))
        carry = self._em / em if paint.line is self._line else 0
        if not carry:
            self._put_pen_down(paint)
        old = codes = [glyph.code for glyph in paint.glyphs]
        ends = paint.ends
        if new_codes := self._new_codes.get(paint.font.resource.source):
            codes = list(map(new_codes.__getitem__, old))
            # Word spacing follows code 32, whichever glyph has it.
            if spacing := style.word_spacing * (1 if paint.font.is_vertical else style.scale):
                moved = zip(ends, codes, old, strict=True)
                ends = [end + spacing * ((x == b" ") - (y == b" ")) for end, x, y in moved]
        self._runs.append(Run(paint.first, paint.starts, ends, self._pen, carry, em, style.scale))
        self._pieces += b"%b".join([_literal([*self._code, b""]), *map(_escaped, codes)]), b")]TJ%b"
        self._code, self._pen, self._em = [b""], ends[-1], em
        self.codes[name[1:].decode()].update(old)

    def _put_pen_down(self, paint: TextPaint) -> None:
        matrix, last = paint.matrix_at(paint.starts[0]), self._line_matrix
        if self._line and paint.line.is_relative and matrix[:4] == last[:4]:
            x, y = (round(term, 5) for term in then(matrix, inverse(last))[4:])
            self._code.append(b"%b %b Td" % (number(x), number(y)))
            matrix = geometry.moved(last, x, y)
        else:
            self._code.append(b"%b Tm" % _matrix(matrix))
        self._line, self._line_matrix, self._pen = paint.line, matrix, paint.starts[0]


def _literal(lines: Sequence[bytes]) -> bytes:
    return b"\n".join(lines).replace(b"%", b"%%")


def _numbers(values: Iterable[float]) -> bytes:
    return b" ".join(map(number, values))


def _matrix(matrix: Matrix) -> bytes:
    return b"%b %b" % (b" ".join(number(term, 9) for term in matrix[:4]), _numbers(matrix[4:]))


def _path(segments: Iterable[Segment]) -> bytes:
    return b"".join(
        b"%b %b " % (_numbers(values), operator.encode()) if values else b"h "
        for operator, values in segments
    )


@cache
def _escaped(code: bytes) -> bytes:
    return re.sub(rb"[()\\]", rb"\\\g<0>", code).replace(b"\r", rb"\r").replace(b"%", b"%%")
