"""Taking glyphs out of embedded fonts. Those that stay keep their outlines and their hints."""

import logging

from pymupdf import mupdf

from screennet.documents.pdf.structure.programs.wanted import Program, Wanted
from screennet.errors import DocumentError

__all__ = ["Program", "Wanted", "can_cut", "can_renumber", "cut_program"]

# It reports each oddity of a font, and embedded fonts have many.
logging.getLogger("fontTools").setLevel(logging.CRITICAL)

_SFNT = (b"\0\1\0\0", b"true", b"OTTO")


def cut_program(data: bytes, wanted: Wanted) -> Program:
    program = _cut(data, wanted)
    if program is None:
        raise DocumentError("one of its fonts is damaged; mark it with --flatten")
    return program


def can_cut(data: bytes, wanted: Wanted) -> bool:
    return _cut(data, wanted) is not None


def can_renumber(data: bytes, trial: Wanted, *, is_truetype: bool) -> bool:
    return data.startswith(_SFNT) == is_truetype and can_cut(data, trial)


def _cut(data: bytes, wanted: Wanted) -> Program | None:
    # They take a tenth of a second to import, which a scan need not pay.
    from screennet.documents.pdf.structure.programs import compact, truetype, type1

    try:
        _open(data)  # or else MuPDF's glyphs are those of a stand-in
        if wanted.is_whole:
            program = Program(data)
        elif data.startswith(_SFNT):
            program = truetype.cut(data, wanted)
        elif data.startswith(b"\1\0"):
            program = compact.cut(data, wanted)
        else:
            program = type1.cut(data, wanted)
        _open(program.data)
    except MemoryError:
        raise
    except Exception:  # fontTools raises errors of every type for a malformed font
        logging.getLogger(__name__).debug("A font cannot be cut", exc_info=True)
        return None
    return program


def _open(data: bytes) -> None:
    """Raise if FreeType cannot open it."""
    mupdf.fz_new_font_from_buffer(None, mupdf.fz_new_buffer_from_copied_data(data), 0, 0)
