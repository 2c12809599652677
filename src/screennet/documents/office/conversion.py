"""From an Office file to a PDF. The same file always gives the same bytes."""

from dataclasses import dataclass
from pathlib import Path

import pymupdf

from screennet.documents.blame import reading
from screennet.documents.office.excel.formulas import check_worked_out
from screennet.documents.office.findings import Findings
from screennet.documents.office.finishing import finished
from screennet.documents.office.kinds import ZIP, Family
from screennet.documents.office.legacy.freezing import freeze_legacy
from screennet.documents.office.libreoffice import LibreOffice
from screennet.documents.office.moment import Moment
from screennet.documents.office.ooxml import (
    CONTENT_TYPES,
    clean_ooxml,
    has_equations,
    kind_of_ooxml,
)
from screennet.documents.office.opendocument.cleaning import (
    clean_opendocument,
    kind_of_opendocument,
)
from screennet.documents.office.package import open_package
from screennet.documents.office.refusals import LINKED_PICTURES, page_formula
from screennet.documents.office.running_heads import with_running_heads
from screennet.documents.reuse import Converted
from screennet.runtime.leftovers import scratch_folder


@dataclass(frozen=True)
class _Cleaned:
    path: Path
    family: Family
    findings: Findings
    has_equations: bool


def convert(source: Path) -> Converted:
    with scratch_folder() as folder, reading():
        with source.open("rb") as file:
            is_package = file.read(len(ZIP)) == ZIP
        libreoffice = LibreOffice(folder)
        older = None if is_package else freeze_legacy(source, folder)
        if older:
            newer = libreoffice.to_opendocument(older.path, older.family)
            cleaned = _clean(newer, folder, older.moment)
        else:
            cleaned = _clean(source, folder)
        if cleaned.has_equations:  # without Math, LibreOffice leaves them out and says nothing
            libreoffice.check_installed(Family.MATH)
        pdf = libreoffice.to_pdf(_with_right_headers(cleaned, libreoffice), cleaned.family)
        if cleaned.findings.has_formulas:
            check_worked_out(pdf)
        if cleaned.findings.has_page_formula or (older and older.has_page_formula):
            _check_is_one_page(pdf)
        warnings = [LINKED_PICTURES] if cleaned.findings.has_linked_pictures else []
        return Converted(finished(pdf, cleaned.family), warnings)


def _with_right_headers(cleaned: _Cleaned, libreoffice: LibreOffice) -> Path:
    if not cleaned.findings.has_running_heads:
        return cleaned.path
    path = cleaned.path
    if path.suffix != ".odt":
        path = libreoffice.to_opendocument(path, cleaned.family)
    return with_running_heads(path, libreoffice) or cleaned.path


def _check_is_one_page(pdf: Path) -> None:
    with pymupdf.open(pdf) as document:
        if document.page_count > 1:
            raise page_formula()


def _clean(path: Path, folder: Path, moment_of_older: Moment | None = None) -> _Cleaned:
    with open_package(path) as package:
        if CONTENT_TYPES in package.names:
            family, ending = kind_of_ooxml(package)
            findings = clean_ooxml(package, family)
        else:
            family, ending = kind_of_opendocument(package)
            moment = moment_of_older or Moment(package.saved_at())
            findings = clean_opendocument(package, moment, is_just_made=bool(moment_of_older))
        cleaned = folder / f"document{ending}"
        package.save(cleaned)
        return _Cleaned(cleaned, family, findings, has_equations(package))
