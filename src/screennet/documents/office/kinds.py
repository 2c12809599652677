"""Which files are Office files, and what their copies are called. Nothing here parses one."""

import re
from enum import Enum
from pathlib import Path, PurePosixPath

ZIP, COMPOUND_FILE, RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"{\\rtf"

_ENDINGS = frozenset(
    f".{ending}"
    for family in (
        "docx docm dotx dotm doc dot rtf odt ott",
        "xlsx xlsm xltx xltm xls xlt ods ots",
        "pptx pptm potx potm ppsx ppsm ppt pot pps odp otp",
        "odg otg",
    )
    for ending in family.split()
)
# An Office file's archive begins with one of these members.
_FIRST_MEMBER = re.compile(
    rb"\[Content_Types\]\.xml|mimetype|(_rels|docProps|customXml|word|xl|ppt|META-INF)/"
)
_NAME_OF_FIRST_MEMBER_AT = 30


class Family(Enum):
    """The part of LibreOffice that opens a file."""

    WRITER = "writer"
    CALC = "calc"
    IMPRESS = "impress"
    DRAW = "draw"
    MATH = "math"


def is_office(head: bytes, path: Path) -> bool:
    if head.startswith(ZIP):
        begins_as_one = _FIRST_MEMBER.match(head, _NAME_OF_FIRST_MEMBER_AT)
        return bool(begins_as_one) or path.suffix.lower() in _ENDINGS
    return head.startswith((COMPOUND_FILE, RTF))


def name_of_copy(name: str) -> str:
    """The name alone decides, so that a run can be planned without reading its sources."""
    return f"{name}.pdf" if PurePosixPath(name).suffix.lower() in _ENDINGS else name
