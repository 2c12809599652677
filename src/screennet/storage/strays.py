"""Files in a folder that are not its documents."""

from pathlib import PurePosixPath

# What file managers leave, beside names that start with a dot.
LITTER = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "@eadir", "icon\r"}
)
# Notes, sidecars and checksums. Any other file is tried, and fails if it cannot be marked.
NOTES = frozenset({"readme", "notes", "license", "licence", "checksums", "md5sums", "sha256sums"})
ENDINGS = frozenset(
    f".{ending}"
    for kind in (
        "txt text md rtf doc docx odt log nfo htm html hocr",
        "csv tsv xls xlsx ods json jsonl yaml yml xml xmp mets alto mrc",
        "md5 sha1 sha256 sha512 sfv db ini cfg lnk url tmp bak",
    )
    for ending in kind.split()
)


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER


def is_note(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.name in NOTES or path.suffix in ENDINGS
