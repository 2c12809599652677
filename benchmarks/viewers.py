"""Drawing a PDF's page as other people's viewers and tools do."""

import math
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pypdfium2

from screennet.imaging.arrays import Pixels

PDFIUM, POPPLER = "PDFium", "Poppler"


def page_points(path: Path, number: int) -> tuple[float, float]:
    """Return a page's width and height, as it is shown."""
    with pypdfium2.PdfDocument(path) as document:
        width, height = document.get_page_size(number - 1)
    return width, height


def drawn(path: Path, number: int, viewer: str, width: int) -> Pixels:
    """Draw a page in RGB, `width` pixels wide."""
    across, down = page_points(path, number)
    if viewer == PDFIUM:
        with pypdfium2.PdfDocument(path) as document:
            page = document[number - 1].render((width - 0.01) / across, rev_byteorder=True)
            return np.array(page.to_numpy()[..., :3])
    pages = ["-f", str(number), "-l", str(number), "-cropbox"]
    command = ["pdftoppm", *pages, "-r", str(72 * (width - 0.01) / across), str(path)]
    content = subprocess.run(command, check=True, capture_output=True).stdout
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    return np.asarray(image)[: math.ceil(width * down / across)]


def rewritten(path: Path, number: int, tool: str, out: Path) -> None:
    """Pass one page of a PDF through a tool that writes it anew."""
    page, source, target = str(number), str(path), str(out)
    ghostscript = ["gs", "-q", "-sDEVICE=pdfwrite", f"-sPageList={page}", "-o", target]
    cairo = ["pdftocairo", "-pdf", "-paper", "A4", "-f", page, "-l", page]
    command = {
        "Ghostscript's /ebook": [*ghostscript, "-dPDFSETTINGS=/ebook", source],
        # This is what Evince and other GTK programs do when they print to a file.
        "Printing to PDF": [*cairo, source, target],
        "qpdf": ["qpdf", "--qdf", "--warning-exit-0", source, "--pages", ".", page, "--", target],
    }[tool]
    subprocess.run(command, check=True, capture_output=True)
