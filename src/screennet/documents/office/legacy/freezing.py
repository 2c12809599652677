"""Making a copy of an older file that LibreOffice can safely be given."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from olefile import OleFileIO

from screennet.documents.blame import parsing
from screennet.documents.office.confinement import can_confine
from screennet.documents.office.kinds import RTF, Family
from screennet.documents.office.legacy.doc import freeze_doc
from screennet.documents.office.legacy.rtf import frozen_rtf, rtf_has_page_formula
from screennet.documents.office.legacy.xls import freeze_xls
from screennet.documents.office.moment import Moment
from screennet.documents.office.refusals import protected, unsupported_kind
from screennet.errors import TooLargeError

MOST_BYTES = 500 * 10**6


@dataclass(frozen=True)
class Frozen:
    """A copy of the file, whose fields and formulas no longer change."""

    path: Path
    family: Family
    moment: Moment
    has_page_formula: bool
    """A header or a footer has a field that is worked out from its page."""


def freeze_legacy(source: Path, folder: Path) -> Frozen:
    if source.stat().st_size > MOST_BYTES:
        raise TooLargeError(
            f"is over the limit of {MOST_BYTES // 10**6} MB for the older Office formats; "
            "save it in a newer one, or export it to PDF"
        )
    with source.open("rb") as file:
        is_rtf = file.read(len(RTF)) == RTF
    frozen = _freeze_rtf(source, folder) if is_rtf else _freeze_compound_file(source, folder)
    if not can_confine():  # their links cannot be taken out beforehand
        raise unsupported_kind(
            f"a {frozen.path.suffix} file can be converted safely only on Linux with Landlock"
        )
    return frozen


def _freeze_rtf(source: Path, folder: Path) -> Frozen:
    path = folder / "older.rtf"
    path.write_bytes(frozen_rtf(content := source.read_bytes()))
    return Frozen(path, Family.WRITER, Moment(None), rtf_has_page_formula(content))


def _freeze_compound_file(source: Path, folder: Path) -> Frozen:
    path, has_page_formula = shutil.copyfile(source, folder / "older"), False
    with parsing(), OleFileIO(str(path), write_mode=True) as file:
        if file.exists("EncryptedPackage") or file.exists("EncryptedSummary"):
            raise protected()
        if file.exists("WordDocument"):
            family, ending = Family.WRITER, ".doc"
            has_page_formula = freeze_doc(file)
        elif file.exists("Workbook"):
            family, ending = Family.CALC, ".xls"
            freeze_xls(file)
        elif file.exists("PowerPoint Document"):
            family, ending = Family.IMPRESS, ".ppt"
            _check_slides_not_encrypted(file)
        else:
            raise unsupported_kind("not a file of Word, Excel or PowerPoint 97 or later")
        saved_at = vars(file.get_metadata()).get("last_saved_time")
    moment = Moment(saved_at if isinstance(saved_at, datetime) and saved_at.year > 1601 else None)
    return Frozen(path.rename(path.with_suffix(ending)), family, moment, has_page_formula)


def _check_slides_not_encrypted(file: "OleFileIO[str]") -> None:
    """[MS-PPT] gives an encrypted file this token."""
    if file.openstream("Current User").read(16)[12:] == b"\xdf\xc4\xd1\xf3":
        raise protected()
