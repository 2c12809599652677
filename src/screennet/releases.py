"""A release: one trained set of networks, named by the hash of its manifest."""

import json
from dataclasses import dataclass
from pathlib import Path

from screennet.errors import InstallationError
from screennet.store import Store, digest

SHIPPED = Path(__file__).parent / "models" / "release"
MANIFEST = "release.json"
FORMAT = 1


@dataclass(frozen=True)
class Release:
    id: str
    bits: int
    files: dict[str, bytes]

    @classmethod
    def open(cls, folder: Path) -> "Release":
        """Read a release's folder, checking each file against the manifest."""
        try:
            manifest = (folder / MANIFEST).read_bytes()
            bits, hashes = _parse(manifest)
            files = {name: (folder / name).read_bytes() for name in hashes}
        except (OSError, ValueError, KeyError) as error:
            raise InstallationError(f"{folder} is not a whole release: {error}") from error
        for name, content in files.items():
            if digest(content) != hashes[name]:
                raise InstallationError(f"{folder / name} does not match {MANIFEST}")
        return cls(digest(manifest), bits, files | {MANIFEST: manifest})

    @classmethod
    def load(cls, store: Store, release_id: str) -> "Release":
        """Read a release that `keep` stored."""
        manifest = store.get(release_id)
        bits, hashes = _parse(manifest)
        files = {name: store.get(address) for name, address in hashes.items()}
        return cls(release_id, bits, files | {MANIFEST: manifest})

    def keep(self, store: Store) -> None:
        """Copy the release into an installation, where it outlives this version of the package."""
        for content in self.files.values():
            store.put(content)


def seal(folder: Path, bits: int) -> None:
    """Write the manifest that makes a folder's files a release."""
    files = {path.name: digest(path.read_bytes()) for path in sorted(folder.iterdir())}
    manifest = {"format": FORMAT, "bits": bits, "files": files}
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")


def _parse(manifest: bytes) -> tuple[int, dict[str, str]]:
    fields = json.loads(manifest)
    if fields["format"] > FORMAT:
        raise InstallationError(f"release format {fields['format']} needs a newer ScreenNet")
    return fields["bits"], fields["files"]
