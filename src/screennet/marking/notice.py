"""The wording of a copy's visible notice."""

from datetime import UTC, datetime

from screennet.errors import UsageError
from screennet.installation.ledger import Copy
from screennet.marking.typed_text import tidied_line

# With a recipient and a date, more would not fit across A4 in type that can be read.
MOST_LETTERS = 120


def tidied_notice(typed: str) -> str:
    text = tidied_line(typed, lambda _: "the notice")
    if len(text) > MOST_LETTERS:
        raise UsageError(f"the notice is one line, of up to {MOST_LETTERS} characters; shorten it")
    return text


def date_for(notice: str) -> str:
    """Return the date that a new copy's notice shows."""
    return datetime.now(UTC).date().isoformat() if notice else ""


def line_on(copy: Copy) -> str:
    """Return what is printed on each page of a copy. It is empty if the copy has no notice."""
    recipe = copy.recipe
    # The left-to-right marks keep an Arabic or Hebrew part from reordering its neighbours.
    separator = "\u200e · \u200e"
    return separator.join([recipe.notice, copy.name, recipe.notice_date]) if recipe.notice else ""
