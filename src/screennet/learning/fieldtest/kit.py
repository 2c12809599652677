"""A field test's folder: its sheets, its photos, and an installation of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from screennet.engines.release import Release
from screennet.errors import UsageError
from screennet.installation.opening import LEDGER_FILE, Access, Installation, open_installation
from screennet.installation.promotions import open_releases
from screennet.runtime.threads import using_cores
from screennet.settings import Settings
from screennet.simulation.sample import write_sample, write_scan, write_white_scan
from screennet.storage import Source, Storage, find_sources

RECIPIENT = "tester"

_INSTRUCTIONS = """
<h1>ScreenNet field test</h1>
<p>This page and the other sheets beside it carry an invisible mark. The test shows how well that
mark survives your own screens, printers and phones. It takes about ten minutes.</p>
<h2>On a screen</h2>
<p>Open each sheet in the viewer that your readers use, so that the whole page fits the window.
Photograph it with a phone, once from straight ahead and once from the side. Then zoom in, and
photograph just a quarter of its text. Try any other kind of screen that you have, such as a laptop,
a tablet or a projector.</p>
<h2>On paper</h2>
<p>Print each sheet with the usual settings of your printer. Photograph it lying flat on a desk,
and again after folding it in four and opening it out. If you have a copier or a scanner, put it
through that too.</p>
<h2>As it would be passed around</h2>
<p>Send two or three of the photos to yourself through a chat app, and save what arrives. Such apps
shrink and compress a photo, which makes the mark harder to read.</p>
<h2>Reading the photos</h2>
<p>Put all the files in the folder called <b>photos</b>, next to <b>sheets</b>.
Give them names that tell you how they were made, since the report lists each one by its name.
Then run <b>screennet fieldtest read</b> with the name of the test's folder.</p>
<p>Each photo gets a margin. At zero or more, it would name its copy. A small margin means that a
slightly worse photo of the same kind would name nobody.</p>
"""


@dataclass(frozen=True)
class Kit:
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def sheets(self) -> Path:
        return self.folder / "sheets"

    @property
    def photos(self) -> Path:
        return self.folder / "photos"

    @classmethod
    def new(cls, folder: Path, release: Release) -> "Kit":
        """Its installation marks with this release, under a key of its own."""
        if folder.is_file() or (folder.exists() and any(folder.iterdir())):
            raise UsageError(f"{folder} is not empty; each field test needs a new folder")
        kit = cls(folder)
        kit.home.mkdir(mode=0o700, parents=True)
        kit.photos.mkdir()
        with open_releases(Settings.of(kit.home)) as records:
            release.keep(records.store)
            records.ledger.promote(release.id, is_shipped=False)
        return kit

    @classmethod
    def open(cls, folder: Path) -> "Kit":
        if not ((kit := cls(folder)).home / LEDGER_FILE).is_file():
            raise UsageError(
                f"{folder} is not a field test; give the folder of `screennet fieldtest make`"
            )
        return kit

    @contextmanager
    def installation(self) -> Iterator[Installation]:
        settings = Settings.of(self.home)
        with open_installation(settings, Access.EXISTING) as opened, using_cores(settings.cores):
            yield opened

    def photo_files(self) -> list[Source]:
        if not any(self.photos.glob("*")):
            raise UsageError(f"there are no photos in {self.photos}; put them there first")
        return find_sources([Storage().at(self.photos)])

    def write_sources(self) -> list[Path]:
        """Write a source for each way that a page is marked."""
        typeset, white, old = (
            self.home / name for name in ("instructions.pdf", "white-scan.jpg", "old-scan.jpg")
        )
        write_sample(typeset, [_INSTRUCTIONS])
        write_white_scan(white)
        write_scan(old)
        return [typeset, white, old]
