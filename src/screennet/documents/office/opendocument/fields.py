"""Putting the saved results of fields and formulas in their place."""

from screennet.documents.office.moment import Moment
from screennet.documents.office.trees import (
    Element,
    attribute,
    child,
    enclosing,
    name_of,
    named,
    remove,
    remove_attribute,
    replace_by_text,
)

# Fields that depend on the day, the machine or another file.
_CHANGING_FIELDS = (
    *("date", "time", "file-name", "template-name", "author-name", "author-initials"),
    *("dde-connection", "execute-macro", "conditional-text", "database-display", "database-name"),
    *("editing-duration", "editing-cycles", "modification-date", "modification-time"),
    *("print-date", "print-time", "printed-by", "creator"),
)
_FORMULA = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}formula"
_RESULTS = ("value-type", "value", *(f"{x}-value" for x in ("string", "date", "time", "boolean")))


def freeze_references(root: Element) -> None:
    """A cross-reference to something that is gone would turn into an error message."""
    marks = named(root, "bookmark", "bookmark-start", "reference-mark", "reference-mark-start")
    targets = {attribute(mark, "name") for mark in marks}
    for reference in named(root, "bookmark-ref", "reference-ref"):
        if (
            enclosing(reference, "body") is not None
            and attribute(reference, "ref-name") not in targets
        ):
            replace_by_text(reference, "".join(reference.itertext()))


def freeze_fields(root: Element, moment: Moment, *, is_just_made: bool) -> None:
    stand_ins = {"date": moment.date, "time": moment.time}
    for field in named(root, *_CHANGING_FIELDS):
        is_control = enclosing(field, "forms") is not None  # some have the names of fields
        if is_control or attribute(field, "fixed") == "true":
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


def freeze_cells(root: Element, moment: Moment, *, is_just_made: bool) -> None:
    """In a file that LibreOffice has just made, the formulas are those that had no result."""
    if child(root, "body", "spreadsheet") is None:
        return
    for cell in cells_with_formulas(root):
        is_constant = cell.get(_FORMULA) == "of:="  # as LibreOffice writes an .xls file's errors
        if attribute(cell, "value-type") and (is_constant or not is_just_made):
            for name in ("formula", "number-matrix-rows-spanned", "number-matrix-columns-spanned"):
                remove_attribute(cell, name)
        else:
            for name in _RESULTS:
                remove_attribute(cell, name)
            for paragraph in cell.findall("{*}p"):
                remove(paragraph)
            _fix_formulas(cell, moment)
    for holder in named(root, "condition", "map", "named-expression"):
        _fix_formulas(holder, moment)
    for rule in named(root, "date-is"):  # it colours cells by today's date
        remove(rule)


def cells_with_formulas(root: Element) -> list[Element]:
    return list(root.iterfind(f".//{{*}}spreadsheet//*[@{_FORMULA}]"))


def _fix_formulas(element: Element, moment: Moment) -> None:
    for key, value in element.attrib.items():
        element.set(key, moment.fix_formula(value, ";"))
