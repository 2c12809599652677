"""Finding such fields in an .odt file's headers and footers, and what Word gives for them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from screennet.documents.office.running_heads.layout import Layout
from screennet.documents.office.running_heads.text import Passage, Text, wording_of
from screennet.documents.office.trees import Element, attribute, name_of, named, new_text

FIELD_STARTS = ("fieldmark-start", "style-ref")
# A field that LibreOffice does not know is a pair of marks, and the first holds its instruction.
_INSTRUCTION = re.compile(
    r'\s*(?:SAVEDRESULT )?(?:SECTIONPAGES|STYLEREF\s+(?:"(?P<quoted>[^"]+)"|(?P<bare>[^\s\\]+)))',
    re.IGNORECASE,
)
_CASES = {"upper": str.upper, "lower": str.lower, "caps": str.title, "firstcap": str.capitalize}
_OWN_NUMBER, _WHOLE_NUMBER, _LAST_ON_PAGE = {"\\n"}, {"\\r", "\\s", "\\w"}, "\\l"
_NUMBER_FORMS = {"number-no-superior": "\\n", "number": "\\r", "number-all-superior": "\\w"}


@dataclass(frozen=True)
class RunningField:
    variable: str
    elements: list[Element]
    """One element, or two marks and what is between them."""
    switches: frozenset[str]
    saved: str
    passages: list[Passage] | None
    """What STYLEREF chooses from. SECTIONPAGES has none."""
    text: Text

    @property
    def may_change(self) -> bool:
        if self.passages is None or self.numbered_paragraphs:
            return True
        return any(self._cased(passage.text) != self.saved for passage in self.passages)

    @property
    def is_in_footer(self) -> bool:
        return any(name_of(x).startswith("footer") for x in self.elements[0].iterancestors())

    @property
    def numbered_paragraphs(self) -> list[int]:
        """Those whose numbers it may show."""
        is_number = self.switches & (_OWN_NUMBER | _WHOLE_NUMBER)
        return [passage.paragraph for passage in self.passages or ()] if is_number else []

    def text_on(self, page: int, layout: Layout) -> str:
        if self.passages is None:
            edges = [0, *(layout.starts[x] for x in self.text.section_starts), layout.page_count]
            after = bisect_right(edges, page)
            return str(edges[after] - edges[after - 1])
        # Word takes the page's first or last, or else the nearest before it, or else after it.
        first, after = (
            search(self.passages, page, key=lambda passage: layout.starts[passage.paragraph])
            for search in (bisect_left, bisect_right)
        )
        takes_first = first < after and _LAST_ON_PAGE not in self.switches
        passage = self.passages[first if takes_first else max(after - 1, 0)]
        if not self.switches & (_OWN_NUMBER | _WHOLE_NUMBER):
            return self._cased(passage.text)
        own, whole = layout.numbers.get(passage.paragraph, ("", ""))
        return (own if self.switches & _OWN_NUMBER else whole).rstrip(".") or "0"

    def show_variable(self) -> None:
        """It takes the place of the field, and the look of its saved text."""
        shown = new_text("variable-get", name=self.variable)
        looks = (attribute(x, "style-name") for x in self.elements if name_of(x) == "span")
        span = new_text("span", style_name=next(looks, ""))
        span.append(shown)
        span.tail = self.elements[-1].tail
        self.elements[0].addprevious(span)
        for element in self.elements:
            if (parent := element.getparent()) is not None:
                parent.remove(element)

    def _cased(self, text: str) -> str:
        return next((case(text) for name, case in _CASES.items() if name in self.switches), text)


def running_fields(styles: Element, text: Text) -> Iterator[RunningField]:
    for number, start in enumerate(named(styles, *FIELD_STARTS)):
        if name_of(start) == "style-ref":
            instruction, elements, saved = _as_instruction(start), [start], wording_of(start)
        else:
            code = next((x for x in start if attribute(x, "name").endswith(".code")), None)
            instruction, elements = attribute(code, "value"), _up_to_its_end(start)
            saved = "".join(wording_of(x) + (x.tail or "") for x in elements[:-1])
        if elements and (found := _INSTRUCTION.match(instruction)):
            switches = frozenset(re.findall(r"\\\w|\w+", instruction[found.end() :].lower()))
            style, saved = found["quoted"] or found["bare"], saved.strip()
            passages = text.passages_in(style, saved) if style else None
            yield RunningField(f"running{number}", elements, switches, saved, passages, text)


def _as_instruction(reference: Element) -> str:
    """Later versions of LibreOffice have an element for STYLEREF."""
    form = _NUMBER_FORMS.get(attribute(reference, "reference-format"), "")
    is_last = any(key.endswith("from-bottom") and x == "true" for key, x in reference.items())
    return f'STYLEREF "{attribute(reference, "ref-name")}" {form} {_LAST_ON_PAGE * is_last}'


def _up_to_its_end(start: Element) -> list[Element]:
    found, depth = [start], 1
    for element in start.itersiblings():
        found.append(element)
        depth += len(named(element, "fieldmark-start")) - len(named(element, "fieldmark-end"))
        if depth <= 0:
            return found
    return []
