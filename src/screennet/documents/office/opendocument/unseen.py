"""Taking out tracked deletions, and hidden text and shapes."""

import re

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
    set_attribute,
    unwrap,
)

_DRAWING = {"drawing": "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"}
_ANCHOR_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}anchor-type"
# No width or height, but for rounding.
_NO_LENGTH = re.compile(r"0(\.00\d*|\.0*)?[a-z]*")


def accept_changes(root: Element, styles: list[Element]) -> None:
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


def remove_hidden(root: Element, styles: list[Element], *, is_just_made: bool) -> None:
    """LibreOffice would print some of it, and put more in bookmarks."""
    texts = named(root, "p", "h", "span")
    hidden = set(_with_property(texts, styles, "text", "display", ("none", "condition")))
    shown = set(_with_property(texts, styles, "text", "display", ("true",)))
    if not is_just_made:  # in Word, a shape is hidden only with its own anchor
        shapes = root.iterfind(f".//*[@{_ANCHOR_TYPE}]")
        for shape in [x for x in shapes if _is_anchored_in(hidden, x)]:
            remove(shape)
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
    for kind in ("table-row", "table-column"):
        for group in (
            x for x in named(root, f"{kind}-group") if attribute(x, "display") == "false"
        ):
            for line in named(group, kind):
                set_attribute(line, "visibility", "collapse")
    _remove_hidden_shapes(root, styles)


def _is_anchored_in(hidden: set[Element], shape: Element) -> bool:
    """Writer hides a shape with the character after its anchor, or with its paragraph's text."""
    kind, holder = shape.get(_ANCHOR_TYPE), shape.getparent()
    if kind not in ("char", "paragraph") or holder is None or hidden.isdisjoint(holder):
        return False
    if kind == "char" and not shape.tail and shape.getnext() in hidden:
        return True
    rest = (
        x for x in holder if x not in hidden and x.get(_ANCHOR_TYPE) not in ("char", "paragraph")
    )
    has_text = holder.text or any(x.tail for x in holder)
    return not has_text and not any(x.get(_ANCHOR_TYPE) or "".join(x.itertext()) for x in rest)


def _remove_hidden_shapes(root: Element, styles: list[Element]) -> None:
    unseen = ("none", "printer")
    layers = (x for part in styles for x in named(part, "layer"))
    hidden_layers = {attribute(x, "name") for x in layers if attribute(x, "display") in unseen}
    for shape in root.xpath("//drawing:*[not(self::drawing:layer)]", namespaces=_DRAWING):
        if attribute(shape, "display") in unseen or attribute(shape, "layer") in hidden_layers:
            link = shape.getparent()
            remove(link if name_of(link) == "a" and len(link) == 1 and not link.text else shape)
    # Hiding a sheet's rows or columns flattens the shapes in them, but their text would stick out.
    for sheets in named(root, "spreadsheet"):
        for shape in named(sheets, "custom-shape", "rect", "frame"):
            is_flat = any(_NO_LENGTH.fullmatch(attribute(shape, x)) for x in ("width", "height"))
            if is_flat and (name_of(shape) == "frame" or "".join(shape.itertext()).strip()):
                remove(shape)


def _with_property(
    elements: list[Element], styles: list[Element], kind: str, name: str, values: tuple[str, ...]
) -> list[Element]:
    """Pick the elements whose style has one of these values, among its properties of a kind."""
    found, parents = {}, {}
    families = ("text", "paragraph") if kind == "text" else (kind,)
    for style in (x for root in styles for x in named(root, "style")):
        if attribute(style, "family") not in families:
            continue
        style_name = attribute(style, "name")
        parents[style_name] = attribute(style, "parent-style-name")
        if value := attribute(child(style, f"{kind}-properties"), name):
            found[style_name] = value
        else:  # the content's styles come last, and may reuse the names of the headers' styles
            found.pop(style_name, None)
    if not set(values) & set(found.values()):
        return []
    return [x for x in elements if inherited(attribute(x, "style-name"), found, parents) in values]
