"""Sample documents, made up for the demo and the field test."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image

_STYLE = """
body {font-family: serif; font-size: 11.5pt; line-height: 1.4}
h1 {font-size: 21pt; margin: 0} h2 {font-size: 13pt; margin: 14pt 0 2pt}
table {border-collapse: collapse; width: 100%} th {background: #e4e9ee; text-align: left}
td, th {border: 0.5pt solid #444; padding: 4pt 9pt}
"""

_PAGES = (
    """
<h1>Condition survey of the harbour ledgers</h1>
<p><i>A made-up report. Restricted to the reading room.</i></p>
<h2>Scope</h2>
<p>The survey covers forty-one bound ledgers kept by the harbour office between 1868 and 1931.
Each volume was opened on a cradle, checked leaf by leaf for tears, mould and ink corrosion, and
weighed before it went back to its box. Loose papers found between the leaves were numbered in
pencil and left where they lay.</p>
<h2>Findings</h2>
<p>Most of the damage dates from one wet winter, when the lowest shelf of the strongroom stood in
water. Those volumes have tide lines on every leaf, and their boards have warped. Higher up, the
chief trouble is iron gall ink, which has eaten through wherever a clerk ruled a heavy line under
the day's total.</p>
<table><tr><th>Series</th><th>Volumes</th><th>Years</th><th>State</th></tr>
<tr><td>Arrivals and sailings</td><td>17</td><td>1868 to 1931</td><td>Sound</td></tr>
<tr><td>Dues and tolls</td><td>12</td><td>1871 to 1919</td><td>Ink corrosion</td></tr>
<tr><td>Pilots' wages</td><td>8</td><td>1880 to 1926</td><td>Water damage</td></tr>
<tr><td>Wrecks and salvage</td><td>4</td><td>1874 to 1912</td><td>Unfit to handle</td></tr></table>
<h2>Advice</h2>
<p>Scan the salvage books first, since they will not bear another reader. Rebox the wage books
flat, with blotter between the worst gatherings. The remaining volumes can stay in use if the
strongroom is held below fifty-five percent humidity through the autumn.</p>
""",
    """
<h1>Appendix: the salvage books</h1>
<h2>Volume one, 1874 to 1883</h2>
<p>The spine is gone and the sewing has parted in three places. A chart of the outer shoals is
folded into the back pocket, brittle along every crease. Entries give the vessel, her cargo, the
weather at the time of loss, and what each boat's crew was paid for the goods brought ashore.</p>
<h2>Volume two, 1884 to 1893</h2>
<p>Mould has softened the first thirty leaves, though it is no longer active. Someone has cut out
the pages for one February with a knife, leaving stubs on which the first letters of each line can
still be made out.</p>
<h2>Volumes three and four, 1894 to 1912</h2>
<p>Both were rebound in cloth, too tightly, so that the last column of figures runs into the gutter.
Taking them apart would allow a complete scan, and would do less harm than pressing them flat under
glass. Keep the old covers in the same box as the leaves.</p>
""",
)

_LETTER = """
<h1>Harbour Office</h1>
<p><i>A made-up letter, of the ninth of February</i></p>
<p>Sirs,</p>
<p>The gale of Tuesday night carried away forty feet of the north pier, with the lamp that stood at
its end. Until a new one is set up, vessels making the harbour after dark must keep the church tower
open of the headland, and take a pilot at the outer buoy.</p>
<p>The strongroom took in water to the height of the lowest shelf. We have laid the books to dry in
the sail loft, where the clerks turn their leaves twice a day. I fear that the wage books will never
lie flat again, though every figure in them can still be read.</p>
<p>The mason puts the cost of the pier at three hundred and twelve pounds, if the old stone can be
raised at the spring tides. I ask the Board's leave to begin at once, since another such night would
open the whole of the inner basin to the sea.</p>
<p>Your obedient servant,<br/>The Harbour Master</p>
"""
_SCAN_DPI = 200
_OLD_PAPER, _OLD_INK = np.array([229, 217, 188]), np.array([52, 42, 34])


def write_scan(path: Path) -> None:
    """Write a JPEG like the scan of an old letter. Its bytes are the same each time."""
    with pymupdf.open() as document:
        page = document.new_page(width=420, height=595)
        page.insert_htmlbox(pymupdf.Rect(44, 50, 376, 560), _LETTER, css=_STYLE)
        drawn = page.get_pixmap(dpi=_SCAN_DPI, colorspace="gray").pil_image()
    lightness = np.asarray(drawn)[..., None] / 255
    grain = np.random.default_rng(0).normal(0, 2, lightness.shape)
    pixels = _OLD_INK + (_OLD_PAPER - _OLD_INK) * lightness + grain
    Image.fromarray(pixels.astype(np.uint8)).save(path, quality=85, dpi=(_SCAN_DPI,) * 2)


def write_white_scan(path: Path) -> None:
    """Write a JPEG like an office scanner's, whose paper is pure white."""
    with _typeset(_PAGES[:1]) as document:
        drawn = document[0].get_pixmap(dpi=_SCAN_DPI).pil_image()
    drawn.save(path, quality=85, dpi=(_SCAN_DPI,) * 2)


def write_sample(path: Path, pages: Sequence[str] = _PAGES) -> None:
    """Write A4 pages from HTML: by default, a report. Its bytes are the same each time."""
    with _typeset(pages) as document:
        document.save(path, garbage=3, deflate=True, no_new_id=True)


def _typeset(pages: Sequence[str]) -> pymupdf.Document:
    document = pymupdf.open()
    for html in pages:
        page = document.new_page(width=595, height=842)
        page.insert_htmlbox(pymupdf.Rect(62, 62, 533, 790), html, css=_STYLE)
    return document
