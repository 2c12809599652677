"""Taking out the shapes that are hidden with their rows or columns. LibreOffice prints them."""

from screennet.documents.office.trees import Element, attribute, child, named, remove

_COLUMNS = 16_384  # the most that a sheet can have


def remove_flattened_shapes(sheet: Element, drawing: Element) -> None:
    rows, number = set(), 0
    for row in sheet.iterfind("{*}sheetData/*"):
        number = int(row.get("r", number + 1))
        if _is_hidden(row):
            rows.add(number - 1)
    columns = {
        column
        for span in sheet.iterfind("{*}cols/*")
        if _is_hidden(span)
        for column in range(int(span.get("min", 1)) - 1, min(int(span.get("max", 0)), _COLUMNS))
    }
    for anchor in named(drawing, "twoCellAnchor"):
        is_line = child(anchor, "cxnSp") is not None or (
            attribute(child(anchor, "sp", "spPr", "prstGeom"), "prst") == "line"
        )
        if not is_line and (_is_flat(anchor, "row", rows) or _is_flat(anchor, "col", columns)):
            remove(anchor)


def _is_hidden(line: Element) -> bool:
    return line.get("hidden") in ("1", "true")


def _is_flat(anchor: Element, axis: str, hidden: set[int]) -> bool:
    """Each corner is a row or a column, from 0, and an offset into it."""
    first, start, last, end = (
        int(anchor.findtext(f"{{*}}{corner}/{{*}}{name}") or 0)
        for corner in ("from", "to")
        for name in (axis, f"{axis}Off")
    )
    reaches_into_last = end > (start if first == last else 0)
    return hidden.issuperset(range(first, last + reaches_into_last))
