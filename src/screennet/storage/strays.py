"""Files in a folder that are not its documents. Any other is tried, and fails if it is unusable."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

# What file managers leave, beside names that start with a dot.
LITTER = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "@eadir", "icon\r"}
)
# Files for programs, which nobody circulates to be read.
_DATA_ENDINGS = frozenset(
    f".{ending}"
    for kind in (
        "json jsonl yaml yml xml xmp mets alto mrc hocr aae tfw jgw pgw j2w prj",
        "md5 sha1 sha256 sha512 sfv db ini cfg log nfo lnk url tmp bak",
    )
    for ending in kind.split()
)
# Text and tables can be documents. They are skipped only if their names show otherwise.
_TEXT_ENDINGS = frozenset({".txt", ".text", ".md", ".csv", ".tsv"})
_ABOUT_THE_FOLDER = re.compile(
    r"read[_ -]?me|notes|licen[cs]e|copying|checksums?|(md5|sha\d+)(sums?)?|metadata|index"
    r"|(tag)?manifest(-\w+)?|bagit|bag-info|recipients|_success"
)
# A workbook is a document, but this one says who gets what, even if this run has another list.
_LISTS_OF_RECIPIENTS = frozenset({"recipients.xlsx", "recipients.xls", "recipients.ods"})
_FOLDERS_OF_TEXT = frozenset({"ocr", "txt", "text"})


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER


def sidecars_among(names: Sequence[str]) -> set[str]:
    """Return the paths that only describe a folder, or a file in it: notes, OCR and checksums."""
    paths = {name: PurePosixPath(name.lower()) for name in names}
    sidecars = {name for name, path in paths.items() if _is_sidecar_by_name(path)}
    texts = {name: path for name, path in paths.items() if path.suffix in _TEXT_ENDINGS}
    if not texts:
        return sidecars
    documents = [path for name, path in paths.items() if name not in texts and name not in sidecars]
    # The text of `scan.tif` is `scan.txt` or `scan.tif.txt`.
    described = {(path.parent, stem) for path in documents for stem in (path.stem, path.name)}
    stems = {stem for _, stem in described}
    return sidecars | {
        name
        for name, path in texts.items()
        if (path.parent, path.stem) in described
        or (path.parent.name in _FOLDERS_OF_TEXT and path.stem in stems)
    }


def _is_sidecar_by_name(path: PurePosixPath) -> bool:
    if path.name in _LISTS_OF_RECIPIENTS:
        return True
    is_text = not path.suffix or path.suffix in _TEXT_ENDINGS
    return path.suffix in _DATA_ENDINGS or bool(is_text and _ABOUT_THE_FOLDER.fullmatch(path.stem))
