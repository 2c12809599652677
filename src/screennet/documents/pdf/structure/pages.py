"""Turning a typeset page's parts into a copy's objects."""

from collections.abc import Iterator
from dataclasses import dataclass

from screennet.documents.pdf.structure.parts import PageParts, Part
from screennet.documents.pdf.structure.resources import Resources
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Value, parse

_ENCODING = ("Filter", "DecodeParms")


@dataclass(frozen=True)
class TypesetPage:
    entries: Entries
    """Of the page's dictionary."""
    streams: list[Indirect]
    """One for each part."""


class TypesetPages:
    def __init__(self, source: Source, resources: Resources) -> None:
        self._source, self._resources = source, resources
        self._shared: dict[tuple[object, ...], Indirect] = {}
        self.resource_lists: list[Entries] = []
        self.has_transparency = False

    def make(self, original: Value, page: PageParts) -> TypesetPage:
        source, made = self._source, dict[int, Indirect]()
        self._resources.page_resources = source.inherited(original, "Resources")

        def stream(place: int) -> Indirect:
            if place not in made:
                part = page.parts[place]
                entries = self._entries(part.entries) | {
                    k: stream(x) for k, x in part.links.items()
                }
                self.has_transparency |= "SMask" in entries or "Group" in entries
                if part.constant:
                    entries |= self._entries(part.constant.entries)
                if place == 0 or entries.get("Subtype") == "Form":
                    painted = {name: stream(other) for name, other in part.xobjects.items()}
                    entries["Resources"] = self._named(part, painted)
                made[place] = Indirect(entries, part.constant.data if part.constant else None)
                if place and part.constant and not part.tagged:
                    key = part.constant.data, *_flattened(entries)
                    made[place] = self._shared.setdefault(key, made[place])
            return made[place]

        streams = list(map(stream, range(len(page.parts))))
        entries = {"Contents": streams[0], "Resources": streams[0].value.pop("Resources")}
        if group := source.entries(source.entries(original).get("Group")):
            entries["Group"] = self._resources.copy("Group", group)
        return TypesetPage(entries, streams)

    def _entries(self, written: bytes) -> Entries:
        entries = parse(b"<<%s>>" % written)
        encoding = {key: entries[key] for key in _ENCODING if key in entries}
        return self._resources.entries("XObject", entries) | encoding

    def _named(self, part: Part, painted: Entries) -> Entries:
        used = {
            kind: {name: parse(written) for name, written in objects.items()}
            for kind, objects in part.resources.items()
        }
        named = self._resources.named(used, part.codes)
        if painted:
            named.setdefault("XObject", {}).update(painted)
        self.resource_lists.append(named)
        return named


def _flattened(value: Value) -> Iterator[object]:
    """Yield what equal values share. The objects that they refer to must be the very same."""
    if isinstance(value, dict | list):
        yield type(value), len(value)
        for item in value.items() if isinstance(value, dict) else enumerate(value):
            yield item[0]
            yield from _flattened(item[1])
    else:
        yield value
