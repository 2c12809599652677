"""However a run ends, no unmarked page stays in TMPDIR, and no half-written file in the output."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import psutil
import pytest

import screennet
from pages import files_in
from screennet.runtime import durable
from screennet.runtime.leftovers import scratch_folder
from stack.processes import wait_for

# Stops halfway through writing the copy, while its page is still in TMPDIR.
PROGRAM = """
import os, signal, sys, threading, time
import screennet
from screennet.storage import local

def halfway(whole, draft):
    draft.write_bytes(b"half a copy")
    os.write(1, b"halfway\\n")
    time.sleep(600)

def mark():
    screennet.mark(sys.argv[1], to="alice", out=sys.argv[2])

local.copyfile = halfway
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, it is inherited as ignored
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (path := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@contextmanager
def halfway(source, out, scratch, ending="mark()"):
    command = [sys.executable, "-c", PROGRAM + ending, source, out]
    with psutil.Popen(command, stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"halfway\n"
            assert (len(files_in(scratch)) > 2, len(files_in(out))) == (True, 1)
            yield program
        finally:
            if program.poll() is None:
                program.kill()


def kill_its_cleaner(program):
    [cleaner] = (child for child in program.children() if "cleaner" in child.cmdline()[-1])
    cleaner.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_nothing_is_left_by_the_time_that_a_signal_has_ended_it(small, out, scratch, number):
    with halfway(small, out, scratch) as program:
        kill_its_cleaner(program)
        program.send_signal(number)
        assert program.wait(60) == -number
    assert (os.listdir(scratch), files_in(out)) == ([], [])


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("signal.signal(signal.SIGTERM, lambda *_: os._exit(7)); mark()", 7),
        ("(t := threading.Thread(target=mark)).start(); t.join()", -signal.SIGTERM),
    ],
    ids=["its own handler", "in a thread"],
)
def test_a_program_ends_in_its_own_way_and_is_cleared_up_after(small, out, scratch, ending, status):
    with halfway(small, out, scratch, ending) as program:
        program.terminate()
        assert program.wait(60) == status
    wait_for("the cleaner", lambda: not os.listdir(scratch) + files_in(out), 60, every=0.02)


def test_the_next_run_clears_what_a_killed_one_left_and_nothing_else(small, out, scratch):
    with halfway(small, out, scratch) as program:
        left = files_in(scratch), files_in(out)
        screennet.trace(small)
        durable.remove_abandoned_drafts(out / "alice")
        assert (files_in(scratch), files_in(out)) == left  # while it is alive
        kill_its_cleaner(program)
        program.kill()
    assert (files_in(scratch), files_in(out)) == left

    (scratch / "screennet-notes").mkdir()
    (out / "alice" / (another_machines := ".screennet-00000000-0.part")).touch()
    with scratch_folder() as live:
        assert not screennet.mark(small, to="alice", out=out).failures
        assert sorted(os.listdir(scratch)) == sorted([live.name, "screennet-notes"])
    assert files_in(out / "alice") == [another_machines, small.name]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_another_users_leftovers_and_links_stay(small, out, scratch, tmp_path, monkeypatch):
    for folder in (scratch / "screennet-theirs", tmp_path / "precious"):
        folder.mkdir()
        (folder / ".screennet-in-use").touch()
    (scratch / "screennet-link").symlink_to(tmp_path / "precious")
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        screennet.mark(small, to="alice", out=out)
    assert sorted(os.listdir(scratch)) == ["screennet-link", "screennet-theirs"]
    screennet.mark(small, to="alice", out=out)
    assert os.listdir(scratch) == ["screennet-link"]
    assert files_in(tmp_path / "precious") == [".screennet-in-use"]
