"""Page numbers as people write them."""

from collections.abc import Collection
from itertools import groupby


def spans(numbers: Collection[int]) -> str:
    """Return text like `1-3, 7`."""
    runs = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    ends = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in ends)


def numbers_in(text: str) -> list[int]:
    """Undo `spans`."""
    runs = (span.split("-") for span in text.split(", ") if span)
    return [number for run in runs for number in range(int(run[0]), int(run[-1]) + 1)]
