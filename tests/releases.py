"""Further releases, made without training."""

import io
import itertools
import shutil
import zipfile

from google.protobuf.wrappers_pb2 import Int64Value

from screennet.engines.release import SAVED_MODEL, SHIPPED, Release, fingerprint_of, hashes_in, seal


def another_release(folder):
    """Copy the shipped release, with a file more and the fingerprint to match."""
    shutil.copytree(SHIPPED, folder, ignore=lambda *_: ["release.json"])
    old = _encoded(Release.open(SHIPPED).fingerprint)
    for attempt in itertools.count():
        (folder / "note").write_text(f"{folder.name} {attempt}")
        if len(new := _encoded(fingerprint_of(hashes_in(folder)))) == len(old):
            break
    original = zipfile.ZipFile(io.BytesIO((folder / SAVED_MODEL).read_bytes()))
    with zipfile.ZipFile(folder / SAVED_MODEL, "w") as changed:
        for name in original.namelist():
            changed.writestr(name, original.read(name).replace(old, new))
    seal(folder, 100)
    return Release.open(folder)


def _encoded(number):
    return Int64Value(value=number).SerializeToString()[1:]
