"""How long jobs report their progress."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, working_on: str, done: float, total: int, /) -> None:
        """`done` counts files, with a fraction for the one in hand."""


def silent(working_on: str, done: float, total: int, /) -> None:
    """Report nothing."""
