import gc
import io
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

import screennet
from pages import read, save, scan, text_page
from screennet.camera import Shot, photograph
from screennet.frontends.cli import main
from screennet.simulation.sample import write_sample
from servers import Buckets, Moto, has, installed, started
from stack.services import Minio, Postgres

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
LONGEST = ("test_pipeline", "test_provider", "test_tracing", "test_training")

# No test may reach the user's own installation, AWS account or Airflow.
for name in list(os.environ):
    if name.startswith(("SCREENNET_", "AWS_", "AIRFLOW")) and "_TEST_" not in name:
        del os.environ[name]
os.environ.update(
    SCREENNET_CORES="1",  # so that things happen in order; tests of several cores ask for them
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that neither test process ends up waiting for the other."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)
    if not os.environ.get("SCREENNET_TEST_SLOW"):
        for item in (item for item in items if item.get_closest_marker("slow")):
            item.add_marker(pytest.mark.skip(reason="slow: SCREENNET_TEST_SLOW=1 runs it"))


def pytest_collection_finish():
    gc.freeze()  # or every collection walks through all of TensorFlow


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test an installation of its own."""
    path = tmp_path_factory.mktemp("data") / "home"
    monkeypatch.setenv("SCREENNET_HOME", str(path))
    return path


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus is not beside the checkout")
    return CORPUS


@pytest.fixture(scope="session")
def pretrained():
    """The VGG and LPIPS weights, which go to the user's cache the first time."""
    from screennet.learning.training.pretrained import load_pretrained

    try:
        return load_pretrained()
    except screennet.ServiceError as error:
        if os.environ.get("SCREENNET_TEST_SERVICES"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def poppler(monkeypatch):
    """Put Poppler's programs on the PATH."""
    monkeypatch.setenv("PATH", str(Path(installed("pdftoppm")).parent), prepend=os.pathsep)


@pytest.fixture
def small(tmp_path):
    """A source that is quick to mark."""
    return save(scan(1, (420, 540), letters=12), tmp_path / "in" / "letter.png")


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command line in this process, and check its exit code."""

    def screennet_command(*arguments, code=0, typed=""):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:  # noqa: PT012
            patch.setattr(sys, "argv", ["screennet", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.StringIO(typed))
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return SimpleNamespace(stdout=out, stderr=err)

    return screennet_command


@pytest.fixture
def photo(tmp_path):
    def take(page, name="photo.jpg", **shot):
        path = tmp_path / name
        path.write_bytes(photograph(page, Shot(**shot)))
        return path

    return take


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


@pytest.fixture(scope="session")
def moto():
    with started(Moto) as server:
        yield server


@pytest.fixture(scope="session")
def s3_server(request):
    if not has("minio"):
        yield request.getfixturevalue("moto")
        return
    with started(Minio, secrets.token_hex(8)) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    if not has("initdb"):
        pytest.skip("PostgreSQL is not installed")
    with started(Postgres, secrets.token_hex(8)) as server:
        yield server


@pytest.fixture
def ledger_url(request, tmp_path):
    if not has("initdb"):
        return f"sqlite:///{tmp_path}/ledger"
    return request.getfixturevalue("postgres").database(f"ledger_{secrets.token_hex(4)}")


@pytest.fixture
def s3(request, ledger_url, monkeypatch):
    """New buckets, and the settings of an installation that is shared through S3 and a ledger."""
    server = request.getfixturevalue(getattr(request, "param", "s3_server"))
    buckets = Buckets(server)
    shared = {"LEDGER": ledger_url, "STORE": buckets.store.url, "KEY": secrets.token_hex(32)}
    for name, value in (server.env | {f"SCREENNET_{k}": v for k, v in shared.items()}).items():
        monkeypatch.setenv(name, value)
    return buckets
