"""Telling ids from the other things that people and spreadsheets put in a list."""

import re

# Excel's and LibreOffice's errors in any language, and a column too narrow for its number.
_SPREADSHEET_ERROR = re.compile(r"#\S+[!?]|#\w/\w|#NV|#{2,}|(Err|Fehler) ?: ?\d{3}")
_SCIENTIFIC = re.compile(r"[-+]?\d+([.,]\d+)?E[-+]\d+|\d[.,]\d+E\d+", re.IGNORECASE)
# Letter case keeps these apart from names such as Nan and Null.
_PLACEHOLDER = re.compile(
    r"(?i:n/a|n\.a\.|tb[acd]|unknown|undefined|none|true|false)|NaN|NULL|null|[-\u2013\u2014_=*?.]+"
)
_RULE = re.compile(r"([-\u2013\u2014\u2500\u2550_=*~+.] ?){3,}")

# Backticks come along with a list that was copied out of a chat or a wiki.
_COMMENT = re.compile(r"(#+|//)\s.*|#|//|```\w*")
# These are refused even in a column of ids. `#7` and `Agent #7` are ids.
_REMARK = re.compile(
    r"(#(?!\d)|//|/\*|--|==|\*\*|;|%\s|=).*|.*\s(#(?!\s?\d)|//).*|.*:|\(.*\)|\[.*\]"
    r"|(notes?|nb|todo|title|subject|date|(grand )?total|count)\s*:.*|(grand )?total( \d+)?"
    r"|(last )?(updated|revised|printed|generated|exported)\b.*\s.*|(as of|please|do not|end of) .*"
    r"|page \d+.*|\d+ (recipients|people|names|rows)",
    re.IGNORECASE,
)

_WEB_ADDRESS = re.compile(r"https?://\S+")
_EMAIL = re.compile(r"[^\s@<(]+@[\w.-]+\w")
_ENDING = r"\.(pdf|png|jpe?g|jp2|tiff?|webp|hei[cf]|avif|bmp|gif|docx?|xlsx?|pptx?)"
_PATH_WITHIN = re.compile(
    rf"s3://|\S[/\\]([\s,;)]|$)|^[/\\]|^\.[/\\]|\*$|[/\\]\S*\*|\S{_ENDING}(?![\w@.-]*\w)", re.I
)
# Not a date, nor "n/a" or "en/fr", nor a department such as "Sales/Marketing".
_FOLDER_THEN_MORE = re.compile(r"(?!../..$)[a-z][a-z\d_-]+[/\\]\S+")


def loss_in(cell: str) -> str | None:
    """Say what a spreadsheet put in place of the value, if it did. Many values end up alike."""
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return "is a spreadsheet's error; mend its formula"
    if _SCIENTIFIC.fullmatch(cell):
        return "is a number rounded by a spreadsheet; format its column as text, and refill it"
    return None


def is_placeholder(cell: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(cell)) or is_rule(cell)


def is_rule(cell: str) -> bool:
    return bool(_RULE.fullmatch(cell))


def is_comment(cell: str) -> bool:
    return bool(_COMMENT.fullmatch(cell))


def is_remark(cell: str) -> bool:
    return bool(_REMARK.fullmatch(cell))


def has_path(cell: str) -> bool:
    text = _WEB_ADDRESS.sub("", cell)
    return bool(_PATH_WITHIN.search(text) or _FOLDER_THEN_MORE.fullmatch(text))


def ends_as_path(cell: str) -> bool:
    """An id may have a slash inside it, as `R/D` has."""
    return "@" not in cell and bool(re.search(rf"([/\\]\*?|{_ENDING})$", cell))


def emails_in(cell: str) -> list[str]:
    return _EMAIL.findall(cell)
