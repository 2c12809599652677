"""The steps of cleaning a workbook, and those that need no module of their own."""

import re
from copy import deepcopy

from screennet.documents.office.excel.drawings import remove_flattened_shapes
from screennet.documents.office.excel.formulas import freeze_formulas
from screennet.documents.office.moment import Moment
from screennet.documents.office.package import Package
from screennet.documents.office.trees import (
    Element,
    child,
    name_of,
    named,
    new_like,
    remove,
)

_GENERAL_FORMAT, _TRUTH_FORMAT = "0", '"TRUE";"TRUE";"FALSE"'
_FIRST_CUSTOM_FORMAT = 164


def clean_excel(package: Package, moment: Moment) -> None:
    [workbook, *_] = package.roots("workbook")
    _remove_print_areas_of_hidden_sheets(workbook)
    _freeze_pivot_tables(package)
    for styles in package.roots("styleSheet"):
        _spell_out_truth_values(package.roots("worksheet"), styles)
    freeze_formulas(package, moment)
    for name, sheet in package.parts.items():
        if name_of(sheet) == "worksheet":
            _clean_sheet(sheet, package.related(name, "drawing"))
    for root in package.roots("worksheet", "chartsheet"):
        for text in root.iterfind("{*}headerFooter/*"):
            text.text = _fix_header(text.text or "", moment)
    for comments in (x for root in package.roots("comments") for x in named(root, "commentList")):
        del comments[:]


def _clean_sheet(sheet: Element, drawings: list[Element]) -> None:
    for checks in named(sheet, "dataValidations"):  # they never show
        remove(checks)
    for line in named(sheet, "row", "col"):
        if line.get("ht", line.get("width")) in ("0", "0.0"):  # Excel shows nothing of it
            line.set("hidden", "1")
    for drawing in drawings:
        remove_flattened_shapes(sheet, drawing)


def _freeze_pivot_tables(package: Package) -> None:
    """Their cells are saved too. LibreOffice would fill those afresh, perhaps from hidden data."""
    for root in package.roots("Relationships"):
        root[:] = [link for link in root if not link.get("Type", "").endswith("/pivotTable")]


def _spell_out_truth_values(sheets: list[Element], styles: Element) -> None:
    """In a cell with no number format, LibreOffice would show TRUE as 1."""
    cells = [x for sheet in sheets for x in sheet.iterfind("{*}sheetData/*/*[@t='b']")]
    if not cells or (looks := child(styles, "cellXfs")) is None:
        return
    if (formats := child(styles, "numFmts")) is None:
        styles.insert(0, formats := new_like(styles, "numFmts"))
    number = str(max([_FIRST_CUSTOM_FORMAT, *(int(x.get("numFmtId", 0)) + 1 for x in formats)]))
    formats.append(truth := new_like(styles, "numFmt"))
    truth.attrib.update({"numFmtId": number, "formatCode": _TRUTH_FORMAT})
    used, replacements = {cell.get("s", "0") for cell in cells}, {}
    for place, look in enumerate(list(looks)):
        if str(place) in used and look.get("numFmtId", _GENERAL_FORMAT) == _GENERAL_FORMAT:
            replacements[str(place)] = str(len(looks))
            looks.append(twin := deepcopy(look))
            twin.attrib.update({"numFmtId": number, "applyNumberFormat": "1"})
    for cell in cells:
        if replacement := replacements.get(cell.get("s", "0")):
            cell.set("s", replacement)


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
