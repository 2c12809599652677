"""What retraining remembers from night to night."""

import json
from dataclasses import asdict, dataclass, replace

from screennet.installation.private_store import PrivateStore

# Stores already hold the file under this name. It has nothing to do with the lineage of marks.
HISTORY_FILE = "training/lineage.json"


@dataclass(frozen=True)
class TrainingHistory:
    origins: dict[str, str]
    """For each retrained release, its nearest ancestor that did not come from retraining."""
    learned: list[str]
    """Each image that a promoted release learned from. A rollback does not make it new again."""

    @classmethod
    def of(cls, store: PrivateStore) -> "TrainingHistory":
        file = store.root / HISTORY_FILE
        return cls(**json.loads(file.read())) if file.occupant() else cls({}, [])

    def origin_of(self, release: str) -> str:
        """A candidate is also compared with this, or small losses would add up night by night."""
        return self.origins.get(release, release)

    def with_release(self, release: str, base: str) -> "TrainingHistory":
        return replace(self, origins=self.origins | {release: self.origin_of(base)})

    def write(self, store: PrivateStore) -> None:
        (store.root / HISTORY_FILE).write(json.dumps(asdict(self)).encode())
