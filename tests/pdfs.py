"""Small PDFs, written operator by operator."""

import zlib

import numpy as np
import pymupdf

from pages import repacked
from screennet.documents import open_document

WIDTH, HEIGHT = 240, 200


class Pdf:
    """One page, with the font /F. Places count from its lower left corner."""

    def __init__(self, content="", size=(WIDTH, HEIGHT)):
        self.document = pymupdf.open()
        self.page = self.document.new_page(width=size[0], height=size[1]).xref
        self.root = self.document.pdf_catalog()
        self.contents = self.add("<<>>", content)
        self.set(self.page, Contents=self.contents, Resources="<<>>")
        font = "<</Type/Font/Subtype/Type1/BaseFont/%s/Encoding/WinAnsiEncoding>>"
        self.resource("Font/F", font % "Helvetica")
        self.resource("Font/T", font % "Times-Roman")

    def add(self, dictionary, stream=None):
        """Add an object, and return a reference to it."""
        xref = self.document.get_new_xref()
        self.document.update_object(xref, dictionary.replace("SELF", f"{xref} 0 R"))
        if stream is not None:
            stream = stream.encode("latin1") if isinstance(stream, str) else stream
            self.document.update_stream(xref, stream, compress=False)
        return f"{xref} 0 R"

    def set(self, target, **entries):
        for key, value in entries.items():
            self.document.xref_set_key(int(str(target).split()[0]), key, value)

    def resource(self, name, dictionary, stream=None):
        reference = self.add(dictionary, stream)
        self.document.xref_set_key(self.page, f"Resources/{name}", reference)
        return reference

    def paint(self, operators):
        xref = int(self.contents.split()[0])
        content = self.document.xref_stream(xref) + b"\n" + operators.encode("latin1")
        self.document.update_stream(xref, content, compress=False)
        return self

    def image(self, pixels, entries=""):
        """Add an image: grey, RGB, or if it is of booleans a stencil that paints where true."""
        kind = f"/BitsPerComponent 8/ColorSpace/Device{'Gray' if pixels.ndim == 2 else 'RGB'}"
        height, width = pixels.shape[:2]
        if pixels.dtype == bool:
            kind, pixels = "/BitsPerComponent 1/ImageMask true", np.packbits(~pixels, axis=1)
        dictionary = f"<</Subtype/Image/Width {width}/Height {height}{kind}{entries}>>"
        reference = self.add(dictionary, zlib.compress(pixels.tobytes(), 1))
        self.set(reference, Filter="/FlateDecode")
        return reference

    def picture(self, pixels, box=(0, 0, WIDTH, HEIGHT), entries=""):
        """Paint an image in a box, given as its left, bottom, width and height."""
        self.last_image = self.image(pixels, entries)
        name, (x, y, width, height) = f"I{self.last_image.split()[0]}", box
        self.document.xref_set_key(self.page, f"Resources/XObject/{name}", self.last_image)
        return self.paint(f"q {width} 0 0 {height} {x} {y} cm /{name} Do Q")

    def annotate(self, *dictionaries):
        self.set(self.page, Annots=f"[{' '.join(map(self.add, dictionaries))}]")
        return self

    def drawn(self, dpi=200):
        with pymupdf.open(stream=self.document.tobytes()) as document:
            return np.array(document[0].get_pixmap(dpi=dpi, colorspace="gray").pil_image())

    def saved(self, folder):
        self.document.save(folder / "a.pdf")
        return folder / "a.pdf"

    def copied(self, folder, **options):
        return pymupdf.open(repacked(self.saved(folder), **options))

    def read(self, folder, **options):
        with open_document(self.saved(folder), **options) as document:
            return next(document.pages()).pixels


def line(text, y=100, x=20, how="", size=11):
    return f"q BT /F {size} Tf {x} {y} Td {how} ({text}) Tj ET Q "


def words_of(copy):
    return sorted(word for page in copy for word in page.get_text().split())
