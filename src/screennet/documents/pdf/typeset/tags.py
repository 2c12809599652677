"""Marked content. A name or a property that is not known to tell nothing is left out."""

import re
from functools import cache
from typing import Any

from pymupdf import mupdf

from screennet.documents.pdf.objects import entry
from screennet.documents.pdf.typeset.paints import Tag

_NAMES = re.compile(
    r"Document|Part|Art|Sect|Div|BlockQuote|Caption|TOCI?|Index|NonStruct|Private|P|H[1-6]?|L|LI"
    r"|Lbl|LBody|Table|T[RHD]|THead|TBody|TFoot|Span|Quote|Note|Reference|BibEntry|Code|Link|Annot"
    r"|Ruby|R[BTP]|Warichu|W[TP]|Figure|Formula|Form|ReversedChars"
)
_ARTIFACT_KINDS = {
    "Type": ("Pagination", "Layout", "Page", "Background"),
    "Subtype": ("Header", "Footer", "Watermark"),
}
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z]{4})?(-[A-Za-z]{2}|-[0-9]{3})?")


@cache
def artifact(entries: bytes = b"") -> Tag:
    """Alike ones are one object, so that a row of them is written as one."""
    return Tag(b"Artifact", entries)


def tag_of(name: str, properties: Any, form: int) -> Tag | None:
    """`form` is the number of the form that the tags' tree knows this content by, or 0."""
    number, wording = entry(properties, "MCID"), entry(properties, "ActualText")
    mcid = (form, mupdf.pdf_to_int(number)) if mupdf.pdf_is_int(number) else None
    actual_text = mupdf.pdf_to_text_string(wording) if mupdf.pdf_is_string(wording) else None
    if name == "Artifact" and mcid is None and actual_text is None:
        told = ((key, mupdf.pdf_to_name(entry(properties, key))) for key in _ARTIFACT_KINDS)
        return artifact("".join(f"/{k}/{x}" for k, x in told if x in _ARTIFACT_KINDS[k]).encode())
    language = mupdf.pdf_to_text_string(entry(properties, "Lang"))
    entries = f"/Lang({language})" if _LANGUAGE.fullmatch(language) else ""
    if mcid is None and actual_text is None and not entries and name != "ReversedChars":
        return None
    is_known = name == "Artifact" or _NAMES.fullmatch(name)
    return Tag(name.encode() if is_known else b"Span", entries.encode(), mcid, actual_text)
