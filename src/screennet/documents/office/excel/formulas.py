"""Putting saved results in the place of formulas, where they can be trusted."""

import re
from pathlib import Path

import pymupdf

from screennet.documents.office.moment import Moment
from screennet.documents.office.package import Package
from screennet.documents.office.trees import (
    Element,
    attribute,
    child,
    named,
    remove,
)
from screennet.errors import DocumentError

# LibreOffice cannot work out what is in another file or on a server.
_FROM_OUTSIDE = re.compile(r"\[\d+\][\w!]|\b(WEBSERVICE|RTD|DDE)\(", re.IGNORECASE)
# This comes before the names of Excel's newer functions, many of which LibreOffice lacks.
_NEWER_FUNCTION = "_xlfn."
_FAILURE = re.compile(r"#NAME\?|Err:5\d\d")
_CELL_FORMULAS = "{*}sheetData/*/*/{*}f"


def freeze_formulas(package: Package, moment: Moment) -> None:
    [workbook, *_] = package.roots("workbook")
    # Programs that cannot calculate save zeros or old results, and ask for this.
    must_calculate = attribute(child(workbook, "calcPr"), "fullCalcOnLoad") in ("1", "true")
    for sheet in package.roots("worksheet"):
        _freeze_cells(sheet, must_calculate=must_calculate)
        for rule in named(sheet, "cfRule"):
            if rule.get("type") == "timePeriod":  # it has a formula too, which can be fixed
                rule.set("type", "expression")
    for root in package.roots("workbook", "worksheet"):
        for formula in named(root, "f", "formula", "definedName"):
            formula.text = formula.text and moment.fix_formula(formula.text, ",")


def has_formulas(package: Package) -> bool:
    return any(sheet.find(_CELL_FORMULAS) is not None for sheet in package.roots("worksheet"))


def check_worked_out(pdf: Path) -> None:
    with pymupdf.open(pdf) as document:
        for page in document:
            if failure := _FAILURE.search(page.get_text()):
                raise DocumentError(
                    "has formulas that were saved without results, and LibreOffice gives "
                    f"{failure[0]} for one on page {page.number + 1}; open it in Excel and save it"
                )


def _freeze_cells(sheet: Element, *, must_calculate: bool) -> None:
    formulas = sheet.findall(_CELL_FORMULAS)
    # Of the cells that share a formula, only the first holds its text.
    shared = {x.get("si"): x.text for x in formulas if x.text and x.get("t") == "shared"}
    for formula in formulas:
        text, cell = formula.text or shared.get(formula.get("si"), ""), formula.getparent()
        result = child(cell, "v")
        saved = "" if result is None else result.text or ""
        if not must_calculate or _FROM_OUTSIDE.search(text):
            is_trusted = bool(saved) or (result is not None and attribute(cell, "t") == "str")
        else:
            is_trusted = _NEWER_FUNCTION in text and saved not in ("", "0")
        remove(formula if is_trusted else result)
