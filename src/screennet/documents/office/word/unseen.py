"""Taking tracked deletions and hidden text out of a story: a body, a header or the notes."""

from collections.abc import Iterator

from screennet.documents.office.trees import (
    Element,
    attribute,
    child,
    enclosing,
    inherited,
    name_of,
    named,
    remove,
    unwrap,
)


def accept_changes(story: Element) -> None:
    for field in named(story, "fldSimple"):
        if named(field, "delText") and not named(field, "t"):
            remove(field)
    ended_paragraphs = []
    for mark in named(story, "del", "moveFrom", "cellDel"):
        if (holder := mark.getparent()) is None:
            continue
        match name_of(holder):
            case "trPr" | "tcPr":
                _remove_row_or_cell(holder.getparent())
            case "ctrlPr":  # a part of an equation, such as a fraction
                remove(next(_parents_of_properties(holder), None))
            case "rPr":
                properties = holder.getparent()
                is_paragraph = properties is not None and name_of(properties) == "pPr"
                ended_paragraphs += [enclosing(mark, "p")] if is_paragraph else []
        remove(mark)
    unwrap(story, "ins", "moveTo")
    for paragraph in ended_paragraphs:
        if paragraph is not None:
            _join_to_next(paragraph)


def _parents_of_properties(element: Element) -> Iterator[Element]:
    return (x for x in element.iterancestors() if not name_of(x).endswith("Pr"))


def _remove_row_or_cell(element: Element | None) -> None:
    """A row with no cell goes too, and so does a table with no row."""
    while element is not None:
        name = name_of(element)
        holder = enclosing(element, {"tc": "tr", "tr": "tbl"}.get(name, "body"))
        remove(element)
        is_emptied = name != "tbl" and holder is not None and not named(holder, name)
        element = holder if is_emptied else None


def _join_to_next(paragraph: Element) -> None:
    """Remove a paragraph's end, as Word does: the joined one has the second's properties."""
    following = next(paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt"), None)
    if following is None:
        return
    if name_of(following) == "p":
        start = 0 if child(following, "pPr") is None else 1
        following[start:start] = [x for x in paragraph if name_of(x) != "pPr"]
    if not named(paragraph, "r"):
        remove(paragraph)


class HiddenStyles:
    def __init__(self, roots: list[Element]) -> None:
        self._hides: dict[str, bool] = {}
        self._parents: dict[str, str] = {}
        for style in (x for root in roots for x in named(root, "style")):
            name = attribute(style, "styleId")
            self._parents[name] = attribute(child(style, "basedOn"), "val")
            if (hides := switch(child(style, "rPr", "vanish"))) is not None:
                self._hides[name] = hides

    def hide(self, properties: Element | None, paragraph: Element | None) -> bool:
        """Say whether text with these run properties is hidden in this paragraph."""
        if (hides := switch(child(properties, "vanish"))) is not None:
            return hides
        return bool(self._hides) and any(
            inherited(attribute(style, "val"), self._hides, self._parents)
            for style in (child(properties, "rStyle"), child(paragraph, "pPr", "pStyle"))
        )


def switch(element: Element | None) -> bool | None:
    """Read a property that is on, off or not given."""
    return None if element is None else attribute(element, "val") not in ("0", "false", "off")


def remove_hidden(story: Element, styles: HiddenStyles) -> None:
    """LibreOffice would not print it, but would put it in bookmarks."""
    for mark in named(story, "hidden"):
        if switch(mark) and enclosing(mark, "trPr") is not None:
            _remove_row_or_cell(enclosing(mark, "tr"))
    for run in named(story, "r"):
        # In an equation, a run has two sets of properties, and those of its text come last.
        *_, properties = None, *run.findall("{*}rPr")
        if styles.hide(properties, enclosing(run, "p")):
            # A field's marks must stay paired. With no instruction between them, it shows nothing.
            run[:] = [x for x in run if name_of(x) in ("rPr", "fldChar")]
    for paragraph in named(story, "p"):
        has_hidden_end = styles.hide(child(paragraph, "pPr", "rPr"), paragraph)
        if has_hidden_end and not named(paragraph, "t", "drawing", "pict", "object", "sectPr"):
            _join_to_next(paragraph)
