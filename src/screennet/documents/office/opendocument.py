"""Taking out of an OpenDocument file whatever its copies must not show or depend on."""

import posixpath
from urllib.parse import unquote

from screennet.documents.office.kinds import Family
from screennet.documents.office.moment import Moment
from screennet.documents.office.package import Package
from screennet.documents.office.refusals import unsupported_kind
from screennet.documents.office.trees import (
    Element,
    attribute,
    child,
    enclosing,
    inherited,
    name_of,
    named,
    remove,
    remove_attribute,
    replace_by_text,
    unwrap,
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
)
# Fields that depend on the day, the machine or another file.
_CHANGING_FIELDS = (
    *("date", "time", "file-name", "template-name", "author-name", "author-initials"),
    *("dde-connection", "execute-macro", "conditional-text", "database-display", "database-name"),
    *("editing-duration", "editing-cycles", "modification-date", "modification-time"),
    *("print-date", "print-time", "printed-by", "creator"),
)


def kind_of_opendocument(package: Package) -> tuple[Family, str]:
    """Return its family, and the ending under which LibreOffice is to open it."""
    for name, kind in _KINDS.items():
        if child(package.parts.get("content.xml"), "body", name) is not None:
            return kind
    raise unsupported_kind("an archive that holds no text, spreadsheet, presentation or drawing")


def clean_opendocument(package: Package, moment: Moment, *, is_just_made: bool = False) -> bool:
    """Return whether it showed pictures from other files, which it now lacks.

    If LibreOffice has just made the file from an older kind, its fields hold today's date.
    """
    roots = {
        name: root
        for name, root in package.parts.items()
        if name_of(root) in ("document-content", "document-styles")
    }
    had_pictures = False
    for name, root in roots.items():
        folder = posixpath.dirname(name)  # an embedded object has a folder, and styles of its own
        styles = [
            x for x in (roots.get(posixpath.join(folder, "styles.xml")), root) if x is not None
        ]
        for element in named(root, *_NEVER_SHOWN, *_MACROS, *_FETCHERS):
            remove(element)
        _accept_changes(root, styles)
        _remove_hidden(root, styles)
        _freeze_fields(root, moment, is_just_made=is_just_made)
        _freeze_cells(root, moment)
        had_pictures |= _remove_links(root, folder, package)
    return had_pictures


def _with_property(
    elements: list[Element], styles: list[Element], kind: str, name: str, values: tuple[str, ...]
) -> list[Element]:
    """Pick the elements whose style has one of these values, among its properties of a kind."""
    found, parents = {}, {}
    for style in (x for root in styles for x in named(root, "style")):
        style_name = attribute(style, "name")
        parents[style_name] = attribute(style, "parent-style-name")
        if value := attribute(child(style, f"{kind}-properties"), name):
            found[style_name] = value
        else:  # the content's styles come last, and may reuse the names of the headers' styles
            found.pop(style_name, None)
    if not set(values) & set(found.values()):
        return []
    return [x for x in elements if inherited(attribute(x, "style-name"), found, parents) in values]


def _accept_changes(root: Element, styles: list[Element]) -> None:
    """Deleted content is kept in the list of changes, or else between two marks in the text."""
    regions = named(root, "changed-region")
    deleted = {attribute(x, "id") for x in regions if child(x, "deletion") is not None}
    for changes in named(root, "tracked-changes"):
        remove(changes)
    ends = {attribute(end, "change-id"): end for end in named(root, "change-end")}
    for start in named(root, "change-start"):
        if (change := attribute(start, "change-id")) in deleted and change in ends:
            _remove_between(start, ends[change])
    rows = named(root, "table-row")
    for row in _with_property(rows, styles, "table-row", "text-changes-only", ("false",)):
        if named(row, "change") and not "".join(row.itertext()).strip():
            table = enclosing(row, "table")
            remove(row)
            if table is not None and not named(table, "table-row"):
                remove(table)
    unwrap(root, "change", "change-start", "change-end")


