"""Following a page's content, its forms and its annotations, to list what they paint.

Only operators that are known here have any effect, so nothing else can reach a copy.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any

import pikepdf
from pymupdf import mupdf

from screennet.documents.pdf.objects import entries_of, entry
from screennet.documents.pdf.painting import Box, Matrix, terms_of
from screennet.documents.pdf.typeset import geometry, states
from screennet.documents.pdf.typeset.fonts import Fonts
from screennet.documents.pdf.typeset.geometry import UNMOVED, then
from screennet.documents.pdf.typeset.paints import (
    Clip,
    Colour,
    Group,
    MustFlattenError,
    ObjectPaint,
    Paint,
    PathPaint,
    Resource,
    Segment,
    State,
    Tag,
)
from screennet.documents.pdf.typeset.source import (
    SourcePage,
    data_of,
    instructions_in,
    numbers_of,
    syntax_of,
)
from screennet.documents.pdf.typeset.tags import artifact, tag_of
from screennet.documents.pdf.typeset.text import Pen, Style, TextPaint

# A page with more is a map or a plan. It would take many seconds, and is small as a picture.
MOST_INSTRUCTIONS, MOST_CONTENT_BYTES = 400_000, 12_000_000
MOST_NESTED_FORMS = 32
# In line widths and in points: how far a stroke may reach from its path, at a corner or when thin.
STROKE_REACH, HAIRLINE_REACH = 0.75, 0.2

_SEGMENTS = {"m": 2, "l": 2, "c": 6, "v": 4, "y": 4, "h": 0, "re": 4}
_DEVICE_SPACES = {"g": ("DeviceGray", 1), "rg": ("DeviceRGB", 3), "k": ("DeviceCMYK", 4)}
_PLAIN_SPACES = ("DeviceGray", "DeviceRGB", "DeviceCMYK", "Pattern")
_STATE_NUMBERS = {"w": "line_width", "J": "line_cap", "j": "line_join", "M": "mitre_limit"}
_STYLE_NUMBERS = {"Tc": "letter_spacing", "Tw": "word_spacing", "Ts": "rise", "TL": "leading"}
_NUMBERS = int, Decimal
_UNIT_SQUARE: list[Segment] = [("re", (0, 0, 1, 1))]

_Operands = Sequence[Any]


@dataclass
class _Stream:
    """The content that is being followed: the page's, or one use of a form."""

    resources: Sequence[Any]
    """The dictionaries in which names are looked up, its own first."""
    space: Matrix
    tagged_as: int = 0
    saved: list[tuple[State, Style]] = field(default_factory=list)
    marked: list[tuple[tuple[Tag | Group, ...], bool]] = field(default_factory=list)
    known: dict[tuple[str, str], Any] = field(default_factory=dict)


