"""The programs that can draw a PDF's pages, as users and the ledger name them."""

import shutil

from screennet.errors import UsageError

PYMUPDF, POPPLER = RENDERERS = "pymupdf", "poppler"


def choose_renderer(typed: str) -> str:
    name = typed.strip().lower()
    if name not in RENDERERS:
        raise UsageError(f"the renderer must be {' or '.join(RENDERERS)}, not {typed!r}")
    if not is_installed(name):
        raise UsageError("Poppler's pdftoppm is not on the PATH; install poppler-utils")
    return name


def is_installed(renderer: str) -> bool:
    return renderer != POPPLER or all(map(shutil.which, ("pdftoppm", "pdfinfo")))
