"""Taking the files of a leak into a case."""

import hashlib
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from screennet.errors import UsageError
from screennet.installation.cases.records import CaseRecord, KeptLeak
from screennet.installation.cases.store import CaseStore

MOST_FILES = 20
MOST_NAME_LETTERS = 200


@dataclass(frozen=True)
class Upload:
    name: str
    """As the browser gave it. It is only ever shown, and never part of a path."""
    content: BinaryIO


def new_leaks(case: CaseRecord, uploads: Sequence[Upload]) -> dict[KeptLeak, Upload]:
    """Check every file, and return those that the case does not have yet."""
    if not uploads:
        raise UsageError("no file was chosen; choose a photo, a video or a PDF of the leak")
    known, new = {leak.sha256 for leak in case.leaks}, dict[KeptLeak, Upload]()
    for upload in uploads:
        leak = _described(upload)
        if leak.sha256 not in known:
            known.add(leak.sha256)
            taken = [other.name for other in (*case.leaks, *new)]
            new[replace(leak, name=_unused(leak.name, taken))] = upload
    if not new:
        raise UsageError("the case already has those files; choose other photos of the leak")
    if len(known) > MOST_FILES:
        raise UsageError(f"a case can have at most {MOST_FILES} files; choose the sharpest")
    return new


def keep_leaks(
    cases: CaseStore, case_id: str, new: Mapping[KeptLeak, Upload], scratch: Path
) -> CaseRecord:
    def with_leaks(case: CaseRecord) -> CaseRecord:
        return replace(case, leaks=tuple(dict.fromkeys([*case.leaks, *new])))

    for leak, upload in new.items():
        upload.content.seek(0)
        with (path := scratch / "leak").open("wb") as file:
            shutil.copyfileobj(upload.content, file)
        location = cases.leak(case_id, leak)
        location.publish(path, leak.sha256, location.occupant())
    case = cases.change(case_id, with_leaks)
    return cases.erase(case_id, by=None) if case.erasure else case  # it was erased meanwhile


def _described(upload: Upload) -> KeptLeak:
    name = re.split(r"[/\\]", upload.name)[-1][-MOST_NAME_LETTERS:]
    name = "".join(letter if letter.isprintable() else " " for letter in name).strip() or "leak"
    upload.content.seek(0)
    sha256 = hashlib.file_digest(upload.content, "sha256").hexdigest()  # type: ignore[call-overload]
    if not (size := upload.content.seek(0, 2)):
        raise UsageError(f"the file {name} is empty; choose it again")
    return KeptLeak(name=name, sha256=sha256, size=size)


def _unused(name: str, taken: Collection[str]) -> str:
    """A phone may call every photo `image.jpg`, and a verdict tells files apart by name."""
    path = PurePosixPath(name)
    numbered = (f"{path.stem} ({number}){path.suffix}" for number in count(2))
    return name if name not in taken else next(one for one in numbered if one not in taken)
