"""A line of text that a user typed, such as a recipient's id or a notice."""

import unicodedata
from collections.abc import Callable

from screennet.errors import UsageError


def tidied_line(typed: str, describe: Callable[[str], str]) -> str:
    """Return the text in NFC, with single spaces. `describe` names it in an error."""
    text = " ".join(unicodedata.normalize("NFC", typed).split())
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise UsageError(
            f"{describe(text)} has a control character or is not valid text; type it again"
        )
    return text
