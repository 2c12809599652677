"""Taking out of a .docx, .xlsx or .pptx file whatever its copies must not show or depend on."""

from dataclasses import replace

from screennet.documents.office.excel.cleaning import clean_excel
from screennet.documents.office.excel.formulas import has_formulas
from screennet.documents.office.findings import Findings
from screennet.documents.office.kinds import Family
from screennet.documents.office.moment import Moment
from screennet.documents.office.package import Package
from screennet.documents.office.refusals import unsupported_kind
from screennet.documents.office.trees import Element, name_of, named, remove, remove_attribute
from screennet.documents.office.word.cleaning import STORIES, clean_word

CONTENT_TYPES = "[Content_Types].xml"

_MAIN_PARTS = {
    "workbook": (Family.CALC, ".xlsx"),
    "presentation": (Family.IMPRESS, ".pptx"),
    "document": (Family.WRITER, ".docx"),
}
_SHAPES = ("sp", "pic", "grpSp", "cxnSp", "graphicFrame", "wsp", "anchor", "inline")
_OLDER_SHAPES = (
    "shape",
    "group",
    "rect",
    "roundrect",
    "oval",
    "line",
    "polyline",
    "curve",
    "arc",
    "image",
)


def kind_of_ooxml(package: Package) -> tuple[Family, str]:
    """Return its family, and the ending under which LibreOffice is to open it."""
    for name, kind in _MAIN_PARTS.items():
        if package.roots(name):
            return kind
    if "xl/workbook.bin" in package.names:
        raise unsupported_kind("a binary Excel workbook (.xlsb)")
    raise unsupported_kind("an archive that holds no Word, Excel or PowerPoint document")


def clean_ooxml(package: Package, family: Family) -> Findings:
    moment, findings = Moment(package.saved_at()), Findings()
    if family is Family.WRITER:
        findings = clean_word(package, moment)
    elif family is Family.CALC:
        clean_excel(package, moment)
        findings = Findings(has_formulas=has_formulas(package))
    for root in package.parts.values():
        _remove_hidden_shapes(root)
        for field in named(root, "fld"):  # in a slide or a shape; it holds its saved result
            if field.get("type", "").startswith(("datetime", "file", "author")):
                _make_plain_run(field)
    return replace(findings, has_linked_pictures=_remove_links(package))


def has_equations(package: Package) -> bool:
    """PowerPoint saves a picture of each equation, but Word does not."""
    stories = package.roots(*STORIES)
    return any(named(story, "oMath") for story in stories)


def _remove_hidden_shapes(root: Element) -> None:
    for properties in named(root, "cNvPr", "docPr"):
        if properties.get("hidden") in ("1", "true"):
            shape = next((x for x in properties.iterancestors() if name_of(x) in _SHAPES), None)
            if shape is not None and name_of(shape) in ("anchor", "inline"):
                shape = shape.getparent()
            remove(shape)
    for shape in named(root, *_OLDER_SHAPES):
        if "visibility:hidden" in shape.get("style", "").replace(" ", "").lower():
            remove(shape)


def _make_plain_run(field: Element) -> None:
    field.tag = str(field.tag).removesuffix("fld") + "r"
    for name in ("id", "type"):
        remove_attribute(field, name)
    for properties in named(field, "pPr"):
        remove(properties)


def _remove_links(package: Package) -> bool:
    """Say whether any led to a picture. Hyperlinks stay, since only a click follows them."""
    had_pictures = False
    for link in (x for root in package.roots("Relationships") for x in root):
        kind = link.get("Type", "").rpartition("/")[2]
        if link.get("TargetMode", "Internal") != "Internal" and kind != "hyperlink":
            had_pictures |= kind == "image"
            link.set("Target", "")
    return had_pictures
