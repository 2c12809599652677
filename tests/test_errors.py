import errno
from concurrent.futures import CancelledError

import pytest

from screennet import errors
from screennet.errors import Fault, failure_of, fault_of


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (errors.DocumentError("torn"), Fault.DOCUMENT),
        (errors.StalledError("slow"), Fault.DOCUMENT),
        (OSError(errno.ENAMETOOLONG, "File name too long"), Fault.DOCUMENT),
        (errors.UsageError("no such style"), Fault.REQUEST),
        (CancelledError(), Fault.REQUEST),
        (errors.ServiceError("S3 is down"), Fault.OUTAGE),
        (OSError(errno.ENOSPC, "No space left on device"), Fault.OUTAGE),
        (MemoryError(), Fault.OUTAGE),
        (errors.InstallationError("no key"), Fault.INSTALLATION),
        (ImportError("pymupdf"), Fault.INSTALLATION),
        (KeyError("page"), Fault.BUG),
        (ValueError("shapes differ"), Fault.BUG),
    ],
)
def test_each_error_is_somebodys_fault_and_only_a_bug_is_called_one(error, fault):
    assert fault_of(error) is fault
    assert ("a bug in ScreenNet" in failure_of(error)) == (fault is Fault.BUG)
