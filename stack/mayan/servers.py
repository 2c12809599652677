"""Setting Mayan up, and running it beside `screennet api`."""

import json
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from screennet.simulation.sample import write_sample
from stack.processes import HOST, ROOT, Process, StackError, free_port, need, run, started
from stack.services import ApiServer

INSIDE = Path(__file__).parent / "inside"
USERS = ("alice", "bob", "admin")
SETTINGS = {
    "DJANGO_SETTINGS_MODULE": "local_settings",
    "PYTHONPATH": f"{INSIDE}:{ROOT / 'plugins/screennet-mayan'}",
    "PYTHONDONTWRITEBYTECODE": "",  # or each start compiles all of Mayan again
    "PYTHONWARNINGS": "ignore",
    # It fetches messages from Mayan's makers.
    "MAYAN_COMMON_DISABLED_APPS": "[mayan.apps.fundraisers.apps.FundraisersAppConfig]",
    # With no task queue, each of these would hold up every upload.
    "MAYAN_DOCUMENT_PARSING_AUTO_PARSING": "false",
    "MAYAN_FILE_METADATA_AUTO_PROCESS": "false",
    "MAYAN_OCR_AUTO_OCR": "false",
    "MAYAN_SEARCH_BACKEND": "mayan.apps.dynamic_search.backends.django.DjangoSearchBackend",
}


def set_up(tools: Path) -> None:
    """Make a plain Mayan in `tools`/new. That is slow, so later ones start as copies of it."""
    for folder in ("unfinished", "new"):
        shutil.rmtree(tools / folder, ignore_errors=True)
    run([tools / "bin/python", INSIDE / "set_up.py"], _settings(tools, tools / "unfinished"))
    # Mayan saved the paths of its storages there, and each copy must use its own.
    for saved in (tools / "unfinished").glob("config*.yml"):
        saved.unlink()
    (tools / "unfinished").rename(tools / "new")


def _settings(tools: Path, media: Path) -> dict[str, str]:
    return {**SETTINGS, "MAYAN_MEDIA_ROOT": str(media), "MAYAN_STATIC_ROOT": str(tools / "static")}


class Mayan(Process):
    def __init__(self, tools: Path, folder: Path, env: Mapping[str, str], port: int) -> None:
        self.url, self.media = f"http://{HOST}:{port}", folder / "mayan"
        self.python = tools / "bin/python"
        self.env = {**_settings(tools, self.media), **env}
        if not self.media.exists():
            shutil.copytree(tools / "new", self.media)
        # Each open browser tab holds a thread, for its notifications.
        options = ["--bind", f"{HOST}:{port}", "--threads=16", "--graceful-timeout=2", "--preload"]
        command = [str(self.python), "-m", "gunicorn", *options, "--no-control-socket"]
        log = folder / "logs" / "mayan.log"
        super().__init__([*command, "mayan.wsgi"], log, port=port, env=self.env)


@dataclass(frozen=True)
class Servers:
    mayan: Mayan
    api: ApiServer
    api_url: str
    home: Path
    sample: Path
    secrets: dict[str, str]


@contextmanager
def running(
    tools: Path, folder: Path, mayan_port: int | None = None, http_port: int | None = None
) -> Iterator[Servers]:
    """Start both. `tools` is Mayan's virtual environment, and `folder` keeps all their data."""
    if not (tools / "new").is_dir():
        raise StackError(f"{tools} has no Mayan; `make install-mayan` installs it")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    kept, home, sample = _secrets(folder), folder / "screennet", folder / "sample.pdf"
    http_port = http_port or free_port()
    api_url = f"http://{HOST}:{http_port}"
    api_env = {
        "SCREENNET_HOME": str(home),
        **{f"SCREENNET_{part}": "" for part in ("LEDGER", "STORE", "KEY")},  # all are in the home
        "SCREENNET_API_TOKENS": f"mayan:{kept['mark']}",
        "SCREENNET_API_TRACE_TOKENS": f"investigator:{kept['trace']}",
    }
    mayan_env = {
        "MAYAN_CONVERTER_GRAPHICS_BACKEND_ARGUMENTS": json.dumps(
            {f"{program}_path": need(program) for program in ("pdftoppm", "pdfinfo")}
        ),
        "MAYAN_EXTRA_SETTINGS_FUNCTION_LIST": "screennet_mayan.install",
        "MAYAN_SCREENNET_URL": api_url,
        "MAYAN_SCREENNET_TOKEN": kept["mark"],
        "MAYAN_SECRET_KEY": kept["django"],
    }
    if not sample.exists():
        write_sample(sample)
    run([sys.executable, "-m", "screennet", "init"], api_env)
    api = ApiServer(folder, api_env, f"--http-port={http_port}", "--workers=2")
    mayan = Mayan(tools, folder, mayan_env, mayan_port or free_port())
    with started(api):
        passwords = json.dumps({user: kept[user] for user in USERS})
        run([mayan.python, INSIDE / "seed.py", sample], {**mayan.env, "PASSWORDS": passwords})
        with started(mayan):
            yield Servers(mayan, api, api_url, home, sample, kept)


def _secrets(folder: Path) -> dict[str, str]:
    if not (file := folder / "secrets.json").exists():
        passwords = {user: secrets.token_hex(6) for user in USERS}
        keys = {name: secrets.token_hex(16) for name in ("mark", "trace", "django")}
        file.write_text(json.dumps(passwords | keys))
    return dict(json.loads(file.read_text()))
