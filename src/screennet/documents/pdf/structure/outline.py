"""What a copy's links, bookmarks and named places have beyond where they lead."""

from collections.abc import Mapping

from screennet.documents.pdf.navigation import Bookmark, Target, Targets
from screennet.documents.pdf.objects import entry
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import (
    Entries,
    Indirect,
    Reference,
    Value,
    parse,
    string_of,
)
from screennet.documents.pdf.withheld import Secrets

_PAGE_MODES = ("UseNone", "UseOutlines", "UseThumbs", "FullScreen")
_PREFERENCES = (
    "HideToolbar HideMenubar HideWindowUI FitWindow CenterWindow DisplayDocTitle Direction "
    "PrintScaling Duplex PickTrayByPDFSize"
)


def link_looks(source: Source, link: Value) -> Entries:
    """Viewers draw a link's border themselves."""
    looks = {"Border": None} | source.picked(link, ["Border", "C", "H", "QuadPoints"])
    return looks | {"BS": source.picked(source.entries(link).get("BS"), ["W", "S", "D"]) or None}


def style_bookmarks(source: Source, root: Indirect, copies: Mapping[Indirect, Bookmark]) -> None:
    """Give each its colour and weight, and open those that the source has open."""
    showing = dict.fromkeys([root, *copies], 0)
    for copy, bookmark in reversed([*copies.items()]):  # so that each comes after its children
        original = source.entries(Reference(bookmark.number))
        is_open = source.integer(original.get("Count")) > 0
        copy.value |= source.picked(original, ["C", "F"])
        copy.value["Count"] = (showing[copy] if is_open else -showing[copy]) or None
        showing[copy.value["Parent"]] += 1 + showing[copy] * is_open
    root.value["Count"] = showing[root]


def opening(source: Source, pages: Mapping[int, Indirect], secrets: Secrets) -> Entries:
    """Return the catalogue's entries for how a copy opens, and for links into it by name."""
    targets, catalogue = Targets(source.document), source.catalogue

    def place(target: Target) -> Value:
        if target.page is None or target.page not in pages:
            return None
        return [pages[target.page], *parse(f"[{target.view}]".encode())]

    named = {
        string_of(name): found
        for name, target in targets.named().items()
        if (found := place(target)) and not secrets.are_in(name, target.page)
    }
    names = [x for name in sorted(named) for x in (name, named[name])]
    mode, preferences = source.name(catalogue.get("PageMode")), catalogue.get("ViewerPreferences")
    return {
        "Names": {"Dests": Indirect({"Names": names})} if names else None,
        "OpenAction": place(targets.at(entry(targets.catalogue, "OpenAction"))),
        "PageMode": mode if mode in _PAGE_MODES else None,
        "ViewerPreferences": source.picked(preferences, _PREFERENCES.split()) or None,
    }
