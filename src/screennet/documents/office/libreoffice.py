"""Running LibreOffice, in a way that nothing about this machine or this day can affect.

It stays in its caller's process group. So it ends with a reader, whose parent also watches its time
and its memory.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from screennet.documents.blame import damaged
from screennet.documents.office.confinement import start_confined
from screennet.documents.office.kinds import Family
from screennet.documents.office.refusals import no_libreoffice
from screennet.errors import ReaderKilledError
from screennet.runtime.leftovers import IS_POSIX, removed_afterwards

_USUAL_PLACES = (
    "/Applications/LibreOffice.app/Contents/MacOS/soffice",
    "C:/Program Files/LibreOffice/program/soffice.com",
)
# Programs, libraries, fonts and their settings. No user keeps documents in these.
_SYSTEM_FILES = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/usr/local/share/fonts", "/etc/fonts", "/var/cache/fontconfig", "/etc/ld.so.cache"),
    *("/etc/libreoffice", "/var/lib/libreoffice", "/var/spool/libreoffice", "/nix/store"),
    *("/dev/null", "/dev/urandom", "/sys/devices/system/cpu", "/proc/cpuinfo"),
)
_FIXED_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "SAL_RAND_REPEATABLE": "1",  # for a RAND() that was saved with no result
    "SC_NO_THREADED_CALCULATION": "1",  # threads would draw those numbers in any order
    "SAL_DISABLE_OPENCL": "1",
}
_PDF_SETTINGS = {
    "UseTaggedPDF": True,
    "ExportBookmarks": True,
    "ExportNotes": False,
    "ExportNotesInMargin": False,
    "ExportNotesPages": False,
    "ExportHiddenSlides": False,
    "ExportFormFields": False,  # they are drawn as they were filled in
    "UseTransitionEffects": False,
    "Quality": 95,  # of pictures, which marking compresses once more
}
_DRAFT_SETTINGS = {"ExportBookmarksToPDFDestination": True, "ExportNotes": False}
_OPENDOCUMENT = {
    Family.WRITER: ("odt", "text"),
    Family.CALC: ("ods", "spreadsheet"),
    Family.IMPRESS: ("odp", "presentation"),
    Family.DRAW: ("odg", "graphics"),
}
_BLANK = """<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.{}"/>"""
_BLANK_EQUATION = """<?xml version="1.0" encoding="UTF-8"?>
<math xmlns="http://www.w3.org/1998/Math/MathML"><mi>x</mi></math>"""
# If a conversion fails with less free space than this, the disk may be the cause.
_LEAST_ROOM, _ROOM_PER_BYTE = 50 * 10**6, 10
# A shell reports the signal in its own way.
_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL) if IS_POSIX else ()


def find_libreoffice() -> Path:
    for name in ("soffice", "libreoffice", *_USUAL_PLACES):
        if found := shutil.which(name):
            return Path(found).resolve()
    raise no_libreoffice("Office files need LibreOffice, and `soffice` is not on the PATH")


