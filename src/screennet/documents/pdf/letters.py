"""Which of a PDF page's letters a reader can see. Failed redactions leave others in the file."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.glyphs import UNKNOWN, WORD_GAP, Glyphs
from screennet.documents.pdf.masking_fonts import masked_glyphs
from screennet.documents.pdf.painting import LEAST_SIZE, LEAST_WIDTH, Painting
from screennet.documents.pdf.recognised import judge_recognised
from screennet.documents.pdf.visibility import shown_glyphs
from screennet.imaging.arrays import Floats, Pixels

# A glyph whose font gives it no wording, or one of a script that joins, may stand for so many.
LETTERS_A_GLYPH = 4
JOINED_SCRIPTS = "\u0590", "\u1dff"

_EXTRACT = (
    pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_PRESERVE_LIGATURES | pymupdf.TEXT_MEDIABOX_CLIP
)


@dataclass(frozen=True)
class Letters:
    """In the order of reading, with the spaces that their gaps stand for."""

    texts: Sequence[str]
    table: Floats
    """A row for each: its box, origin, direction and size."""

    @classmethod
    def of(cls, found: pymupdf.TextPage) -> "Letters":
        """Accents and the rest of a ligature have no width, and join the letter before them."""
        texts: list[str] = []
        rows: list[tuple[float, ...]] = []
        for block in found.extractRAWDICT()["blocks"]:
            for line in block["lines"]:
                first, is_flat = len(texts), abs(line["dir"][0]) > abs(line["dir"][1])
                for span in line["spans"]:
                    shared = *line["dir"], span["size"]
                    for char in span["chars"]:
                        left, top, right, bottom = box = char["bbox"]
                        if (
                            len(texts) > first
                            and (right - left if is_flat else bottom - top) < 0.01
                            and texts[-1] != UNKNOWN
                        ):
                            texts[-1] += char["c"].strip(UNKNOWN)
                        else:
                            texts.append(char["c"])
                            rows.append(box + char["origin"] + shared)
        # The spaces among hidden words would give their lengths away.
        known = [not text.startswith(UNKNOWN) for text in texts]
        for number in range(1, len(texts) if not all(known) else 0):
            known[number] &= known[number - 1] or not texts[number].isspace()
        table = np.fromiter(chain.from_iterable(rows), float).reshape(-1, 9)
        return cls(list(compress(texts, known)), table[np.array(known, bool)])

    @property
    def boxes(self) -> Floats:
        return self.table[:, :4]

    @property
    def origins(self) -> Floats:
        return self.table[:, 4:6]

    @property
    def directions(self) -> Floats:
        return self.table[:, 6:8]

    @property
    def sizes(self) -> Floats:
        return self.table[:, 8]


@dataclass(frozen=True)
class Sight:
    """What was found of each glyph. It holds MuPDF's objects."""

    glyphs: Glyphs
    shows: Pixels
    is_recognised: Pixels
    """True for one that is not seen itself, and stands for ink that is."""


@dataclass(frozen=True)
class Wording:
    """The text of an unturned page."""

    letters: Letters
    """Those that show."""
    hidden: Sequence[str] = ()
    """Each passage that does not, with the rest of any word that it starts or ends in."""
    hidden_at: Sequence[complex] = ()
    """The middle of each of their letters."""
    warning: str | None = None
    """If much of a scan's recognised text could not be matched to its ink."""
    sight: Sight | None = None

    @classmethod
    def of(cls, page: pymupdf.Page, painting: Painting, pixels: Pixels) -> "Wording":
        """`pixels` is the page as its copies show it."""
        glyphs = Glyphs(painting)
        if not len(glyphs):
            return cls(Letters([], np.empty((0, 9))), painting.replacements)
        is_letter = ~glyphs.is_space & ~glyphs.is_tail
        is_legible = (glyphs.sizes >= LEAST_SIZE) & (np.abs(glyphs.acrosses) > 0) & is_letter
        is_legible &= ~masked_glyphs(glyphs, is_legible & glyphs.is_drawn)
        is_inked = glyphs.is_drawn & glyphs.has_ink & (np.abs(glyphs.acrosses) >= LEAST_WIDTH)
        shown, repeats = shown_glyphs(glyphs, is_legible & is_inked, (pixels.shape[1], len(pixels)))
        recognised = judge_recognised(glyphs, is_legible & ~shown, shown, pixels)
        sight, shown = Sight(glyphs, shown, recognised.kept), shown | recognised.kept
        is_mute = np.array([_is_mute(text) for text in glyphs.texts]) & ~glyphs.has_ink
        is_hidden = glyphs.with_tails(is_letter & ~shown & ~is_mute) & ~glyphs.is_space

        false = _false_replacements(glyphs, is_hidden)
        flags = _EXTRACT | (mupdf.FZ_STEXT_IGNORE_ACTUALTEXT if false else 0)
        unread = is_hidden | glyphs.with_tails(repeats)
        letters = Letters.of(_extracted(page, glyphs, unread, flags))
        is_wording = is_hidden & np.array([text not in ("", UNKNOWN) for text in glyphs.texts])
        hidden = [*_passages(glyphs, is_wording), *false]
        return cls(letters, hidden, glyphs.centres[is_wording].tolist(), recognised.warning, sight)


