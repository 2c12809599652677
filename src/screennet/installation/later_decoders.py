"""Which other release may read a copy, beside the one that made it."""

from functools import cache

from screennet.engines.release import Release
from screennet.installation.ledger import Ledger
from screennet.installation.private_store import PrivateStore


class LaterDecoders:
    """It remembers what it has looked up, so a lasting process makes a new one now and then."""

    def __init__(self, ledger: Ledger, store: PrivateStore) -> None:
        self._promotions = cache(ledger.promotions)
        self._manifest = cache(lambda release: Release.load(store, release))
        self._answers: dict[tuple[str, str], str | None] = {}

    def of(self, release: str, document: str) -> str | None:
        """Return the last release with this one's encoder that was promoted after it, if any.

        The error bound needs soft bits that owe nothing to any copy's words, so a release that
        has learned from a leak of the document is passed over. A copy's own release cannot have
        seen its words, because a document has one copy for each recipient, for good.
        """
        if (release, document) not in self._answers:
            self._answers[release, document] = self._search(release, document)
        return self._answers[release, document]

    def _search(self, release: str, document: str) -> str | None:
        for promotion in reversed(self._promotions()):
            if promotion.release == release:
                break
            other: Release = self._manifest(promotion.release)
            has_encoder = other.encoder == self._manifest(release).encoder
            if has_encoder and not other.has_learned_from(document):
                return other.id
        return None
