"""Hidden words that never reach a `Painting`: those in a hidden layer, or wholly clipped away."""

import unicodedata
from collections import Counter
from dataclasses import replace

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.withheld import PageSecrets

_EVERY_LAYER = None  # MuPDF hides a layer only for some usage, such as viewing


def whole_text(page: pymupdf.Page) -> str:
    """Return all that a page's content says, whether it is painted or not."""
    text = mupdf.FzStextPage(mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE))
    device, unmoved = mupdf.fz_new_stext_device(text, mupdf.FzStextOptions()), mupdf.FzMatrix()
    loaded = mupdf.pdf_page_from_fz_page(page.this)
    mupdf.ll_pdf_run_page_contents_with_usage(
        loaded.m_internal, device.m_internal, unmoved.internal(), _EVERY_LAYER, None
    )
    mupdf.fz_close_device(device)
    return str(pymupdf.TextPage(text).extractText())


def with_unpainted(secrets: PageSecrets, whole: str) -> PageSecrets:
    """Count as hidden each word of the page's `whole_text` that it does not show."""
    shown, words = "".join(_words(secrets.shown)), _words(whole)
    # Letters may be read in another order, as from right to left, so a word must also lack some.
    lacking = set(Counter("".join(words)) - Counter(shown))
    unseen = (x for x in dict.fromkeys(words) if lacking.intersection(x) and x not in shown)
    return replace(secrets, hidden=[*secrets.hidden, *unseen])


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKD", text).split()
