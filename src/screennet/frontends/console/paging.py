"""Showing a long list a screenful at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

# The largest that every database takes.
MOST_NUMBER = 2**31 - 1

Skip = Annotated[int, Query(ge=0, le=MOST_NUMBER)]
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Screenful(Generic[_Row]):
    rows: Sequence[_Row]
    previous: int | None
    following: int | None
    """How many rows the screenful before and the one after skip, if there is one."""

    @classmethod
    def of(cls, rest: Sequence[_Row], skipped: int, size: int) -> "Screenful[_Row]":
        """`rest` follows the skipped rows, and has more than `size` if the list goes on."""
        previous = max(skipped - size, 0) if skipped else None
        return cls(rest[:size], previous, skipped + size if len(rest) > size else None)
