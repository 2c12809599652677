"""The steps of cleaning an OpenDocument file, and the cutting of its links."""

import posixpath
from urllib.parse import unquote

from screennet.documents.office.findings import Findings
from screennet.documents.office.kinds import Family
from screennet.documents.office.moment import Moment
from screennet.documents.office.opendocument.fields import (
    cells_with_formulas,
    freeze_cells,
    freeze_fields,
    freeze_references,
)
from screennet.documents.office.opendocument.unseen import accept_changes, remove_hidden
from screennet.documents.office.package import Package
from screennet.documents.office.refusals import unsupported_kind
from screennet.documents.office.running_heads.fields import FIELD_STARTS
from screennet.documents.office.trees import (
    Element,
    child,
    name_of,
    named,
    remove,
)

_KINDS = {
    "text": (Family.WRITER, ".odt"),
    "spreadsheet": (Family.CALC, ".ods"),
    "presentation": (Family.IMPRESS, ".odp"),
    "drawing": (Family.DRAW, ".odg"),
}
_HREF = "{http://www.w3.org/1999/xlink}href"
_NEVER_SHOWN = ("annotation", "annotation-end", "notes", "content-validations")
_MACROS = ("scripts", "script", "event-listeners")
# Beside each of these is the content that it last fetched, if that is shown.
_FETCHERS = (
    *("section-source", "table-source", "cell-range-source", "dde-source", "dde-links"),
    *("dde-connection-decls", "database-ranges", "floating-frame", "applet", "model"),
    "data-pilot-tables",
)


def kind_of_opendocument(package: Package) -> tuple[Family, str]:
    """Return its family, and the ending under which LibreOffice is to open it."""
    for name, kind in _KINDS.items():
        if child(package.parts.get("content.xml"), "body", name) is not None:
            return kind
    raise unsupported_kind("an archive that holds no text, spreadsheet, presentation or drawing")


def clean_opendocument(package: Package, moment: Moment, *, is_just_made: bool = False) -> Findings:
    """If LibreOffice has just made the file from an older kind, its fields hold today's date."""
    roots = {
        name: root
        for name, root in package.parts.items()
        if name_of(root) in ("document-content", "document-styles")
    }
    package.forget_template()
    had_pictures = False
    for name, root in roots.items():
        folder = posixpath.dirname(name)  # an embedded object has a folder, and styles of its own
        styles = [
            x for x in (roots.get(posixpath.join(folder, "styles.xml")), root) if x is not None
        ]
        for element in named(root, *_NEVER_SHOWN, *_MACROS, *_FETCHERS):
            remove(element)
        accept_changes(root, styles)
        remove_hidden(root, styles, is_just_made=is_just_made)
        freeze_references(root)
        freeze_fields(root, moment, is_just_made=is_just_made)
        freeze_cells(root, moment, is_just_made=is_just_made)
        had_pictures |= _remove_links(root, folder, package)
    has_fields = any(named(x, *FIELD_STARTS) for x in package.roots("document-styles"))
    return Findings(
        has_linked_pictures=had_pictures,
        has_running_heads=has_fields,
        has_formulas=any(map(cells_with_formulas, roots.values())),
    )


def _remove_links(root: Element, folder: str, package: Package) -> bool:
    """Hyperlinks stay, since only a reader's click follows them."""
    inside = {*package.names, *map(posixpath.dirname, package.names)}
    had_pictures = False
    for element in root.iterfind(f".//*[@{_HREF}]"):
        address = element.get(_HREF, "")
        path = posixpath.normpath(posixpath.join(folder, address.removeprefix("#")))
        is_inside = {path, unquote(path)} & inside or path == "."  # a chart points at its sheet
        if address and not is_inside and name_of(element) != "a":
            had_pictures |= "image" in name_of(element)
            element.set(_HREF, "")
    return had_pictures
