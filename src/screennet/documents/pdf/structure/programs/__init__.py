"""Taking glyphs out of embedded fonts. Those that stay keep their outlines and their hints."""

import logging

from pymupdf import mupdf

from screennet.documents.pdf.structure.programs.wanted import Program, Wanted

__all__ = ["Program", "Wanted", "cut_program"]

# It reports each oddity of a font, and embedded fonts have many.
logging.getLogger("fontTools").setLevel(logging.CRITICAL)

_SFNT = (b"\0\1\0\0", b"true", b"OTTO")


def cut_program(data: bytes, wanted: Wanted) -> Program:
    """A font that is too odd to cut stays whole, since it must draw as it did."""
    # They take a tenth of a second to import, which a scan need not pay.
    from screennet.documents.pdf.structure.programs import compact, truetype, type1

    if wanted.is_whole:
        return Program(data)
    try:
        if data.startswith(_SFNT):
            program = truetype.cut(data, wanted)
        elif data.startswith(b"\1\0"):
            program = compact.cut(data, wanted)
        else:
            program = type1.cut(data, wanted)
        buffer = mupdf.fz_new_buffer_from_copied_data(program.data)
        mupdf.fz_new_font_from_buffer(None, buffer, 0, 0)  # raises if FreeType cannot open it
    except MemoryError:
        raise
    except Exception:  # fontTools raises errors of every type for a malformed font
        logging.getLogger(__name__).debug("A font stays whole", exc_info=True)
        return Program(data)
    return program
