"""Content that is the same in every copy: a glyph, a pattern's cell, a mask, a field's look."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pikepdf

from screennet.documents.pdf.structure.source import UnfitError
from screennet.documents.pdf.structure.syntax import parse

_KEPT = (
    "q Q cm w J j M d ri i gs m l c v y h re S s f F f* B B* b b* n W W* BT ET Tc Tw Tz TL Tf Tr "
    "Ts Td TD Tm T* Tj TJ ' \" d0 d1 CS cs SC SCN sc scn G g RG rg K k sh Do BMC BDC EMC BI ID EI"
)
_SHOWING = ("Tj", "TJ", "'", '"')
# The kind of resource that an operator names.
_NAMING = {"gs": "ExtGState", "Tf": "Font", "sh": "Shading", "Do": "XObject"}
_NAMING |= {"CS": "ColorSpace", "cs": "ColorSpace", "SCN": "Pattern", "scn": "Pattern"}


@dataclass(frozen=True)
class Drawing:
    content: bytes
    """Without comments, properties and unknown operators."""
    names: dict[str, list[str]]
    """Of the resources that it uses, by their kind."""
    strings: list[bytes]
    """All that it shows."""
    has_inline_image: bool
    segments: int
    """How many lines, curves and rectangles its paths have."""

    @classmethod
    def of(cls, content: bytes) -> "Drawing":
        with pikepdf.new() as scratch, warnings.catch_warnings(action="error"):
            try:
                steps = pikepdf.parse_content_stream(pikepdf.Stream(scratch, content), _KEPT)
                return cls._of_steps(steps)
            except (pikepdf.PdfError, Warning, TypeError, ValueError) as error:
                raise UnfitError("a drawing is garbled") from error

    def with_codes(self, codes: Mapping[bytes, bytes]) -> bytes:
        """Return the content under its only font's new codes."""
        size = max(map(len, codes))

        def recoded(item: Any) -> Any:
            if isinstance(item, pikepdf.Array):
                return pikepdf.Array(map(recoded, item))
            if not isinstance(item, pikepdf.String):
                return item
            old = bytes(item)
            return pikepdf.String(
                b"".join(codes[old[n : n + size]] for n in range(0, len(old), size))
            )

        with pikepdf.new() as scratch:
            steps = pikepdf.parse_content_stream(pikepdf.Stream(scratch, self.content))
            for place, step in enumerate(steps):
                operator, operands = str(step.operator), list(step.operands)
                if operator in ("Tw", '"') and operands[:1] != [0]:
                    raise UnfitError("a drawing's word spacing depends on its codes")
                if operator in _SHOWING and operands:
                    operands[-1] = recoded(operands[-1])
                    steps[place] = pikepdf.ContentStreamInstruction(operands, step.operator)
            return pikepdf.unparse_content_stream(steps)

    @classmethod
    def _of_steps(cls, steps: list[Any]) -> "Drawing":
        names: dict[str, list[str]] = defaultdict(list)
        strings, kept, has_image = [], [], False
        for step in steps:
            operator, operands = str(step.operator), list(step.operands)
            if isinstance(step, pikepdf.ContentStreamInlineImage):
                operator, operands, has_image = "cs", [step.iimage.obj.get("/ColorSpace")], True
            if operator in ("BMC", "BDC"):
                if operands[:1] == [pikepdf.Name.OC]:
                    raise UnfitError("a drawing has layers")
                # Viewers look for this one tag, to replace a field's text.
                tag = pikepdf.Name.Tx if operands[:1] == [pikepdf.Name.Tx] else pikepdf.Name.Span
                step = pikepdf.ContentStreamInstruction([tag], pikepdf.Operator("BMC"))
            elif operator in _NAMING:
                found = (x for x in operands if isinstance(x, pikepdf.Name))
                names[_NAMING[operator]] += (parse(x.unparse()) for x in found)
            elif operator in _SHOWING and operands:
                shown = operands[-1] if isinstance(operands[-1], pikepdf.Array) else operands[-1:]
                strings += [bytes(x) for x in shown if isinstance(x, pikepdf.String)]
            kept.append(step)
        segments = sum(str(step.operator) in ("l", "c", "v", "y", "re") for step in kept)
        return cls(pikepdf.unparse_content_stream(kept), dict(names), strings, has_image, segments)
