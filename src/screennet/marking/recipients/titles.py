"""Noticing a title in a list that has no heading.

No sign of one is proof, so a line is never dropped for it: its writer is asked.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath

from screennet.marking.recipients.cells import emails_in, is_rule
from screennet.marking.recipients.rows import Row

# These count on any line.
_LIST_WORD = re.compile(
    r"\b(\w*(liste|lijst)|lista?|distribution|circulation|mailing|roster|verteiler|diffusion"
    r"|(recipient|reader|reviewer|addressee|attendee|participant|member|contact|employee|name"
    r"|user|subscriber|director|trustee|student|guest|client|customer|colleague)s"
    r"|recipient|people|copies|confidential|draft|q[1-4]|(19|20)\d\d)\b",
    re.IGNORECASE,
)
# These count only at the top, since a team or a firm among the names may be a recipient.
# Words that are also common names, such as May, Case or Sales, are left out.
_SUBJECT_WORD = re.compile(
    r"\b(proje[ck]?t|progetto|proyecto|operation|program(me)?|phase|round|deal|merger|acquisition"
    r"|tender|bid|budget|contract|proposal|strategy|policy|plan|audit|inquiry|investigation|matter"
    r"|board|committee|panel|team|taskforce|staff|personnel|management|leadership|executive"
    r"|department|legal|finance|marketing|counsel|resources|steering|working|advisory"
    r"|meeting|conference|workshop|summit|offsite|agenda|minutes|briefing|memo|report|review"
    r"|results|release|newsletter|document|paper|manuscript|screener|preview|embargo|nda|access"
    r"|annual|quarterly|monthly|weekly|final|internal|external|restricted|secret|approved"
    r"|authori[sz]ed|january|february|july|september|october|november|december|fy\d+"
    r"|vorstand|aufsichtsrat|teilnehmer|mitglieder|conseil|comité|réunion|consejo)s?\b"
    r"|\b(investor|shareholder|stakeholder|partner|bidder|auditor|advis[eo]r|editor|manager"
    r"|officer|invitee|delegate|referee|journalist|supplier|vendor|governor|holder)s\b",
    re.IGNORECASE,
)
# Lower-case words in names, like "van" and "de", have up to three letters. These are longer.
_PARTICLES = frozenset({"della", "delle", "dalla", "degli", "bint", "binti"})
# One other line is too few to show what a list's ids are like.
FEWEST_TO_COMPARE = 2

# A first line is odd if all the others have one of these shapes, and it has not.
_SHAPES: tuple[Callable[[str], object], ...] = (
    emails_in,
    re.compile(r"\d").search,
    re.compile(r"\D+").fullmatch,
    re.compile(r"\S+").fullmatch,
    re.compile(r",").search,
    re.compile(r"[-*\u2022] ").match,
    str.islower,
    lambda line: not line.isupper(),
    lambda line: not re.search(r":|\s[-\u2013\u2014|]\s", line),
)


def title_among(rows: Sequence[Row]) -> tuple[Row, str] | None:
    """Return a row that may be a title or a comment, and the reason to think so."""
    lines = [row.cell(0) for row in rows]
    wordy = [row for n, row in enumerate(rows) if _is_wordy(lines[n], is_first=n == 0)]
    if wordy and not all(_is_wordy(line, is_first=True) for line in lines):
        return wordy[0], "it reads like one"
    if len(rows) > 1 and (sign := _sign_of_a_title(rows[0], rows[1:])):
        return rows[0], sign
    names = [row for row in rows if " " in row.cell(0) and not emails_in(row.cell(0))]
    if names and sum(bool(emails_in(line)) for line in lines) > max(len(names), 1):
        return names[0], "most other lines are e-mail addresses"
    return None


def _sign_of_a_title(first: Row, rest: Sequence[Row]) -> str | None:
    line, others = first.cell(0), [row.cell(0) for row in rest]
    if emails_in(line):
        return None
    if _is_formatted_differently(first, rest):
        return "it is formatted unlike the others"
    if line.islower() and len(line.split()) == 1:  # a user name
        return None
    signs = {
        "it is underlined": is_rule(others[0]),
        "an empty line sets it apart": _is_set_apart_from(rest),
        "it reads like one": _alone_has(_SUBJECT_WORD.search, line, others),
        "the file or the sheet is named after it": _shares_the_lists_name(first, others),
        "it is unlike all the other lines": _has_another_shape(line, rest),
    }
    return next((sign for sign, holds in signs.items() if holds), None)


def _is_formatted_differently(first: Row, rest: Sequence[Row]) -> bool:
    """Subheadings may share its format. So may every second row, but then it is only a stripe."""
    alike = 1 + sum(row.format == first.format for row in rest)
    return first.format != rest[0].format and alike < (len(rest) + 1) / 2


def _is_set_apart_from(rest: Sequence[Row]) -> bool:
    """In a list with an empty line after every id, it is not."""
    return len(rest) >= FEWEST_TO_COMPARE and rest[0].follows_gap and not rest[1].follows_gap


def _alone_has(trait: Callable[[str], object], line: str, others: Sequence[str]) -> bool:
    """Say whether the line has a trait that fewer than half of the others have."""
    return bool(trait(line)) and sum(map(bool, map(trait, others))) < len(others) / 2


def _shares_the_lists_name(first: Row, others: Sequence[str]) -> bool:
    """A list such as `anna-and-bo.txt` is named after its ids, though."""
    name = _words_in(f"{PureWindowsPath(first.file).stem} {first.sheet}")
    is_shared = any(len(word) > 3 for word in name & _words_in(first.cell(0)))
    return is_shared and not any(name & _words_in(line) for line in others)


def _words_in(text: str) -> set[str]:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)  # as in BlueFalcon.csv
    return set(re.findall(r"[^\W\d_]{2,}", parted.casefold()))


def _has_another_shape(line: str, rest: Sequence[Row]) -> bool:
    # In a list of several groups, each may start with a title.
    within_groups = [row.cell(0) for row in rest if not row.follows_gap]
    if len(line.split()) == 1 and _are_all(_is_full_name, within_groups):
        return True
    return any(
        not shape(line) and _are_all(shape, others)
        for others in (within_groups, [row.cell(0) for row in rest])
        for shape in _SHAPES
    )


def _are_all(shape: Callable[[str], object], lines: Sequence[str]) -> bool:
    return len(lines) >= FEWEST_TO_COMPARE and all(map(shape, lines))


def _is_full_name(line: str) -> bool:
    return sum(word[0].isupper() for word in line.split()) in (2, 3)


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
        len(words) > 1 or found[0] == line for found in _LIST_WORD.finditer(line)
    )