class LibreOffice:
    def __init__(self, folder: Path) -> None:
        """It reads and writes only in `folder`, where the files to convert must be."""
        self._program, self._folder = find_libreoffice(), folder
        self._profile = folder / "profile"
        _write_profile(self._profile / "user", self._program)

    def to_pdf(self, file: Path, family: Family, *, names_bookmarks: bool = False) -> Path:
        """With `names_bookmarks`, it is a quick draft, in which each bookmark is a named place."""
        settings = {
            name: {"type": "boolean" if isinstance(x, bool) else "long", "value": json.dumps(x)}
            for name, x in (_DRAFT_SETTINGS if names_bookmarks else _PDF_SETTINGS).items()
        }
        return self._convert(file, family, f"pdf:{family.value}_pdf_Export:{json.dumps(settings)}")

    def to_opendocument(self, file: Path, family: Family) -> Path:
        ending, _ = _OPENDOCUMENT[family]
        return self._convert(file, family, f"{ending}:{family.value}8")

    def check_installed(self, family: Family) -> None:
        """Raise unless it can convert a blank file. Each family is a package of its own."""
        if family is Family.MATH:
            blank, content = self._folder / "blank.mml", _BLANK_EQUATION
        else:
            ending, kind = _OPENDOCUMENT[family]
            blank, content = self._folder / f"blank.f{ending}", _BLANK.format(kind)
        blank.write_text(content)
        if not self._run(blank, f"pdf:{family.value}_pdf_Export"):
            raise no_libreoffice(
                f"this file needs LibreOffice {family.value.title()}, which {self._program} "
                "lacks or cannot start"
            )

    def _convert(self, file: Path, family: Family, target: str) -> Path:
        if converted := self._run(file, target):
            return converted
        # LibreOffice fails in the same way, whatever the cause.
        if (
            shutil.disk_usage(self._folder).free
            < _ROOM_PER_BYTE * file.stat().st_size + _LEAST_ROOM
        ):
            raise OSError(errno.ENOSPC, "LibreOffice has too little room in TMPDIR")
        self.check_installed(family)
        raise damaged("damaged or truncated: LibreOffice cannot convert it")

    def _run(self, file: Path, target: str) -> Path | None:
        """`target` is an ending, a filter's name and perhaps its settings, joined by colons."""
        start = partial(
            subprocess.Popen,
            [
                *(self._program, f"-env:UserInstallation={self._profile.as_uri()}"),
                *("--headless", "--norestore", "--convert-to", target, file.name),
            ],
            cwd=self._folder,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        readable = [*map(Path, _SYSTEM_FILES), *_installations(self._program)]
        with self._socket_removed():
            try:
                process = start_confined(start, self._folder, readable)
            except OSError as error:
                raise no_libreoffice(f"{self._program} did not start: {error.strerror}") from error
            process.wait()
        if process.returncode in _KILLED:
            raise ReaderKilledError(
                "LibreOffice was killed while converting it, perhaps for memory; "
                "try again with more memory, or a lower SCREENNET_CORES"
            )
        converted = file.with_suffix(f".{target.partition(':')[0]}")
        return converted if converted.exists() and not process.returncode else None

    def _environment(self) -> dict[str, str]:
        """None of ScreenNet's secrets is passed on."""
        passed = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        own = dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), str(self._folder))
        return passed | own | _FIXED_ENVIRONMENT | {"PATH": os.defpath}

    @contextmanager
    def _socket_removed(self) -> Iterator[None]:
        """LibreOffice keeps a socket in /tmp, whatever TMPDIR says, and leaves it when killed."""
        profile = self._profile.resolve().as_uri().encode("utf-16-le")
        digest = hashlib.md5(profile, usedforsecurity=False).digest()
        name = "SingleOfficeIPC_" + "".join(f"{byte:x}" for byte in digest)
        with ExitStack() as removals:
            # It has the user's id in its name only if LibreOffice can look the user up.
            for user in ("", f"{os.getuid()}_") if IS_POSIX else ():
                removals.enter_context(removed_afterwards(Path(f"/tmp/OSL_PIPE_{user}{name}")))
            yield


def _write_profile(user: Path, program: Path) -> None:
    (user / "extensions").mkdir(parents=True)
    shutil.copyfile(Path(__file__).with_name("profile.xcu"), user / "registrymodifications.xcu")
    # Unless the profile names its build, LibreOffice starts twice.
    versions = program.with_name("versionrc")
    if versions.exists() and (build := re.search("^buildid=(.*)", versions.read_text(), re.M)):
        (user / "extensions" / "buildid").write_text(build[1])


def _installations(program: Path) -> list[Path]:
    """`program` is in its installation's folder `program`, unless it is a script that calls one."""
    own = program.parents[1] if program.parent.name == "program" else program
    return [own, *Path("/opt").glob("libreoffice*")]
