from dataclasses import dataclass
from pathlib import Path

import pytest

import screennet
from pages import read, save, scan, text_page
from screennet.sample import write_sample

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test an installation of its own."""
    path = tmp_path_factory.mktemp("data") / "home"
    monkeypatch.setenv("SCREENNET_HOME", str(path))
    for name in ("SCREENNET_RELEASE", "SCREENNET_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    return path


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus is not beside the checkout")
    return CORPUS


@pytest.fixture
def small(tmp_path):
    """A source that is quick to mark."""
    return save(scan(1, (420, 540), letters=12), tmp_path / "in" / "letter.png")


@dataclass(frozen=True)
class Archive:
    root: Path

    @property
    def home(self):
        return self.root / "home"

    def source(self, name):
        return self.root / "sources" / name

    def copy(self, recipient, name):
        return self.root / "copies" / recipient / name

    def page(self, recipient, name, number=1):
        return read(self.copy(recipient, name), number)


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Three documents, marked for five recipients. Tests must not change it."""
    archive = Archive(tmp_path_factory.mktemp("archive"))
    save(scan(1), archive.source("scan.jpg"), quality=85)
    save(text_page(2), archive.source("white.png"))
    archive.home.mkdir()
    (archive.home / "key").write_text(bytes(range(32)).hex())  # so that scores are repeatable
    write_sample(archive.source("report.pdf"))
    result = screennet.mark(
        archive.root / "sources",
        to=["alice", "bob", "carol", "dave", "erin"],
        out=archive.root / "copies",
        home=archive.home,
    )
    assert (len(result.copies), result.failures, result.warnings) == (15, (), ())
    return archive
