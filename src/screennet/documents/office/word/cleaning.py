"""The steps of cleaning a Word file, and those that need no module of their own."""

from screennet.documents.office.findings import Findings
from screennet.documents.office.moment import Moment
from screennet.documents.office.package import Package
from screennet.documents.office.trees import (
    Element,
    attribute,
    child,
    named,
    new_like,
    remove,
    unwrap,
)
from screennet.documents.office.word.fields import Fields, spell_out_simple_fields
from screennet.documents.office.word.unseen import (
    HiddenStyles,
    accept_changes,
    remove_hidden,
    switch,
)
from screennet.errors import DocumentError

STORIES = ("document", "hdr", "ftr", "footnotes", "endnotes")
_COMMENT_MARKS = ("commentRangeStart", "commentRangeEnd", "commentReference")
# What remains of tracking once the deleted content is gone. LibreOffice would colour it.
_REVISION_MARKS = (
    *("moveFromRangeStart", "moveFromRangeEnd", "moveToRangeStart", "moveToRangeEnd", "cellIns"),
    *(f"{kind}PrChange" for kind in ("r", "p", "sect", "tbl", "tr", "tc")),
    *("tblPrExChange", "tblGridChange", "numberingChange", "cellMerge"),
)
_LINK_STYLE = "PlainLink"


def clean_word(package: Package, moment: Moment) -> Findings:
    styles, stories = HiddenStyles(package.roots("styles")), package.roots(*STORIES)
    for root in (*stories, *package.roots("styles", "numbering")):
        for mark in named(root, *_COMMENT_MARKS, *_REVISION_MARKS):
            remove(mark)
    for story in stories:
        if named(story, "altChunk"):
            raise DocumentError(
                "holds content that Word has yet to merge into it, which LibreOffice would lose; "
                "open it in Word and save it"
            )
        _remove_unseen(story, styles)
        for mark in named(story, "webHidden"):  # Word prints such text, and LibreOffice does not
            remove(mark)
    _remove_unused_notes(package)
    for comments in package.roots("comments", "commentsEx"):
        del comments[:]

    are_stale = any(switch(child(x, "updateFields")) for x in package.roots("settings"))
    fields = Fields(stories, moment, are_stale=are_stale)
    for story in stories:
        fields.freeze(story)
    links = (link for story in stories for link in named(story, "hyperlink"))
    _keep_links(package, [*fields.linked_runs, *(run for x in links for run in named(x, "r"))])
    return Findings(
        has_running_heads=fields.has_running_heads, has_page_formula=fields.has_page_formula
    )


def _remove_unseen(story: Element, styles: HiddenStyles) -> None:
    """Content controls give way to their content too, since LibreOffice garbles many.

    Word fills a text control that is bound to data from that data, and so does LibreOffice.
    Such a one stays, unless that would bring back text that was deleted or hidden.
    """
    bound = {x: _text_of(x) for x in named(story, "sdt") if _is_bound_text(x)}
    _unwrap_controls(story, [x for x in named(story, "sdt") if x not in bound])
    accept_changes(story)
    spell_out_simple_fields(story)
    remove_hidden(story, styles)
    _unwrap_controls(story, [x for x, text in bound.items() if not text or _text_of(x) != text])


def _is_bound_text(control: Element) -> bool:
    return all(child(control, "sdtPr", name) is not None for name in ("dataBinding", "text"))


def _text_of(control: Element) -> str:
    return "".join(text.text or "" for text in named(control, "t", "delText"))


def _unwrap_controls(story: Element, controls: list[Element]) -> None:
    for control in controls:
        control[:] = control.findall("{*}sdtContent/*")
        control.tag = "unwanted"
    unwrap(story, "unwanted")


def _keep_links(package: Package, runs: list[Element]) -> None:
    """LibreOffice 7.4 drops a link whose text has no character style, so it gets an empty one."""
    for styles in package.roots("styles"):
        styles.append(style := new_like(styles, "style", type="character", styleId=_LINK_STYLE))
        style.append(new_like(styles, "name", val=_LINK_STYLE))
    for run in runs:
        if (properties := child(run, "rPr")) is None:
            run.insert(0, properties := new_like(run, "rPr"))
        if child(properties, "rStyle") is None:
            properties.insert(0, new_like(run, "rStyle", val=_LINK_STYLE))


def _remove_unused_notes(package: Package) -> None:
    """Some versions of LibreOffice pair notes with their references by order, and not by id."""
    for kind in ("footnote", "endnote"):
        references = (x for y in package.roots("document") for x in named(y, f"{kind}Reference"))
        used = {attribute(reference, "id") for reference in references}
        for note in (x for root in package.roots(f"{kind}s") for x in named(root, kind)):
            is_separator = attribute(note, "type") not in ("", "normal")
            if not is_separator and attribute(note, "id") not in used:
                remove(note)