def _extracted(page: pymupdf.Page, glyphs: Glyphs, unread: Pixels, flags: int) -> pymupdf.TextPage:
    # A painting lacks the spaces that were painted alone. MuPDF infers them again from the gaps,
    # except where the writing changes direction, so such a page is parsed anew if it hides nothing.
    kinds = set(map(unicodedata.bidirectional, filter(None, set(glyphs.texts))))
    if kinds & {"R", "AL"} and not unread.any():
        return page.get_textpage(flags=flags)
    with glyphs.not_read(unread):
        options = mupdf.FzStextOptions(flags)
        return pymupdf.TextPage(mupdf.FzStextPage(glyphs.painting.display_list, options))


def _is_mute(text: str) -> bool:
    """Say whether it is a joiner or the like, which has no ink and tells nothing."""
    return "\u200b" <= text <= "\u200f" or text in ("\u00ad", "\u2060", "\ufeff")


def _passages(glyphs: Glyphs, is_hidden: Pixels) -> list[str]:
    if not is_hidden.any():
        return []
    ends = glyphs.origins + glyphs.advances
    is_apart = np.abs(glyphs.origins[1:] - ends[:-1]) > WORD_GAP * glyphs.sizes[1:]
    is_apart &= ~glyphs.is_tail[1:] & ~glyphs.is_tail[:-1]
    is_wide = np.array([text >= "\u2e80" for text in glyphs.texts])  # each is a word of its own
    starts = np.flatnonzero(np.r_[True, is_apart | glyphs.is_space[:-1] | is_wide[1:]])
    is_touched = np.add.reduceat(is_hidden, starts) > 0
    words = (
        "".join(glyphs.texts[start:end]).strip() for start, end in pairwise([*starts, len(glyphs)])
    )
    told = (
        f"{word} " if touched else "\n" * bool(word)
        for word, touched in zip(words, is_touched, strict=True)
    )
    return [passage for passage in "".join(told).split("\n") if passage]


def _false_replacements(glyphs: Glyphs, is_hidden: Pixels) -> list[str]:
    """Return each ActualText that says more than the letters which it stands for show."""
    painting = glyphs.painting
    if not painting.replacements:
        return []
    drawn: list[list[str]] = [[] for _ in painting.replacements]
    owners = [painting.runs[run].replacement for run in glyphs.runs.tolist()]
    has_hidden = set(compress(owners, is_hidden))
    for owner, text, has_ink in zip(owners, glyphs.texts, glyphs.has_ink.tolist(), strict=True):
        if owner is not None and (has_ink or text.isalnum()):
            drawn[owner].append(text)
    return [
        claimed
        for number, claimed in enumerate(painting.replacements)
        if _letters_in(claimed) and (number in has_hidden or not spells(drawn[number], claimed))
    ]


def spells(texts: Sequence[str], claimed: str) -> bool:
    """Say whether glyphs with these texts account for all that an ActualText claims."""
    first, last = JOINED_SCRIPTS
    unclear = sum(
        text in ("", UNKNOWN) or first <= text <= last or not text.isprintable() for text in texts
    )
    more = _letters_in(claimed) - _letters_in("".join(texts))
    return more.total() <= LETTERS_A_GLYPH * unclear


def _letters_in(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
