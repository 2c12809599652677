"""Small PDFs with enough letters to stay text, and copies of them whose letters are moved."""

import io
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pikepdf
import pymupdf
import pypdfium2
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from pdfs import Pdf, line
from screennet.documents import Page, open_document
from screennet.documents.typeset import Moves
from servers import has, installed

SENTENCE = "The board met on Monday and agreed the budget"
BODY = "".join(line(SENTENCE, y, size=9) for y in range(130, 190, 10))
BODY_LETTERS = 6 * len(SENTENCE.replace(" ", ""))
BODY_BOTTOM = 75
"""In points from the top. All of `BODY` is above it."""


def typeset(content=""):
    """A page with `BODY` at its top, and room for more below y = 120."""
    return Pdf(BODY + content)


def form(pdf, name, content, entries=""):
    fonts = pdf.document.xref_get_key(pdf.page, "Resources/Font")[1]
    dictionary = f"<</Subtype/Form/BBox[0 0 240 200]/Resources<</Font{fonts}>>{entries}>>"
    return pdf.resource(f"XObject/{name}", dictionary, content)


def cid_font(pdf, name, shapes, encoding="/Identity-H", pairs=None, width=600):
    """Add a font whose glyph n + 1 is the nth of `shapes`: a letter, and the boxes of its ink."""
    names = [".notdef", *(f"g{number}" for number in range(len(shapes)))]
    glyphs, metrics = {}, {}
    for glyph, boxes in zip(names, [[], *shapes.values()], strict=True):
        pen = TTGlyphPen(None)
        for left, bottom, right, top in boxes:
            pen.moveTo((left, bottom))
            for corner in ((left, top), (right, top), (right, bottom)):
                pen.lineTo(corner)
            pen.closePath()
        glyphs[glyph], metrics[glyph] = pen.glyph(), (width, min([x[0] for x in boxes] or [0]))
    builder, program = FontBuilder(1000), io.BytesIO()
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupPost()
    builder.save(program)
    file = pdf.add("<<>>", program.getvalue())
    pairs = pairs or "".join(f"<{n:04x}><{ord(text):04x}>" for n, text in enumerate(shapes, 1))
    meanings = cmap(f"1 begincodespacerange<0000><ffff>endcodespacerange {pairs.count('<') // 2} ")
    meanings = meanings.replace("endcmap", f"beginbfchar{pairs}endbfchar endcmap")
    descriptor = pdf.add(
        f"<</Type/FontDescriptor/FontName/{name}/Flags 4/FontBBox[0 -200 1000 900]/ItalicAngle 0"
        f"/Ascent 800/Descent -200/CapHeight 700/StemV 80/FontFile2 {file}>>"
    )
    glyphs = pdf.add(
        f"<</Type/Font/Subtype/CIDFontType2/BaseFont/{name}/DW {width}/CIDToGIDMap/Identity"
        f"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
        f"/FontDescriptor {descriptor}>>"
    )
    pdf.resource(
        f"Font/{name}",
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding {encoding}"
        f"/DescendantFonts[{glyphs}]/ToUnicode {pdf.add('<<>>', meanings)}>>",
    )


def cmap(entries):
    return (
        "/CIDInit/ProcSet findresource begin 12 dict begin begincmap/CMapName/Own def "
        f"{entries} endcmap CMapName currentdict/CMap defineresource pop end end"
    )


@dataclass
class Copy:
    source: Path
    path: Path
    page: Page
    shifts: np.ndarray | None

    @classmethod
    def of(cls, pdf, folder, *, shift=1, stretch=1, seed=0, **options):
        """Move each letter at random, by these shares of the most that it may be."""
        source, path, packed, shifts = pdf.saved(folder), folder / "copy.pdf", folder / "1", None
        with open_document(source, flatten=False, **options) as document:
            [page] = document.pages()
            if page.typeset:
                letters = page.typeset.letters
                signs = np.random.default_rng(seed).choice([-1, 1], (2, len(letters)))
                shifts = shift * signs[0] * letters.most_shifts
                moves = Moves(shifts, stretch * signs[1] * letters.most_stretches)
                page.typeset.write(moves, [x.pixels for x in page.typeset.pictures], packed)
            else:
                page.packer(4)(page.pixels, packed)
            document.assemble([packed], path)
        return cls(source, path, page, shifts)

    @property
    def added(self):
        """The boxes of the units below `BODY`, in points."""
        boxes = self.page.typeset.letters.boxes * 240 / self.page.pixels.shape[1]
        return boxes[boxes[:, 3] > BODY_BOTTOM]

    @property
    def contents(self):
        """Every object and stream, and the letters of each stream's strings in a row."""
        found = []
        with pikepdf.open(self.path) as document:
            for item in document.objects:
                if isinstance(item, pikepdf.Stream):
                    is_jpeg = item.get("/Filter") == "/DCTDecode"
                    data = item.read_raw_bytes() if is_jpeg else item.read_bytes()
                    found += data, b"".join(re.findall(rb"\((.*?)\)", data))
                    digits = re.findall(rb"<((?:[0-9A-Fa-f]{2})+)>", data)
                    found.append(bytes.fromhex(b"".join(digits).decode()))
                    item = item.stream_dict
                if isinstance(item, pikepdf.Object):
                    found.append(item.unparse(resolved=True))
        return b"\n".join(found).replace(b"\0", b"")


def words_by_extractor(path):
    with pypdfium2.PdfDocument(path) as first, pymupdf.open(path) as second:
        texts = {"PDFium": first[0].get_textpage().get_text_range(), "MuPDF": second[0].get_text()}
    words = {name: sorted(text.split()) for name, text in texts.items()}
    return words | ({"Poppler": words_by_poppler(path)} if has("pdftotext") else {})


def words_by_poppler(path):
    return sorted(subprocess.check_output([installed("pdftotext"), path, "-"], text=True).split())


def drawn(path, scale=4):
    """By PDFium, which had no part in making the copy."""
    with pypdfium2.PdfDocument(path) as document:
        document.init_forms()
        return document[0].render(scale, grayscale=True).to_numpy().squeeze().astype(int)


def origins(path):
    with pymupdf.open(path) as document:
        spans = document[0].get_texttrace()
    return np.array([char[2] for span in spans for char in span["chars"] if char[0] != ord(" ")])