class Interpreter:
    def __init__(self, page: SourcePage, fonts: Fonts) -> None:
        self.paints: list[Paint] = []
        self.emptied: set[Tag | Group] = set()
        """What held a paint that is in a hidden layer, or out of sight."""
        self._font = partial(fonts.of, page.document)
        self._page, self._bounds = page, tuple(page.page.rect)
        self._stream = _Stream([page.resources], page.matrix)
        self._pen, self._forms, self._count = Pen(), list[int](), 0
        self._within: tuple[Tag | Group, ...] = ()
        self._path: list[Segment] = []
        self._clip_rule: bool | None = None
        self._clips: dict[object, Clip] = {}
        self._parsed: dict[int, Sequence[Any]] = {}
        self._inline: dict[bytes, Any] = {}
        self._operators = self._table()
        self._reset()

    def follow_page(self) -> None:
        self._follow(self._instructions(self._page.content()))

    def follow_annotation(self, annotation: Any) -> None:
        self._reset()
        self._within, self._parsed = (artifact(),), {}
        mupdf.pdf_annot_push_local_xref(annotation)
        try:
            if mupdf.pdf_is_stream(appearance := mupdf.pdf_annot_ap(annotation)):
                self._transform(terms_of(mupdf.pdf_annot_transform(annotation)))
                self._form(appearance)
        finally:
            mupdf.pdf_annot_pop_local_xref(annotation)

    def _reset(self) -> None:
        self._state, self._style, self._is_hidden = State(self._page.matrix), Style(), False
        self._within = ()

    def _table(self) -> dict[str, Callable[[_Operands], object]]:
        table: dict[str, Callable[[_Operands], object]] = {
            "q": lambda _: self._stream.saved.append((self._state, self._style)),
            "Q": self._restore,
            "cm": lambda x: self._transform(_numbers(x, 6)),
            "d": lambda x: self._set(dash=(tuple(map(float, x[0])), float(x[1]))),
            "ri": self._set_intent,
            "gs": self._change_state,
            "W": lambda _: setattr(self, "_clip_rule", False),
            "W*": lambda _: setattr(self, "_clip_rule", True),
            "sh": self._shade,
            "Do": self._paint_object,
            "INLINE IMAGE": self._paint_inline,
            "BMC": self._begin_marked,
            "BDC": self._begin_marked,
            "EMC": self._end_marked,
            "BT": lambda _: self._pen.begin(),
            "Tm": lambda x: self._pen.start(then(_numbers(x, 6), UNMOVED)),
            "Td": lambda x: self._pen.next_line(*_numbers(x, 2)),
            "TD": self._next_line_with_leading,
            "T*": lambda _: self._pen.next_line(0, -self._style.leading),
            "Tf": lambda x: self._set_style(font=self._named("Font", x[0]), size=float(x[1])),
            "Tz": lambda x: self._set_style(scale=float(x[0]) / 100),
            "Tr": lambda x: self._set_style(mode=int(x[0])),
            "Tj": self._show,
            "TJ": lambda x: self._show(x[0]),
            "'": self._show_on_next_line,
            '"': self._show_on_next_line,
        }
        for name in ("n", "f", "F", "f*", "S", "s", "B", "B*", "b", "b*"):
            table[name] = partial(self._end_path, name)
        for name, key in _STATE_NUMBERS.items():
            table[name] = partial(_set_number, self._set, key)
        for name, key in _STYLE_NUMBERS.items():
            table[name] = partial(_set_number, self._set_style, key)
        for side, case in (("fill", str.lower), ("stroke", str.upper)):
            table[case("cs")] = partial(self._set_space, side)
            table[case("sc")] = table[case("scn")] = partial(self._set_colour, side)
            for name, space in _DEVICE_SPACES.items():
                table[case(name)] = partial(self._set_device_colour, side, *space)
        return table

    def _instructions(self, content: bytes) -> list[tuple[str, _Operands]]:
        if len(content) > MOST_CONTENT_BYTES:
            raise MustFlattenError("its content is too long")
        return [
            (x.operator.unparse().decode("latin-1"), x.operands) for x in instructions_in(content)
        ]

    def _follow(self, instructions: Sequence[tuple[str, _Operands]]) -> None:
        self._count += len(instructions) + 1
        if self._count > MOST_INSTRUCTIONS:
            raise MustFlattenError("its content is too long")
        for operator, operands in instructions:
            try:
                if operator in _SEGMENTS:
                    self._path.append((operator, _numbers(operands, _SEGMENTS[operator])))
                elif step := self._operators.get(operator):
                    step(operands)
            except (TypeError, ValueError, IndexError, NotImplementedError) as error:
                raise MustFlattenError(f"its operator {operator} has wrong operands") from error

    # The graphics state

    def _set(self, **fields: Any) -> None:
        self._state = self._state._replace(**fields)

    def _set_style(self, **fields: Any) -> None:
        self._style = self._style._replace(**fields)

    def _restore(self, _: _Operands) -> None:
        if self._stream.saved:
            self._state, self._style = self._stream.saved.pop()

    def _transform(self, matrix: Sequence[float]) -> None:
        self._set(matrix=then(matrix, self._state.matrix))

    def _set_intent(self, operands: _Operands) -> None:
        self._state = states.with_settings(self._state, {"RI": str(operands[0]).encode()})

    def _change_state(self, operands: _Operands) -> None:
        changes = self._named("ExtGState", operands[0])
        self._state = changes.applied_to(self._state)
        if len(changes.font) == 2:
            font, size = changes.font
            self._set_style(font=self._font(font), size=mupdf.pdf_to_real(size))

    def _set_device_colour(self, side: str, space: str, count: int, operands: _Operands) -> None:
        self._set(**{side: Colour(space, _numbers(operands, count))})

    def _set_space(self, side: str, operands: _Operands) -> None:
        name = _name(operands[0])
        space = name if name in _PLAIN_SPACES else self._named("ColorSpace", operands[0])
        self._set(**{side: Colour(space, ())})

    def _set_colour(self, side: str, operands: _Operands) -> None:
        *values, last = operands
        space = getattr(self._state, side).space
        if isinstance(last, pikepdf.Name):
            colour = Colour(space, tuple(map(float, values)), *self._named("Pattern", last))
        else:
            colour = Colour(space, tuple(map(float, operands)))
        self._set(**{side: colour})

    # Resources

    def _source_of(self, kind: str, name: str) -> Any:
        # A name may be in any encoding, and PyMuPDF takes only UTF-8.
        spelled = b"".join(b"#%02x" % byte for byte in name.encode(errors="surrogateescape"))
        key = self._page.parsed(b"/" + spelled)
        for resources in self._stream.resources:
            if (found := mupdf.pdf_dict_get(entry(resources, kind), key)).m_internal:
                break
        return found

    def _named(self, kind: str, operand: Any) -> Any:
        key, known = (kind, _name(operand)), self._stream.known
        if key not in known:
            source = self._source_of(*key)
            if kind == "Font":
                known[key] = self._font(source) if mupdf.pdf_is_dict(source) else None
            elif kind == "ExtGState":
                known[key] = states.Changes(source)
            elif not source.m_internal:
                raise MustFlattenError(f"it lacks a {kind} that it names")
            elif kind == "Pattern":
                pattern = states.pattern_of(self._page, source, self._stream.space)
                known[key] = pattern, bool(mupdf.pdf_is_stream(source))
            else:
                known[key] = Resource(kind, syntax_of(source))
        return known[key]

    # Marked content

    def _begin_marked(self, operands: _Operands) -> None:
        self._stream.marked.append((self._within, self._is_hidden))
        name, properties = _name(operands[0]), mupdf.PdfObj()
        if len(operands) > 1 and isinstance(operands[1], pikepdf.Name):
            properties = self._source_of("Properties", _name(operands[1]))
        elif len(operands) > 1 and isinstance(operands[1], pikepdf.Dictionary):
            properties = self._page.parsed(operands[1].unparse(resolved=True))
        if name == "OC":
            self._is_hidden |= self._page.is_switched_off(properties)
        elif tag := tag_of(name, properties, self._stream.tagged_as):
            self._within += (tag,)

    def _end_marked(self, _: _Operands) -> None:
        if self._stream.marked:
            self._within, self._is_hidden = self._stream.marked.pop()

    # Painting

    def _add(self, make: Callable[..., Paint], box: Box, **fields: Any) -> None:
        box = geometry.shared(box, self._bounds)
        for clip in self._state.clips:
            box = geometry.shared(box, clip.box)
        if (
            self._is_hidden
            or geometry.is_empty(box)
            or not geometry.determinant(self._state.matrix)
        ):
            self.emptied.update(self._within)
        else:
            form = self._forms[0] if self._forms else 0
            self.paints.append(
                make(state=self._state, within=self._within, box=box, form=form, **fields)
            )

    def _end_path(self, operator: str, _: _Operands) -> None:
        path, self._path, rule, self._clip_rule = self._path, [], self._clip_rule, None
        while path and path[-1][0] == "m":
            path.pop()
        if not any(numbers for _, numbers in path):
            if rule is not None:
                self._clip([("re", (0, 0, 0, 0))], rule)
            return
        if operator != "n":
            state, strokes = self._state, operator[0] in "SsBb"
            box = geometry.box_around(path, state.matrix)
            if strokes:
                a, b, c, d = state.matrix[:4]
                width = abs(state.line_width) * max(math.hypot(a, b), math.hypot(c, d))
                box = geometry.grown(box, max(STROKE_REACH * width, HAIRLINE_REACH))
            segments = [*path, ("h", ())] if operator[0] in "sb" else path
            how = {"fills": operator[0] in "fFBb", "strokes": strokes, "even_odd": "*" in operator}
            self._add(PathPaint, box, kind="path", segments=segments, **how)
        if rule is not None:
            self._clip(path, rule)

    def _clip(self, path: Sequence[Segment], even_odd: bool) -> None:
        key = *path, self._state.matrix, even_odd
        if not (clip := self._clips.get(key)):
            placed = geometry.transformed(path, self._state.matrix)
            box, is_box = geometry.box_around(placed), geometry.is_a_box(placed)
            clip = self._clips[key] = Clip(placed, even_odd, box, is_box)
        if clip not in self._state.clips:
            self._set(clips=(*self._state.clips, clip))

    def _shade(self, operands: _Operands) -> None:
        resource = self._named("Shading", operands[0])
        source = self._source_of("Shading", _name(operands[0]))
        self._add(ObjectPaint, self._bounds, kind="shading", resource=resource, source=source)

    def _paint_object(self, operands: _Operands) -> None:
        source = self._source_of("XObject", _name(operands[0]))
        kind = mupdf.pdf_to_name(entry(source, "Subtype"))
        if self._is_hidden or self._page.is_switched_off(entry(source, "OC")):
            self.emptied.update(self._within)
        elif kind == "Form":
            self._form(source)
        elif kind == "Image":
            self._image(source)

    def _paint_inline(self, operands: _Operands) -> None:
        image = operands[0]
        if (code := image.unparse()) not in self._inline:
            entries = self._page.parsed(image.obj.unparse(resolved=True))
            name = mupdf.pdf_to_name(entry(entries, "ColorSpace"))
            if name and (space := self._source_of("ColorSpace", name)).m_internal:
                mupdf.pdf_dict_puts(entries, "ColorSpace", space)
            mupdf.pdf_dict_puts(entries, "Subtype", mupdf.pdf_new_name("Image"))
            self._inline[code] = self._page.add(entries, image.read_raw_bytes())
        self._image(self._inline[code])

    def _image(self, source: Any) -> None:
        is_stencil = bool(mupdf.pdf_to_bool(entry(source, "ImageMask")))
        self._add(
            ObjectPaint,
            geometry.box_around(_UNIT_SQUARE, self._state.matrix),
            kind="stencil" if is_stencil else "image",
            fills=is_stencil,
            resource=Resource("XObject", syntax_of(source)),
            source=source,
        )

    def _form(self, source: Any) -> None:
        if (number := mupdf.pdf_to_num(source)) in self._forms:
            return
        if len(self._forms) >= MOST_NESTED_FORMS:
            raise MustFlattenError("its forms are nested too deeply")
        if number not in self._parsed:
            self._parsed[number] = self._instructions(data_of(source))
        outer = self._state, self._style, self._within, self._is_hidden, self._stream, self._pen
        self._transform(states.matrix_of(source))
        if len(box := numbers_of(entry(source, "BBox"))) == 4:
            self._clip([("re", (box[0], box[1], box[2] - box[0], box[3] - box[1]))], False)
        if _needs_its_group(source, self._state):
            self._within += (Group(self._state, syntax_of(entry(source, "Group"))),)
            self._set(fill_alpha=1, stroke_alpha=1, blend="Normal", soft_mask=None)
        resources = [entry(source, "Resources"), *self._stream.resources]
        is_tagged = mupdf.pdf_is_int(entry(source, "StructParents"))
        tagged_as = number if is_tagged else self._stream.tagged_as
        self._stream, self._pen = _Stream(resources, self._state.matrix, tagged_as), Pen()
        self._forms.append(number)
        self._follow(self._parsed[number])
        self._forms.pop()
        self._state, self._style, self._within, self._is_hidden, self._stream, self._pen = outer

    # Text

    def _next_line_with_leading(self, operands: _Operands) -> None:
        x, y = _numbers(operands, 2)
        self._set_style(leading=-y)
        self._pen.next_line(x, y)

    def _show_on_next_line(self, operands: _Operands) -> None:
        *spacings, string = operands
        if spacings:
            self._set_style(word_spacing=float(spacings[0]), letter_spacing=float(spacings[1]))
        self._pen.next_line(0, -self._style.leading)
        self._show([string])

    def _show(self, operands: Iterable[Any]) -> None:
        style = self._style
        if not (font := style.font):
            raise MustFlattenError("it has text without a font")
        items = [float(x) if type(x) in _NUMBERS else _bytes(x) for x in operands]
        glyphs, starts, ends = self._pen.write(items, font, style)
        if not math.isfinite(sum(ends) + sum(self._pen.line.matrix) + style.rise):
            raise ValueError("a number is out of range")
        if glyphs:
            where = {"line": self._pen.line, "glyphs": glyphs, "starts": starts, "ends": ends}
            how = {"fills": style.mode % 4 in (0, 2), "strokes": style.mode % 4 in (1, 2)}
            self._add(TextPaint, self._bounds, kind="text", font=font, style=style, **where, **how)


