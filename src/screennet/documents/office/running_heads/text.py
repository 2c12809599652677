"""The paragraphs of an OpenDocument text's body, and the passages that have a style."""

import re
from dataclasses import dataclass
from functools import cached_property

from screennet.documents.office.trees import Element, attribute, child, enclosing, name_of, named

_APART = ("note", "frame", "custom-shape", "g", "rect", "ruby-text", "number")
_SPACES = ("s", "tab", "line-break")


@dataclass(frozen=True)
class Passage:
    paragraph: int
    text: str


class Text:
    def __init__(self, content: Element) -> None:
        self.content = content

    @cached_property
    def paragraphs(self) -> list[Element]:
        """Those of notes and shapes are not among them."""
        return [x for x in named(self.content, "p", "h") if enclosing(x, *_APART) is None]

    @cached_property
    def section_starts(self) -> list[int]:
        """The paragraphs with which Word's sections start a page."""
        styles = {
            x for x, style in self._own_styles.items() if attribute(style, "master-page-name")
        }
        numbers = {paragraph: number for number, paragraph in enumerate(self.paragraphs)}
        blocks = named(self.content, "p", "h", "table")
        firsts = (named(x, "p", "h")[:1] for x in blocks if attribute(x, "style-name") in styles)
        return [numbers[first[0]] for first in firsts if first and first[0] in numbers]

    def passages_in(self, style: str, example: str) -> list[Passage]:
        """Word and LibreOffice each rename some styles. Then one passage's text tells which."""
        heading = f"heading {style[-1:]}"  # a field may give only its level, or translate its name
        for name in (style.casefold(), heading):
            if name in self._passages:
                return self._passages[name]
        alike = (x for x in self._passages.values() if example in (passage.text for passage in x))
        return min(alike, key=len, default=[]) if example else []

    @cached_property
    def _passages(self) -> dict[str, list[Passage]]:
        found: dict[str, list[Passage]] = {}
        for number, paragraph in enumerate(self.paragraphs):
            pieces = [(self._style_of(paragraph), wording_of(paragraph))]
            for span in (x for x in named(paragraph, "span") if enclosing(x, *_APART) is None):
                style, before = self._style_of(span), span.getprevious()
                is_joined = before is not None and name_of(before) == "span" and not before.tail
                start = pieces.pop()[1] if is_joined and pieces[-1][0] == style else ""
                pieces.append((style, start + wording_of(span)))
            for style, text in pieces:
                if style and text.strip():
                    found.setdefault(style, []).append(Passage(number, text.strip()))
        return found

    def _style_of(self, element: Element) -> str:
        name = attribute(element, "style-name")
        if name in self._own_styles:
            name = attribute(self._own_styles[name], "parent-style-name")
        return re.sub("_([0-9a-f]{1,4})_", lambda code: chr(int(code[1], 16)), name).casefold()

    @cached_property
    def _own_styles(self) -> dict[str, Element]:
        """Those that hold direct formatting, each on top of a named style."""
        listed = child(self.content, "automatic-styles")
        return {} if listed is None else {attribute(style, "name"): style for style in listed}


def wording_of(element: Element) -> str:
    parts = [element.text or ""]
    for inner in element:
        if name_of(inner) not in _APART:
            parts.append(" " if name_of(inner) in _SPACES else wording_of(inner))
        parts.append(inner.tail or "")
    return "".join(parts)
