"""The styles that users choose from, and how the ledger names them."""

from collections.abc import Callable

import numpy as np

from screennet.errors import UsageError
from screennet.imaging.arrays import Floats
from screennet.installation.private_store import PrivateStore
from screennet.marking.source_pages import page_of
from screennet.marking.style.paper_samples import DARKEST, SAMPLE, named_sample, sample_of
from screennet.storage import Location

NAMES = ("paper", "aged", "none")
_OWN = "sample:"


def choose_style(typed: str, locate: Callable[[str], Location], store: PrivateStore) -> str:
    """Return the ledger's name for a style. A user's own sample is kept, for a retry to find."""
    name, sample = typed.strip().lower(), sample_typed(typed, locate)
    return name if name in NAMES or sample is None else _OWN + store.put(sample.tobytes())


def sample_typed(typed: str, locate: Callable[[str], Location]) -> Floats | None:
    name = typed.strip().lower()
    if name in NAMES:
        return named_sample(name)
    if "." not in name:
        raise UsageError(f"the style must be {', '.join(NAMES)} or an image file, not {typed!r}")
    picture = locate(typed)
    found = list(picture.files())
    if len(found) != 1 or found[0].location != picture or found[0].problem:
        raise UsageError(f"the style {picture.name} is not a file that can be read; check its path")
    page = page_of(found[0])
    try:
        sample = sample_of(page)
    except UsageError as error:
        raise UsageError(f"the style {picture.name}: {error}") from None
    if sample.mean(axis=(0, 1)).min() < DARKEST:
        raise UsageError(
            f"the style {picture.name}: its paper is too dark to print on; use a lighter picture"
        )
    return sample.astype("<f4")


def is_known(style: str) -> bool:
    return style in NAMES or style.startswith(_OWN)


def address_of_sample(style: str) -> str | None:
    return style.removeprefix(_OWN) if style.startswith(_OWN) else None


def sample_for(style: str, store: PrivateStore) -> Floats | None:
    if address := address_of_sample(style):
        return np.frombuffer(store.get(address), "<f4").reshape(SAMPLE, SAMPLE, 3)
    return named_sample(style)