def _remove_between(start: Element, end: Element) -> None:
    around_end = {end, *end.iterancestors()}
    element = start
    following: Element | None
    while (parent := element.getparent()) is not None and element is not end:
        if element in around_end:  # go down towards the end
            element.text, following = None, element[0]
        else:
            element.tail, following = None, element.getnext()
        while following is not None and following not in around_end:
            unwanted, following = following, following.getnext()
            unwanted.tail = None
            remove(unwanted)
        element = parent if following is None else following


def _remove_hidden(root: Element, styles: list[Element]) -> None:
    """LibreOffice would print some of it, and put more in bookmarks."""
    texts = named(root, "p", "h", "span")
    hidden = set(_with_property(texts, styles, "text", "display", ("none", "condition")))
    shown = set(_with_property(texts, styles, "text", "display", ("true",)))
    for text in hidden:
        if text.tag != root.tag and (kept := [x for x in text if x in shown]):
            text.text, text[:] = None, kept
            for span in kept:
                span.tail = None
        else:
            remove(text)
    for element in named(root, "section", "hidden-text", "hidden-paragraph"):
        is_hidden = attribute(element, "is-hidden") == "true"
        if is_hidden or attribute(element, "display") == "none":
            is_mark = name_of(element) == "hidden-paragraph"
            remove(enclosing(element, "p", "h") if is_mark else element)
    for sheet in _with_property(named(root, "table"), styles, "table", "display", ("false",)):
        remove_attribute(sheet, "print-ranges")  # LibreOffice prints a hidden sheet that has one
    _remove_hidden_shapes(root, styles)
    _freeze_references(root)


def _remove_hidden_shapes(root: Element, styles: list[Element]) -> None:
    unseen = ("none", "printer")
    layers = (x for part in styles for x in named(part, "layer"))
    hidden_layers = {attribute(x, "name") for x in layers if attribute(x, "display") in unseen}
    for holder in named(root, "page", "master-page", "g"):
        for shape in list(holder):
            if attribute(shape, "display") in unseen or attribute(shape, "layer") in hidden_layers:
                remove(shape)


def _freeze_references(root: Element) -> None:
    """A cross-reference to something that is gone would turn into an error message."""
    marks = named(root, "bookmark", "bookmark-start", "reference-mark", "reference-mark-start")
    targets = {attribute(mark, "name") for mark in marks}
    for reference in named(root, "bookmark-ref", "reference-ref"):
        if (
            enclosing(reference, "body") is not None
            and attribute(reference, "ref-name") not in targets
        ):
            replace_by_text(reference, "".join(reference.itertext()))


def _freeze_fields(root: Element, moment: Moment, *, is_just_made: bool) -> None:
    stand_ins = {"date": moment.date, "time": moment.time}
    for field in named(root, *_CHANGING_FIELDS):
        if attribute(field, "fixed") == "true":
            continue
        # In a sheet's header, the saved text is only a placeholder.
        is_placeholder = attribute(field, "time-value").startswith("0000") or (
            field.text in ("???", "00/00/0000", "00.00.0000", "00:00:00")
        )
        text = "".join(field.itertext())
        if (
            not text
            or is_placeholder
            or (is_just_made and name_of(field) in (*stand_ins, "file-name"))
        ):
            text = stand_ins.get(name_of(field), "")
        replace_by_text(field, text)
    for footer in named(root, "date-time-decl"):
        for key, source in footer.attrib.items():
            if source == "current-date":
                footer.attrib[key], footer.text = "fixed", moment.date


def _freeze_cells(root: Element, moment: Moment) -> None:
    if child(root, "body", "spreadsheet") is None:
        return
    for cell in root.xpath("//*[@*[local-name() = 'formula']]"):
        if attribute(cell, "value-type"):
            for name in ("formula", "number-matrix-rows-spanned", "number-matrix-columns-spanned"):
                remove_attribute(cell, name)
        else:
            _fix_formulas(cell, moment)
    for holder in named(root, "condition", "map", "named-expression"):
        _fix_formulas(holder, moment)
    for rule in named(root, "date-is"):  # it colours cells by today's date
        remove(rule)


def _fix_formulas(element: Element, moment: Moment) -> None:
    for key, value in element.attrib.items():
        element.set(key, moment.fix_formula(value, ";"))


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
