"""A file that no parser can finish with."""

import pymupdf


def endless_pdf(step=b"q Q\n"):
    """Return a valid PDF of 5 kB, whose nested forms repeat `step` over 10**20 times."""
    with pymupdf.open() as document:
        page, inner = document.new_page(width=220, height=280), None
        for _ in range(21):
            form = document.get_new_xref()
            resources = f"/Resources<</XObject<</Inner {inner} 0 R>>>>" if inner else ""
            document.update_object(form, f"<</Subtype/Form/BBox[0 0 220 280]{resources}>>")
            document.update_stream(form, b"/Inner Do\n" * 10 if inner else step * 2000)
            inner = form
        page.insert_text((20, 40), "Minutes")
        document.xref_set_key(page.xref, "Resources", f"<</XObject<</Inner {inner} 0 R>>>>")
        document.update_stream(page.get_contents()[0], b"/Inner Do")
        return document.tobytes(no_new_id=True)
