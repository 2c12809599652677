"""Making an Excel workbook show the values that it was saved with."""

import re

from screennet.documents.office.moment import Moment
from screennet.documents.office.package import Package
from screennet.documents.office.trees import Element, attribute, child, named, remove

_FROM_OUTSIDE = re.compile(r"\[\d+\]|\b(WEBSERVICE|RTD|DDE)\(", re.IGNORECASE)


def clean_excel(package: Package, moment: Moment) -> None:
    [workbook, *_] = package.roots("workbook")
    # Programs that cannot calculate save zeros for results, and ask for this.
    must_calculate = attribute(child(workbook, "calcPr"), "fullCalcOnLoad") in ("1", "true")
    _remove_print_areas_of_hidden_sheets(workbook)
    for sheet in package.roots("worksheet"):
        _freeze_cells(sheet, must_calculate=must_calculate)
        for rule in named(sheet, "cfRule"):
            if rule.get("type") == "timePeriod":  # it has a formula too, which can be fixed
                rule.set("type", "expression")
        for checks in named(sheet, "dataValidations"):  # they never show
            remove(checks)
        for line in named(sheet, "row", "col"):
            if line.get("ht", line.get("width")) in ("0", "0.0"):  # Excel shows nothing of it
                line.set("hidden", "1")
        for text in (x for part in named(sheet, "headerFooter") for x in part):
            text.text = _fix_header(text.text or "", moment)
    for root in package.roots("workbook", "worksheet"):
        for formula in named(root, "f", "formula", "definedName"):
            formula.text = formula.text and moment.fix_formula(formula.text, ",")
    for comments in (x for root in package.roots("comments") for x in named(root, "commentList")):
        del comments[:]


def _freeze_cells(sheet: Element, *, must_calculate: bool) -> None:
    for formula in sheet.findall("{*}sheetData/*/*/{*}f"):
        cell = formula.getparent()
        result = child(cell, "v")
        has_result = result is not None and (result.text or attribute(cell, "t") == "str")
        is_stale = must_calculate and not _FROM_OUTSIDE.search(formula.text or "")
        remove(formula if has_result and not is_stale else result)


def _remove_print_areas_of_hidden_sheets(workbook: Element) -> None:
    """LibreOffice prints a hidden sheet that has one."""
    states = [sheet.get("state", "visible") for sheet in named(workbook, "sheet")]
    hidden = {str(number) for number, state in enumerate(states) if state != "visible"}
    for name in named(workbook, "definedName"):
        if name.get("localSheetId") in hidden and "print_area" in name.get("name", "").lower():
            remove(name)


def _fix_header(text: str, moment: Moment) -> str:
    """Fill in the codes for the date, the time, the file's name and its folder."""
    values = {"D": moment.date, "T": moment.time, "F": "", "Z": ""}
    # After a code for the size, a digit would be read as part of it. Bold, twice, parts them.
    filled = {f"&{code}": f"&B&B{value}" for code, value in values.items()}
    return re.sub(r'&"[^"]*"|&.', lambda code: filled.get(code[0].upper(), code[0]), text)
