"""Making a Word file's XML say only what its final, printed form shows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from screennet.documents.office.package import Package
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
from screennet.errors import DocumentError

# These fields depend on the layout, or are more than their result. Any other could depend on the
# day, the machine, another file or hidden text, so it gives way to the result that was saved.
LIVE_FIELDS = frozenset(
    name
    for kind in (
        "PAGE NUMPAGES SECTIONPAGES PAGEREF NOTEREF TOC HYPERLINK",
        "SEQ AUTONUM AUTONUMLGL AUTONUMOUT LISTNUM",
        "SYMBOL EQ ADVANCE EMBED SHAPE MACROBUTTON FORMTEXT FORMCHECKBOX FORMDROPDOWN",
    )
    for name in kind.split()
)
_COMMENT_MARKS = ("commentRangeStart", "commentRangeEnd", "commentReference")
# What remains of tracking once the deleted content is gone. LibreOffice would colour it.
_REVISION_MARKS = (
    *("moveFromRangeStart", "moveFromRangeEnd", "moveToRangeStart", "moveToRangeEnd", "cellIns"),
    *(f"{kind}PrChange" for kind in ("r", "p", "sect", "tbl", "tr", "tc")),
    *("tblPrExChange", "tblGridChange", "numberingChange", "cellMerge"),
)
_PARTS_OF_FIELDS = ("fldChar", "instrText")


def clean_word(package: Package) -> None:
    styles = _HiddenStyles(package.roots("styles"))
    stories = package.roots("document", "hdr", "ftr", "footnotes", "endnotes")
    for root in (*stories, *package.roots("styles", "numbering")):
        for mark in named(root, *_COMMENT_MARKS, *_REVISION_MARKS):
            remove(mark)
    for story in stories:
        if named(story, "altChunk"):
            raise DocumentError(
                "holds content that Word has yet to merge into it, which LibreOffice would lose; "
                "open it in Word and save it"
            )
        _accept_changes(story)
        _remove_hidden(story, styles)
        _freeze_fields(story)
    _remove_unused_notes(package)
    for comments in package.roots("comments", "commentsEx"):
        del comments[:]


def _accept_changes(story: Element) -> None:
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


class _HiddenStyles:
    def __init__(self, roots: list[Element]) -> None:
        self._hides: dict[str, bool] = {}
        self._parents: dict[str, str] = {}
        for style in (x for root in roots for x in named(root, "style")):
            name = attribute(style, "styleId")
            self._parents[name] = attribute(child(style, "basedOn"), "val")
            if (hides := _switch(child(style, "rPr", "vanish"))) is not None:
                self._hides[name] = hides

    def hide(self, properties: Element | None, paragraph: Element | None) -> bool:
        """Say whether text with these run properties is hidden in this paragraph."""
        if (hides := _switch(child(properties, "vanish"))) is not None:
            return hides
        return bool(self._hides) and any(
            inherited(attribute(style, "val"), self._hides, self._parents)
            for style in (child(properties, "rStyle"), child(paragraph, "pPr", "pStyle"))
        )


def _switch(element: Element | None) -> bool | None:
    return None if element is None else attribute(element, "val") not in ("0", "false", "off")


def _remove_hidden(story: Element, styles: _HiddenStyles) -> None:
    """LibreOffice would not print it, but would put it in bookmarks."""
    for mark in named(story, "hidden"):
        if _switch(mark) and enclosing(mark, "trPr") is not None:
            _remove_row_or_cell(enclosing(mark, "tr"))
    for run in named(story, "r"):
        # In an equation, a run has two sets of properties, and those of its text come last.
        *_, properties = None, *run.findall("{*}rPr")
        if styles.hide(properties, enclosing(run, "p")):
            run[:] = [x for x in run if name_of(x) in ("rPr", *_PARTS_OF_FIELDS)]
    for paragraph in named(story, "p"):
        has_hidden_end = styles.hide(child(paragraph, "pPr", "rPr"), paragraph)
        if has_hidden_end and not named(paragraph, "t", "drawing", "pict", "object", "sectPr"):
            _join_to_next(paragraph)


@dataclass
class _Field:
    """A field is spread over runs: a mark, its instruction, a mark, its result, and a mark."""

    instruction: str = ""
    has_reached_result: bool = False
    all_but_result: list[Element] = field(default_factory=list)


def _freeze_fields(story: Element) -> None:
    for simple in named(story, "fldSimple"):
        if not _is_live(attribute(simple, "instr")):
            simple.tag = "frozen"
    unwrap(story, "frozen")
    fields: list[_Field] = []
    for element in story.findall(".//{*}r/*"):
        mark = attribute(element, "fldCharType") if name_of(element) == "fldChar" else ""
        if mark == "begin":
            fields.append(_Field())
        if not fields or name_of(element) == "rPr":
            continue
        for one in fields:
            if not one.has_reached_result or (mark and one is fields[-1]):
                one.all_but_result.append(element)
        if name_of(element) == "instrText":
            fields[-1].instruction += element.text or ""
        elif mark == "separate":
            fields[-1].has_reached_result = True
        elif mark == "end" and not _is_live((ended := fields.pop()).instruction):
            for part in ended.all_but_result:
                remove(part)


def _is_live(instruction: str) -> bool:
    words = instruction.replace("\\", " ").replace('"', " ").upper().split()
    return bool(words) and words[0] in LIVE_FIELDS


def _remove_unused_notes(package: Package) -> None:
    """Some versions of LibreOffice pair notes with their references by order, and not by id."""
    for kind in ("footnote", "endnote"):
        references = (x for y in package.roots("document") for x in named(y, f"{kind}Reference"))
        used = {attribute(reference, "id") for reference in references}
        for note in (x for root in package.roots(f"{kind}s") for x in named(root, kind)):
            is_separator = attribute(note, "type") not in ("", "normal")
            if not is_separator and attribute(note, "id") not in used:
                remove(note)
