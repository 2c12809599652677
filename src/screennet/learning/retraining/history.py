"""What retraining remembers from night to night."""

import json
from dataclasses import asdict, dataclass, field, replace

from screennet.installation.private_store import PrivateStore

# Stores already hold the file under this name. It has nothing to do with the lineage of marks.
HISTORY_FILE = "training/lineage.json"


@dataclass(frozen=True)
class TrainingHistory:
    origins: dict[str, str]
    """For each retrained release, its nearest ancestor that did not come from retraining."""
    learned: list[str]
    """Each image that a promoted release learned from. None of these can be held out."""
    tried: dict[str, list[str]] = field(default_factory=dict)
    """The images that judged candidates learned from, by their snapshots' `settings_id`."""

    @classmethod
    def of(cls, store: PrivateStore) -> "TrainingHistory":
        file = store.root / HISTORY_FILE
        return cls(**json.loads(file.read())) if file.occupant() else cls({}, [])

    def origin_of(self, release: str) -> str:
        """A candidate is also compared with this, or small losses would add up night by night."""
        return self.origins.get(release, release)

    def with_release(self, release: str, base: str) -> "TrainingHistory":
        return replace(self, origins=self.origins | {release: self.origin_of(base)})

    def with_try(self, settings_id: str, images: set[str]) -> "TrainingHistory":
        tried = sorted(images.union(self.tried.get(settings_id, ())))
        return replace(self, tried=self.tried | {settings_id: tried})

    def write(self, store: PrivateStore) -> None:
        (store.root / HISTORY_FILE).write(json.dumps(asdict(self)).encode())
