"""A source's tags, as a tree without loops."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from screennet.documents.pdf.structure.source import DEEPEST, Source
from screennet.documents.pdf.structure.syntax import Entries, Reference, Value


class Marked(NamedTuple):
    """A stretch of marked content, by the numbers of the source's objects."""

    page: int
    form: int
    """0 for the page's own content."""
    mcid: int


@dataclass(slots=True)
class Element:
    entries: Entries
    kids: "list[Element | Marked | Reference]" = field(default_factory=list)
    """A reference is to an annotation or a picture."""


class TagTree:
    def __init__(self, source: Source) -> None:
        self._source, self._seen = source, set[Reference]()
        self.marked: dict[int, list[Marked]] = defaultdict(list)
        """By their page."""
        self.described: dict[int, dict[Marked, int]] = defaultdict(dict)
        """By their page, those within a tag that has a description, and a number for that tag."""
        self._numbers = count(1)
        self.root = self._element(source.catalogue.get("StructTreeRoot"), 0, 0, 0)

    def _element(self, value: Value, page: int, depth: int, figure: int) -> Element:
        source = self._source
        element = Element(source.entries(value))
        page, kids = _number(element.entries.get("Pg")) or page, element.entries.get("K")
        if "Alt" in element.entries or "ActualText" in element.entries:
            figure = next(self._numbers)
        is_listed = isinstance(source.get(kids), list)
        if depth > DEEPEST or (is_listed and not self._is_new(kids)):
            return element
        for kid in source.one_or_more(kids):
            entries = source.entries(kid)
            if "S" in entries:
                if self._is_new(kid):
                    element.kids.append(self._element(kid, page, depth + 1, figure))
            elif isinstance(entries.get("Obj"), Reference):
                element.kids.append(entries["Obj"])
            elif type(mcid := source.get(entries.get("MCID", kid))) is int:
                own_page = _number(entries.get("Pg")) or page
                marked = Marked(own_page, _number(entries.get("Stm")), mcid)
                element.kids.append(marked)
                self.marked[own_page].append(marked)
                if figure:
                    self.described[own_page][marked] = figure
        return element

    def _is_new(self, value: Value) -> bool:
        if not isinstance(value, Reference):
            return True
        is_new = value not in self._seen
        self._seen.add(value)
        return is_new


def _number(value: Value) -> int:
    return value.number if isinstance(value, Reference) else 0
