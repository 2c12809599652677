"""Telling ids from the other things that people and spreadsheets put in a list."""

import re
from collections.abc import Sequence

# Excel's and LibreOffice's errors in any language, and a column too narrow for its number.
_SPREADSHEET_ERROR = re.compile(r"#\S+[!?]|#\w/\w|#NV|#{2,}|(Err|Fehler) ?: ?\d{3}")
_SCIENTIFIC = re.compile(r"[-+]?\d+([.,]\d+)?E[-+]\d+|\d[.,]\d+E\d+", re.IGNORECASE)
# Letter case keeps these apart from names such as Nan and Null.
_PLACEHOLDER = re.compile(
    r"(?i:n/a|n\.a\.|tb[acd]|unknown|undefined|none|true|false)|NaN|NULL|null|[-\u2013\u2014_=*?.]+"
)

_COMMENT = re.compile(r"(#+|//)\s.*|#|//")
# These are refused even in a column of ids. `#7` and `Agent #7` are ids.
_REMARK = re.compile(
    r"(#(?!\d)|//|/\*|--|==|\*\*|;|%\s|=).*|.*\s(#(?!\s?\d)|//).*|.*:|\(.*\)|\[.*\]"
    r"|(notes?|nb|todo|title|subject|date|(grand )?total|count)\s*:.*|(grand )?total( \d+)?"
    r"|(last )?(updated|revised|printed|generated|exported)\b.*\s.*|(as of|please|do not|end of) .*"
    r"|page \d+.*|\d+ (recipients|people|names|rows)",
    re.IGNORECASE,
)
_TITLE_WORD = re.compile(
    r"\b(\w*(liste|lijst)|lista?|distribution|circulation|mailing|roster|verteiler|diffusion"
    r"|(recipient|reader|reviewer|addressee|attendee|participant|member|contact|employee|name"
    r"|user|subscriber|director|trustee|student|guest|client|customer|colleague)s"
    r"|recipient|people|copies|confidential|draft|q[1-4]|(19|20)\d\d)\b",
    re.IGNORECASE,
)
# Lower-case words in names, like "van" and "de", have up to three letters. These are longer.
_PARTICLES = frozenset({"della", "delle", "dalla", "degli", "bint", "binti"})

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
    return bool(_PLACEHOLDER.fullmatch(cell))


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


def title_among(lines: Sequence[str]) -> int | None:
    """Return the place of a line that reads as a title or a sentence, where others do not."""
    wordy = [n for n, line in enumerate(lines) if _is_wordy(line, is_first=n == 0)]
    if wordy and not all(_is_wordy(line, is_first=True) for line in lines):
        return wordy[0]
    # One other line is too few to show what this list's ids are like.
    could_be_title = len(lines) > 2 and not (lines[0].islower() and _is_one_word(lines[0]))
    for is_like_an_id in (emails_in, re.compile(r"\d").search, _is_one_word):
        if could_be_title and not is_like_an_id(lines[0]) and all(map(is_like_an_id, lines[1:])):
            return 0
    names = [n for n, line in enumerate(lines) if " " in line and not emails_in(line)]
    are_addresses = sum(bool(emails_in(line)) for line in lines) > max(len(names), 1)
    return names[0] if names and are_addresses else None


def _is_one_word(line: str) -> bool:
    return len(line.split()) == 1


def _is_wordy(line: str, *, is_first: bool) -> bool:
    if emails_in(line):
        return False
    words = line.split()
    has_plain_word = any(
        word.isalpha() and word.islower() and len(word) > 3 and word not in _PARTICLES
        for word in (word.rstrip(".!") for word in words[1:])
    )
    if has_plain_word and (line[0].isupper() or len(words) > 3):
        return True
    return (is_first or len(words) > 1) and any(
        len(words) > 1 or found[0] == line for found in _TITLE_WORD.finditer(line)
    )