def _numbers(operands: _Operands, count: int) -> tuple[float, ...]:
    if len(operands) < count:
        raise ValueError("too few operands")
    return tuple(map(float, operands))[:count]


def _bytes(operand: Any, kind: Any = pikepdf.String) -> bytes:
    if not isinstance(operand, kind):  # pikepdf crashes at the bytes of an array
        raise TypeError(f"not a {kind.__name__}")
    return bytes(operand)


def _name(operand: Any) -> str:
    return _bytes(operand, pikepdf.Name)[1:].decode(errors="surrogateescape")


def _set_number(set_fields: Callable[..., None], key: str, operands: _Operands) -> None:
    set_fields(**{key: float(operands[0])})


def _needs_its_group(form: Any, state: State) -> bool:
    group = entry(form, "Group")
    if mupdf.pdf_to_name(entry(group, "S")) != "Transparency":
        return False
    is_clear = state.fill_alpha < 1 or state.blend != "Normal" or state.soft_mask is not None
    if is_clear or mupdf.pdf_to_bool(entry(group, "K")):
        return True
    changes = entries_of(entry(entry(form, "Resources"), "ExtGState"))
    blends = any(states.blend_of(one) != "Normal" for _, one in changes)
    return blends and bool(mupdf.pdf_to_bool(entry(group, "I")))
