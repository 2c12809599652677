"""What a run reads from the ledger once, at its start, so that all its workers agree."""

from dataclasses import dataclass

from screennet.installation.opening import Installation
from screennet.installation.promotions import release_for_marking


@dataclass(frozen=True, kw_only=True)
class Pinned:
    release: str
    """The release that marks new copies, even if another is promoted meanwhile."""
    last_entry: int
    """The page index's newest entry. A source that was listed earlier cannot show a later page."""


def pin(installation: Installation) -> Pinned:
    """Call this after the sources were listed."""
    last_entry = installation.ledger.catalogue.last_entry()
    return Pinned(release=release_for_marking(installation).id, last_entry=last_entry)
