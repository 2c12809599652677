"""Building a copy that keeps its source's text, tags and fields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf import losses
from screennet.documents.pdf.copy import Skeleton, warnings_of
from screennet.documents.pdf.letters import Letters, Wording
from screennet.documents.pdf.navigation import Navigation
from screennet.documents.pdf.structure import outline, standards
from screennet.documents.pdf.structure.covering import covered_figures
from screennet.documents.pdf.structure.fields import Fields, Widget
from screennet.documents.pdf.structure.file import CopyFile, PageStreams
from screennet.documents.pdf.structure.flat_tags import FlatMarks
from screennet.documents.pdf.structure.frame import Frame
from screennet.documents.pdf.structure.pages import TypesetPages
from screennet.documents.pdf.structure.parts import PageParts
from screennet.documents.pdf.structure.renumbering import TellingFontError
from screennet.documents.pdf.structure.resources import Resources
from screennet.documents.pdf.structure.source import Source, UnfitError
from screennet.documents.pdf.structure.standards import Claims
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Reference, parse, string_of
from screennet.documents.pdf.structure.tag_tree import Marked, TagTree
from screennet.documents.pdf.structure.tags import Contents, CopiedPage, Tags
from screennet.documents.pdf.structure.unpainted import whole_text, with_unpainted
from screennet.documents.pdf.withheld import Secrets
from screennet.imaging.arrays import Pixels

_PDF_UA = "PDF/UA status"
_SOME_FIELDS = "way to fill in some form fields, which are drawn into their pages"
_TELLING_FONT = "some of its pages are flattened, since a font of theirs might spell hidden words"
_PRINTS = 4
_TRANSITION = ("S", "D", "Dm", "M", "Di", "SS", "B")


@dataclass
class _Page:
    original: Reference
    entries: Entries = field(default_factory=dict)
    """To add to the skeleton's."""
    streams: list[Indirect] | None = None
    """Those that each copy writes anew, unless the page is flattened."""
    marked: list[tuple[Marked, Indirect | None, int]] = field(default_factory=list)
    """Each of the source's marked contents, the form that has it if any, and its new MCID."""
    widgets: list[Widget] = field(default_factory=list)


