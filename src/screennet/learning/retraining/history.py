"""What retraining remembers from night to night."""

import json
from dataclasses import asdict, dataclass, replace

from screennet.installation.private_store import PrivateStore

LINEAGE = "training/lineage.json"


@dataclass(frozen=True)
class Lineage:
    origins: dict[str, str]
    """For each retrained release, its nearest ancestor that did not come from retraining."""
    learned: list[str]
    """Each image that a promoted release learned from. A rollback does not make it new again."""

    @classmethod
    def of(cls, store: PrivateStore) -> "Lineage":
        file = store.root / LINEAGE
        return cls(**json.loads(file.read())) if file.occupant() else cls({}, [])

    def origin_of(self, release: str) -> str:
        """A candidate must match this one too, or losses within the noise would add up."""
        return self.origins.get(release, release)

    def with_release(self, release: str, base: str) -> "Lineage":
        return replace(self, origins=self.origins | {release: self.origin_of(base)})

    def write(self, store: PrivateStore) -> None:
        (store.root / LINEAGE).write(json.dumps(asdict(self)).encode())
