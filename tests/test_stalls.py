"""A file that hangs or kills its parser fails by itself, and nothing else is taken for one."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pymupdf
import pytest

import screennet
from pages import copy_of, files_in, memo, read
from screennet.documents.isolation import document as isolated
from screennet.documents.isolation import readers
from screennet.documents.isolation.document import open_isolated
from screennet.errors import DocumentError, ReaderKilledError, StalledError, TooLargeError
from stack.processes import wait_for
from stalls import endless_pdf


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "in").mkdir()
    (path / "a.pdf").write_bytes(endless_pdf())
    (path / "b.pdf").write_bytes(memo(1))
    return path


def readers_of(pid=None):
    children = psutil.Process(pid).children()
    alive = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in alive if "reader_process" in str(child.cmdline())]


def reader_at(path, pid=None):
    def find():
        return [r for r in readers_of(pid) if str(path) in (file.path for file in r.open_files())]

    wait_for("the reader", find, 60, every=0.02)
    return find()[0]


def first_page(path, seconds=60):
    with open_isolated(path, seconds) as document:
        return next(document.pages()).pixels


@pytest.mark.parametrize("cores", ["1", "2"])
def test_a_document_that_stalls_fails_and_the_others_are_marked(run, folder, monkeypatch, cores):
    monkeypatch.setenv("SCREENNET_STALL_SECONDS", "1")
    monkeypatch.setenv("SCREENNET_CORES", cores)
    errors = run("mark", folder, "--to=alice", "--out", folder.with_name("out"), code=1).stderr
    assert errors.startswith(f"error: {folder}/a.pdf: stalled: ")
    assert files_in(folder.with_name("out")) == ["alice/b.pdf"]


def test_a_leak_that_stalls_gets_an_error_and_the_next_is_traced(folder, monkeypatch):
    copy = copy_of(folder / "b.pdf")
    monkeypatch.setenv("SCREENNET_STALL_SECONDS", "1")
    stalled, traced = screennet.trace([folder / "a.pdf", copy])
    assert (stalled.error[:7], traced.verdict) == ("stalled", "identified")


def test_a_document_may_take_many_times_the_limit_if_each_page_does_not(tmp_path):
    with pymupdf.open(stream=memo(1)) as book:
        for _ in range(399):
            book.fullcopy_page(0)
        book.save(path := tmp_path / "book.pdf")
    first_page(path)  # so that the reader has imported what it needs
    with open_isolated(path, 0.3) as document:
        reader = reader_at(path)
        start = sum(reader.cpu_times())
        assert any(sum(reader.cpu_times()) > start + 1 for _ in document.pages())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only its time is limited")
def test_a_page_that_draws_endlessly_is_stopped_at_a_limit_on_memory(folder, monkeypatch):
    monkeypatch.setattr(isolated, "PAGE_MEMORY", 0)  # which leaves what its pixels are allowed
    (path := folder / "c.pdf").write_bytes(endless_pdf(b"0 0 m 9 9 l S\n"))
    with pytest.raises(TooLargeError, match=r"reading page 1 took over .* GB of memory"):
        first_page(path, 10)


def test_a_reader_that_waits_for_ever_is_stopped_too(folder, monkeypatch):
    with open_isolated(folder / "b.pdf", 1) as document:
        monkeypatch.setattr(readers, "WAITING_FACTOR", 0.5)
        (reader := reader_at(folder / "b.pdf")).suspend()
        with pytest.raises(StalledError, match="reading page 1"):
            next(document.pages())
    assert not reader.is_running()


@pytest.mark.parametrize(
    ("number", "error", "cause"),
    [(signal.SIGKILL, ReaderKilledError, "was killed"), (signal.SIGUSR1, DocumentError, "crashed")],
)
def test_a_reader_that_dies_costs_one_file(folder, number, error, cause):
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(first_page, folder / "a.pdf")
        reader_at(folder / "a.pdf").send_signal(number)
        with pytest.raises(error, match=cause):
            reading.result()
    assert np.array_equal(first_page(folder / "b.pdf"), read(folder / "b.pdf"))


def test_an_idle_reader_that_has_gone_is_replaced(folder):
    page = first_page(folder / "b.pdf")
    for reader in readers_of():
        reader.kill()
    assert np.array_equal(first_page(folder / "b.pdf"), page)


def test_an_interrupt_does_not_wait_for_a_stalled_document(folder, monkeypatch):
    monkeypatch.setenv("SCREENNET_CORES", "2")
    monkeypatch.setenv("SCREENNET_STALL_SECONDS", "3600")
    stalled = []

    def interrupt(name, done, _total):
        if name.endswith("b.pdf") and done:
            stalled.append(reader := reader_at(folder / "a.pdf"))
            start = sum(reader.cpu_times())  # it may only be opening the file so far
            wait_for("the stall", lambda: sum(reader.cpu_times()) > start + 0.3, 60, every=0.02)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        screennet.mark(folder, to="alice", out=folder.with_name("out"), progress=interrupt)
    assert not stalled[0].is_running()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it lasts until its limit")
def test_a_stalled_reader_ends_with_a_script_that_has_no_main_guard(folder, tmp_path):
    call = f"screennet.mark({str(folder)!r}, to='alice', out={str(tmp_path / 'out')!r})"
    (script := tmp_path / "script.py").write_text(f"import screennet\nprint('ran')\n{call}")
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "socket.py").write_text("raise SystemExit('not the standard one')")
    env = os.environ | {"SCREENNET_STALL_SECONDS": "3600"}
    command = [sys.executable, "-u", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, cwd=tmp_path / "work") as host:
        try:
            reader = reader_at(folder / "a.pdf", host.pid)
        finally:
            host.kill()
        assert host.stdout.read() == b"ran\n"

    def has_ended():
        return not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE

    wait_for("the reader's end", has_ended, 30, every=0.02)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_does_not_use_its_parents_reader(folder):
    def in_fork():
        first_page(folder / "b.pdf")
        os._exit(0 if len(readers_of()) == 1 else 1)

    page, own = first_page(folder / "b.pdf"), readers_of()
    fork = get_context("fork").Process(target=in_fork, daemon=True)
    fork.start()
    fork.join(60)
    assert fork.exitcode == 0
    assert np.array_equal(first_page(folder / "b.pdf"), page)
    assert readers_of() == own