class Builder:
    """It adds to a `Skeleton`, which has the boxes, the flattened pages and the navigation.

    Make it before the source's loops are cut, since that removes its tags.
    """

    def __init__(self, document: pymupdf.Document, password: str | None) -> None:
        self._skeleton, self._source = Skeleton(document, password), Source(document)
        self._lost = list(losses.left_out(document))
        self._resources = Resources(self._source)
        self._typeset = TypesetPages(self._source, self._resources)
        self._fields = Fields(self._source, self._resources)
        self._contents = Contents()
        self._pages: dict[int, _Page] = {}
        self._whole_texts: dict[int, str] = {}
        self._has_telling_font = False

    def add(
        self, original: pymupdf.Page, letters: Letters | None, pixels: Pixels, rotation: int
    ) -> None:
        """Add a flattened page, as `Skeleton.add` does."""
        page, tags = _Page(Reference(original.xref)), None
        if letters is not None and (listed := self._tree.marked.get(original.xref)):
            marks = FlatMarks.of(self._source, original, listed, letters, pixels)
            page.marked = [(marked, None, mcid) for mcid, marked in enumerate(marks.marked)]
            self._contents.partly_hidden |= marks.partly_hidden
            tags = marks.tags
        self._skeleton.add(original, letters, pixels, rotation, tags)
        self._fields.add(original, set())
        self._note_what_is_hidden(original)
        self._pages[original.number] = page

    def fillable(self, original: pymupdf.Page, wording: Wording, pixels: Pixels) -> set[int]:
        """Return the numbers of the widgets that a typeset page need not draw."""
        return self._fields.fillable(original, wording, pixels)

    def new_codes(self, font: bytes, codes: Iterable[bytes]) -> dict[bytes, bytes]:
        """This is a `NewCodes`. It raises `UnfitError` if the page must be flattened."""
        try:
            return self._resources.fonts.new_codes(parse(font), codes)
        except TellingFontError:
            self._has_telling_font = True
            raise

    def add_typeset(
        self, original: pymupdf.Page, parts: PageParts, pixels: Pixels, rotation: int
    ) -> bool:
        """Add a page that stays text, or return false if it must be flattened."""
        xref = original.xref
        try:
            made = self._typeset.make(Reference(xref), parts)
        except UnfitError as error:
            self._has_telling_font |= isinstance(error, TellingFontError)
            return False
        self._skeleton.add_empty(original, pixels).set_rotation(rotation)
        pairs = list(zip(parts.parts, made.streams, strict=True))
        self._pages[original.number] = _Page(
            Reference(xref),
            made.entries,
            [stream for part, stream in pairs if not part.constant],
            [
                (Marked(xref, *old), None if stream is made.streams[0] else stream, mcid)
                for part, stream in pairs
                for mcid, old in sorted(part.tagged.items())
            ],
            self._fields.add(original, set(parts.fields)),
        )
        self._contents.partly_hidden |= {Marked(xref, *old) for old in parts.partly_hidden}
        self._note_what_is_hidden(original)
        return True

    def finish(self, secrets: Secrets) -> tuple[CopyFile, list[str]]:
        """Call this once, when every page has been added. It also returns warnings."""
        known = {n: with_unpainted(x, self._whole_texts[n]) for n, x in secrets.pages.items()}
        secrets = replace(secrets, pages=known, looks_within_words=True)
        source, navigation = self._source, self._skeleton.describe(secrets)
        frame = Frame(self._skeleton.copy)
        pages = {number: frame.page(place) for place, number in enumerate(self._pages)}
        for number, copy in pages.items():
            self._finish_page(self._pages[number], CopiedPage(number, copy))
        catalogue, withheld = frame.catalogue.value, navigation.withheld
        is_link_mute = self._finish_links(navigation, frame, pages, secrets)
        if navigation.bookmarks:
            bookmarks = {frame.object(x): own for x, own in navigation.bookmarks.items()}
            outline.style_bookmarks(source, catalogue["Outlines"], bookmarks)
        catalogue |= outline.opening(source, pages, secrets)
        catalogue["AcroForm"] = self._fields.finish(secrets)
        tags = Tags(source, self._contents, secrets)
        if root := tags.copy(self._tree.root):
            marking = source.picked(source.catalogue.get("MarkInfo"), ["Marked", "Suspects"])
            catalogue |= {"StructTreeRoot": root, "MarkInfo": marking or None}
        withheld += ["tags' descriptions"] * tags.has_withheld
        withheld += ["fields' hints or choices"] * self._fields.has_withheld

        stated, descriptions = Claims.of(source), frame.descriptions
        if stated.title and not secrets.may_be_in_description(stated.title) and stated.accessible:
            descriptions.value["Title"] = descriptions.value.get("Title") or string_of(stated.title)
        is_accessible = (
            bool(root and descriptions.value.get("Title"))
            and not (tags.has_withheld or self._fields.has_withheld or self._fields.has_fixed)
            # Without some of its headings, or with a comment that is only drawn, it would mislead.
            and not (secrets.is_excerpt or tags.has_lost_elements or is_link_mute)
        )
        claims = self._claims(stated, is_tagged=bool(root), is_accessible=is_accessible)
        self._state(claims, catalogue, descriptions.value, pages)
        self._resources.fonts.finish(lists_glyphs=claims.archival == 1)

        images = map(frame.object, self._skeleton.images)
        streams = [
            PageStreams([next(images)], is_flat=True)
            if x.streams is None
            else PageStreams(x.streams)
            for x in self._pages.values()
        ]
        trailer = {"Root": frame.catalogue, "Info": None if claims.archival == 4 else descriptions}
        version = {1: "1.4", 4: "2.0"}.get(claims.archival, "1.7")
        file = CopyFile.of(trailer, streams, version, is_compact=version != "1.4")
        lost = self._losses(stated, claims, is_tagged=bool(root))
        warnings = [*(f"its copies have no {x}" for x in lost), *warnings_of(withheld)]
        return file, warnings + [_TELLING_FONT] * self._has_telling_font

    @property
    def is_protected(self) -> bool:
        return self._skeleton.is_protected

    def protect(self, path: Path) -> None:
        self._skeleton.protect(path, is_compact=True)

    def close(self) -> None:
        self._skeleton.close()

    @cached_property
    def _tree(self) -> TagTree:
        return TagTree(self._source)

    def _note_what_is_hidden(self, original: pymupdf.Page) -> None:
        self._whole_texts[original.number] = whole_text(original)
        if described := self._tree.described.get(original.xref):
            self._contents.partly_hidden |= covered_figures(self._source, original, described)

    def _finish_page(self, page: _Page, copied: CopiedPage) -> None:
        source, copy = self._source, copied.copy
        copy.value |= page.entries | source.picked(page.original, ["Tabs", "Dur"])
        transition = source.entries(page.original).get("Trans")
        copy.value["Trans"] = source.picked(transition, _TRANSITION) or None
        for marked, form, mcid in page.marked:
            self._contents.marked[marked].append((copied, form or copy, mcid))
        for widget in page.widgets:
            widget.copy.value["P"] = copy
            copy.value.setdefault("Annots", []).append(widget.copy)
            self._contents.annotations[widget.reference] = copied, widget.copy

    def _finish_links(
        self, navigation: Navigation, frame: Frame, pages: dict[int, Indirect], secrets: Secrets
    ) -> bool:
        """Say whether a link has lost its description."""
        source, is_any_mute = self._source, False
        links = {frame.object(xref): link for xref, link in navigation.links.items()}
        for number, page in pages.items():
            for copy in (x for x in page.value.get("Annots", ()) if x in links):
                original = Reference(mupdf.pdf_to_num(links[copy].entries))
                copy.value["F"] = _PRINTS  # as PDF/A asks
                if original.number and self._pages[number].streams is not None:
                    copy.value |= outline.link_looks(source, original)
                    copy.value["F"] = source.plain(source.entries(original).get("F"))
                if text := source.text(source.entries(original).get("Contents")):
                    is_covered = secrets.pages[number].covers(links[copy].area)
                    is_told = is_covered or secrets.are_in(text, number)
                    copy.value["Contents"] = None if is_told else string_of(text)
                    is_any_mute |= is_told
                self._contents.annotations[original] = CopiedPage(number, page), copy
        return is_any_mute

    def _claims(self, stated: Claims, *, is_tagged: bool, is_accessible: bool) -> Claims:
        """Return those of the source's claims that hold for the copy."""
        # Part 2 of PDF/UA asks for namespaces, and for links to tags, which a copy does not keep.
        claims = replace(stated, accessible=int(stated.accessible == 1 and is_accessible))
        is_lacking = stated.level == "A" and not is_tagged
        if self._skeleton.is_protected or is_lacking or (stated.archival < 4 and not stated.level):
            claims = replace(claims, archival=0)
        if stated.archival == 1 and self._typeset.has_transparency:
            claims = replace(claims, archival=0)
        return replace(claims, accessible=0) if stated.archival == 4 else claims

    def _state(
        self, claims: Claims, catalogue: Entries, descriptions: Entries, pages: dict[int, Indirect]
    ) -> None:
        has_type = any(page.streams is not None for page in self._pages.values())
        kinds = {"GTS_PDFA1", "GTS_PDFX"} if has_type or claims.archival else set()
        intents = standards.output_intents(self._source, self._resources, kinds)
        if claims.archival:
            if not intents:
                intents = [standards.srgb_intent()]
            elif intents[0]["DestOutputProfile"].value.get("N") != 3:  # but pictures are in RGB
                space = Indirect(["ICCBased", standards.srgb_intent()["DestOutputProfile"]])
                listed = [page.value["Resources"] for page in pages.values()]
                for named in (*listed, *self._typeset.resource_lists):
                    own = named.value if isinstance(named, Indirect) else named
                    own.setdefault("ColorSpace", {}).setdefault("DefaultRGB", space)
        catalogue["OutputIntents"] = intents or None
        if claims.archival or claims.accessible:
            catalogue["Metadata"] = standards.metadata(claims, descriptions)

    def _losses(self, stated: Claims, claims: Claims, *, is_tagged: bool) -> Iterator[str]:
        fields = self._fields
        kept = {losses.TAGS: is_tagged, losses.PDF_A: claims.archival, losses.FIELDS: True}
        yield from (x for x in self._lost if not kept.get(x))
        if fields.has_fixed:
            yield _SOME_FIELDS if fields.kept else losses.FIELDS
        if fields.has_lost_scripts and losses.SCRIPTS not in self._lost:
            yield losses.SCRIPTS
        if stated.accessible and not claims.accessible:
            yield _PDF_UA
