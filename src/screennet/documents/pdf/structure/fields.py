"""Form fields that stay fillable. A field keeps only a value that shows, and no actions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.letters import Wording
from screennet.documents.pdf.navigation import is_off, pixels_in
from screennet.documents.pdf.structure.covering import UnderFields
from screennet.documents.pdf.structure.drawings import Drawing
from screennet.documents.pdf.structure.resources import Resources
from screennet.documents.pdf.structure.source import Source, UnfitError
from screennet.documents.pdf.structure.syntax import (
    Entries,
    Indirect,
    Reference,
    Value,
    string_of,
    text_of,
)
from screennet.documents.pdf.structure.watching import PLACES_A_POINT, Watcher, near, shown_at
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.documents.pdf.withheld import DARKEST_BAR, Secrets
from screennet.imaging.arrays import Pixels

_PASSWORD, _PUSH_BUTTON, _FILE_CHOICE, _RICH_TEXT = 1 << 13, 1 << 16, 1 << 20, 1 << 25
_COMB = 1 << 24
_FIELD = ("FT", "Ff", "Q", "MaxLen", "TI")
# A box that is not ticked has a look for when it is. That is a glyph or two, and never words.
_MOST_BYTES_OF_A_TICK = 4
# With a bevel, a frame has 14 and a round button about 30. A word drawn as curves has more.
_SEGMENTS_OF_A_FRAME, _SEGMENTS_OF_A_TICK = 20, 48
_FRAME_SHARE = 0.2  # of a button's width, on each side
# A field's letters carry no mark, so those of a page's fields may fill only this share of it.
_MOST_UNMARKED_SHARE = 0.1
_LETTER_POINTS = 10  # the usual size of what is typed
_STYLE = re.compile(rb"/[^\s/]+\s+[-.\d]+\s+Tf|(?:[-.\d]+\s+){1,4}(?:g|rg|k)\b")


@dataclass(frozen=True)
class Widget:
    reference: Reference
    page: int
    copy: Indirect
    shown: str
    """The text that it draws, all of which can be read."""


class Fields:
    def __init__(self, source: Source, resources: Resources) -> None:
        self._source, self._resources = source, resources
        self._form = source.entries(source.catalogue.get("AcroForm"))
        self._fonts: Entries = {}
        self._fit: dict[int, Widget] = {}
        self.kept: list[Widget] = []
        self.has_fixed = False
        """Whether a field that could be filled in has become a part of its page."""
        self.has_lost_scripts = False
        self.has_withheld = False

    def fillable(self, page: pymupdf.Page, wording: Wording, pixels: Pixels) -> set[int]:
        """Choose the widgets that can stay as they are, and return their numbers."""
        self._fit, filled = {}, {}
        widgets, under = list(self._widgets_of(page)), UnderFields(page)
        shown = shown_at(wording.letters) if widgets else {}
        for reference, annotation in widgets:
            with (watcher := Watcher()).watching() as arguments:
                mupdf.pdf_run_annot(annotation, *arguments)
            area = pymupdf.Rect(mupdf.pdf_bound_widget(annotation))
            if self._kind_of(reference) == "Btn":
                all_show = self._shows_its_state(reference, page, pixels, area)
            else:
                all_show = all(
                    letter.isspace() or any(letter in shown[x] for x in near(place) if x in shown)
                    for _, place, letter in watcher.letters
                )
            hides = watcher.paints and under.is_covered_by(annotation, area)
            if all_show and not hides and not watcher.has_pictures:
                try:
                    copy = Indirect(self._looks(reference))
                except UnfitError:
                    continue
                text = "".join(letter for *_, letter in watcher.letters)
                self._fit[reference.number] = Widget(reference, page.number, copy, text)
                filled[reference.number] = _area_of_letters(watcher, area)
        room = _MOST_UNMARKED_SHARE * abs(page.rect)
        for number in sorted(filled, key=filled.__getitem__):
            if (room := room - filled[number]) < 0:
                del self._fit[number]
        return set(self._fit)

    def add(self, page: pymupdf.Page, numbers: set[int]) -> list[Widget]:
        """Keep those of the page's fillable widgets. The others are drawn into it."""
        order = self._source.items(self._source.entries(Reference(page.xref)).get("Annots"))
        widgets = [self._fit[x.number] for x in order if getattr(x, "number", 0) in numbers]
        self.has_fixed |= any(x.number not in numbers for x, _ in self._widgets_of(page))
        self.kept += widgets
        return widgets

    def finish(self, secrets: Secrets) -> Entries | None:
        source, top = self._source, list[Indirect]()
        copies: dict[str, Indirect] = {}
        for widget in self.kept:
            kid = None
            for value in source.ancestry(widget.reference):
                is_new = repr(value) not in copies
                copy = copies.setdefault(repr(value), Indirect({}) if kid else widget.copy)
                if kid:
                    kid.value["Parent"] = copy
                    copy.value.setdefault("Kids", []).append(kid)
                if not is_new:
                    break
                copy.value |= self._field(value, widget, secrets, len(copies))
                kid = copy
            else:
                top += [kid] if kid else []
            self._fill(widget, copies, secrets)
        if not top:
            return None
        form = source.picked(self._form, ["NeedAppearances", "Q"])
        form["DA"] = self._style(self._form.get("DA"))
        return form | {"Fields": top, "DR": {"Font": self._fonts}}

    def _widgets_of(self, page: pymupdf.Page) -> Iterator[tuple[Reference, object]]:
        """Yield those that a reader can see and fill in. A signature that was given is not one."""
        source, pdf_page = self._source, mupdf.pdf_page_from_fz_page(page.this)
        widget = mupdf.pdf_first_widget(pdf_page)
        while widget.m_internal:
            entries = mupdf.pdf_annot_obj(widget)
            reference = Reference(mupdf.pdf_to_num(entries))
            kind = self._kind_of(reference)
            is_fillable = (
                kind in ("Tx", "Ch")
                or (kind == "Btn" and not self._flags_of(reference) & _PUSH_BUTTON)
                or (kind == "Sig" and not source.get(source.inherited(reference, "V")))
            )
            is_on_page = page.rect.intersects(pymupdf.Rect(mupdf.pdf_bound_widget(widget)))
            if is_fillable and is_on_page and not is_off(entries, pdf_page):
                yield reference, widget
            widget = mupdf.pdf_next_widget(widget)

    def _kind_of(self, field: Value) -> str:
        return self._source.name(self._source.inherited(field, "FT"))

    def _flags_of(self, field: Value) -> int:
        return self._source.integer(self._source.inherited(field, "Ff"))

    def _looks(self, widget: Reference) -> Entries:
        source, entries = self._source, self._source.entries(widget)
        copy: Entries = {"Type": "Annot", "Subtype": "Widget"}
        copy |= source.picked(entries, ["Rect", "F", "Border", "H", "AS"])
        copy["BS"] = source.picked(entries.get("BS"), ["W", "S", "D"]) or None
        frame = source.picked(entries.get("MK"), ["R", "BC", "BG"])
        if len(tick := source.text(source.entries(entries.get("MK")).get("CA"))) == 1:
            frame["CA"] = string_of(tick)
        copy["MK"] = frame or None
        self._resources.page_resources = self._form.get("DR")
        normal: Value = source.entries(entries.get("AP")).get("N")
        is_button = self._kind_of(widget) == "Btn"
        if source.get(self._form.get("NeedAppearances")) is True and not is_button:
            pass  # viewers draw it anew, as MuPDF did, so nobody has seen what it has stored
        elif source.is_stream(normal):
            copy["AP"] = {"N": self._look(normal, widget, is_tick=is_button)}
        elif states := {k: x for k, x in source.entries(normal).items() if source.is_stream(x)}:
            copy["AP"] = {"N": {k: self._look(x, widget, is_tick=True) for k, x in states.items()}}
        self._style(source.inherited(widget, "DA") or self._form.get("DA"))
        return copy

    def _look(self, stream: Reference, widget: Reference, *, is_tick: bool) -> Value:
        """Copy an appearance, if it is too simple to have a word or a picture hidden in it."""
        drawing = Drawing.of(self._source.decoded(stream))
        cells = self._source.integer(self._source.inherited(widget, "MaxLen"))
        dividers = cells if self._flags_of(widget) & _COMB else 0
        if (
            drawing.segments > (_SEGMENTS_OF_A_TICK if is_tick else _SEGMENTS_OF_A_FRAME + dividers)
            or (is_tick and sum(map(len, drawing.strings)) > _MOST_BYTES_OF_A_TICK)
            or drawing.has_inline_image
            or any(map(drawing.names.get, ("XObject", "Pattern", "Shading")))
        ):
            raise UnfitError("a field draws more than a frame, its text or a tick")
        return self._resources.copy("XObject", stream)

    def _shows_its_state(
        self, button: Reference, page: pymupdf.Page, pixels: Pixels, area: pymupdf.Rect
    ) -> bool:
        """A tick on a black-out cannot be seen, and neither can the lack of one."""
        x, y = area.width * _FRAME_SHARE, area.height * _FRAME_SHARE
        inside = pixels_in(page, pixels, area + pymupdf.Rect(x, y, -x, -y))
        if not inside.size or np.ptp(inside) >= VISIBLE_CONTRAST:
            return bool(inside.size)
        is_ticked = self._source.name(self._source.entries(button).get("AS")) not in ("", "Off")
        return not is_ticked and bool(inside.min() > DARKEST_BAR)

    def _style(self, value: Value) -> bytes | None:
        """Return the font and the colour for what is typed, and keep that font."""
        source = self._source
        style = b" ".join(_STYLE.findall(source.text(value).encode()))
        offered = source.entries(source.entries(self._form.get("DR")).get("Font"))
        for name in (x.decode() for x in re.findall(rb"/(\S+)", style)):
            if source.entries(offered.get(name)) and name not in self._fonts:
                with suppress(UnfitError):  # viewers then type in a font of their own
                    self._fonts[name] = self._resources.font(offered[name], ())
                    self._resources.fonts.keep_for_typing(offered[name])
        return style or None

    def _field(self, value: Value, widget: Widget, secrets: Secrets, number: int) -> Entries:
        source, entries = self._source, self._source.entries(value)
        self.has_lost_scripts |= "AA" in entries or "A" in entries
        copy = source.picked(entries, _FIELD) | {"DA": self._style(entries.get("DA"))}
        if "Ff" in copy and self._kind_of(value) == "Tx":
            copy["Ff"] = self._flags_of(value) & ~(_RICH_TEXT | _FILE_CHOICE)
        if name := source.text(entries.get("T")):
            copy["T"] = string_of(f"field {number}" if secrets.are_in(name) else name)
        if hint := source.text(entries.get("TU")):
            copy["TU"] = None if self._tells(hint, widget, secrets) else string_of(hint)
        if "Opt" in entries and self._kind_of(value) == "Ch":
            options = (list(map(source.text, x)) for x in self._options(entries["Opt"]))
            copy["Opt"] = [
                list(map(string_of, x)) if len(x) > 1 else string_of(x[0])
                for x in options
                if not self._tells(" ".join(x), None, secrets)
            ]
        return copy

    def _tells(self, text: str, widget: Widget | None, secrets: Secrets) -> bool:
        tells = secrets.are_in(text, widget.page if widget else None)
        self.has_withheld |= tells
        return tells

    def _options(self, value: Value) -> list[list[Value]]:
        """Each is its value, and then its wording if that differs."""
        return list(filter(None, map(self._source.one_or_more, self._source.items(value))))

    def _fill(self, widget: Widget, copies: dict[str, Indirect], secrets: Secrets) -> None:
        source, reference = self._source, widget.reference
        above = [copies[repr(x)].value for x in source.ancestry(reference) if repr(x) in copies]
        field = next((x for x in above if "T" in x), above[0])
        kind, value = self._kind_of(reference), source.inherited(reference, "V")
        if kind == "Btn":
            if (state := widget.copy.value.get("AS", "Off")) != "Off" or "V" not in field:
                field["V"] = state
        elif kind == "Ch":
            options = self._options(source.inherited(reference, "Opt"))
            wordings = {source.text(x[0]): source.text(x[-1]) for x in options}
            chosen = [
                string_of(text)
                for text in map(source.text, source.one_or_more(value))
                if not _letters(wordings.get(text, text)) - _letters(widget.shown)
                and not secrets.are_in(text)
            ]
            field["V"] = chosen[0] if len(chosen) == 1 else chosen or field.get("V")
        elif kind == "Tx" and widget.shown and not self._flags_of(reference) & _PASSWORD:
            stored = text_of(source.get(value) if not source.is_stream(value) else None)
            is_shown = stored and not _letters(stored) - _letters(widget.shown)
            field["V"] = string_of(stored if is_shown else widget.shown)


def _area_of_letters(watcher: Watcher, field: pymupdf.Rect) -> float:
    """Return about how much of a field its letters fill."""
    origins = [place for _, place, letter in watcher.letters if not letter.isspace()]
    if not origins:
        return 0
    sides = np.ptp(origins, axis=0) / PLACES_A_POINT + _LETTER_POINTS
    return float(min(sides.prod(), abs(field)))


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text)))
