"""A release: one trained set of networks, named by the hash of its manifest."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from screennet.errors import InstallationError
from screennet.runtime.digests import digest

SHIPPED = Path(__file__).parents[1] / "models" / "release"
MANIFEST = "release.json"
SAVED_MODEL = "saved_model.zip"
STYLE_MODEL = "style.onnx"
ENCODER_MODEL = "encoder.onnx"
LEAKS_LEARNED = "leaks_learned.json"
"""Lists the documents whose leaks the networks have learned from, each by a hash of its hash."""
FORMAT = 1


class FilesByHash(Protocol):
    """What a release needs of an installation's store."""

    def get(self, address: str) -> bytes: ...

    def put(self, content: bytes) -> str: ...


@dataclass(frozen=True)
class Release:
    id: str
    bits: int
    hashes: Mapping[str, str]
    _get: Callable[[str], bytes]

    @classmethod
    def open(cls, folder: Path) -> "Release":
        """Read a release's folder, checking each file against the manifest."""
        try:
            manifest = (folder / MANIFEST).read_bytes()
            bits, hashes = _parse(manifest)
            files = {name: (folder / name).read_bytes() for name in hashes}
        except (OSError, ValueError, KeyError) as error:
            raise InstallationError(
                f"{folder} is not a whole release: {error}; copy it again"
            ) from error
        for name, content in files.items():
            if digest(content) != hashes[name]:
                raise InstallationError(f"{folder / name} does not match {MANIFEST}; copy it again")
        by_hash = {hashes[name]: files[name] for name in files} | {digest(manifest): manifest}
        return cls(digest(manifest), bits, hashes, by_hash.__getitem__)

    @classmethod
    def load(cls, store: FilesByHash, release_id: str) -> "Release":
        """Find a release that `keep` stored. Its files are fetched as they are needed."""
        return cls(release_id, *_parse(store.get(release_id)), store.get)

    @property
    def fingerprint(self) -> int:
        return fingerprint_of(self.hashes)

    @property
    def encoder(self) -> str:
        """Releases that share this make the same copies, and can read each other's."""
        return self.hashes[ENCODER_MODEL]

    def has_learned_from(self, document: str) -> bool:
        """If so, its decoder has seen the words of a copy, and may favour that copy in any leak."""
        learned = json.loads(self.file(LEAKS_LEARNED)) if LEAKS_LEARNED in self.hashes else []
        return digest(document.encode()) in learned

    def file(self, name: str) -> bytes:
        return self._get(self.hashes[name])

    def keep(self, store: FilesByHash) -> None:
        """Copy the release into an installation, where it outlives this version of the package."""
        for address in (*self.hashes.values(), self.id):
            store.put(self._get(address))

    def write_to(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, address in {**self.hashes, MANIFEST: self.id}.items():
            (folder / name).write_bytes(self._get(address))


def fingerprint_of(hashes: Mapping[str, str]) -> int:
    """Return the number that a release's SavedModel puts in each reply, to say what answered.

    It cannot be the release's id, which depends on the SavedModel.
    """
    others = sorted(address for name, address in hashes.items() if name != SAVED_MODEL)
    return int(digest("".join(others).encode())[:15], 16)


def list_leaks_learned(folder: Path, origin: Path | None, documents: Iterable[str]) -> None:
    """Write into a run the documents that it learns from, and those that its origin did."""
    learned = {digest(document.encode()) for document in documents}
    if origin and (origin / LEAKS_LEARNED).exists():
        learned.update(json.loads((origin / LEAKS_LEARNED).read_bytes()))
    if learned:
        (folder / LEAKS_LEARNED).write_text(json.dumps(sorted(learned)))


def hashes_in(folder: Path) -> dict[str, str]:
    return {path.name: digest(path.read_bytes()) for path in sorted(folder.iterdir())}


def seal(folder: Path, bits: int) -> None:
    """Write the manifest that makes a folder's files a release."""
    manifest = {"format": FORMAT, "bits": bits, "files": hashes_in(folder)}
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")


def _parse(manifest: bytes) -> tuple[int, dict[str, str]]:
    fields = json.loads(manifest)
    if fields["format"] > FORMAT:
        raise InstallationError(
            f"release format {fields['format']} needs a newer ScreenNet; upgrade"
        )
    if not all(re.fullmatch(r"\w[\w.]*", name) for name in fields["files"]):
        raise ValueError("its manifest lists a file outside its folder")
    return fields["bits"], fields["files"]
