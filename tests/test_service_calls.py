"""The service's calls, through a transport that is not gRPC."""

import asyncio
import errno

import pytest

from screennet import errors
from screennet.frontends.grpc.statuses import CODES
from screennet.service.callers import MARK, Callers
from screennet.service.calls import Calls
from screennet.service.refusals import Reason, RefusalError
from screennet.settings import Settings


class Plain:
    def status_name(self, reason):
        return reason.name if reason else "FINE"

    def count_call(self, method, status, seconds):
        self.counted = method, status


def test_grpc_has_a_code_for_every_reason():
    assert set(CODES) == set(Reason)


@pytest.mark.parametrize(
    ("error", "reason", "is_told"),
    [
        (errors.DocumentError("page torn"), Reason.INVALID, True),
        (errors.TooLargeError("page torn"), Reason.TOO_LARGE, True),
        (errors.CopyBlockedError("page torn"), Reason.BLOCKED, True),
        (errors.ReturnedCopyError("page torn"), Reason.BLOCKED, False),
        (errors.ServiceError("page torn"), Reason.OUTAGE, False),
        (OSError(errno.ENOTDIR, "page torn"), Reason.OUTAGE, False),
        (errors.InstallationError("page torn"), Reason.INTERNAL, False),
        (KeyError("page torn"), Reason.INTERNAL, False),
    ],
)
def test_a_failed_call_is_logged_and_told_only_of_its_own_faults(error, reason, is_told):
    log, folders, transport = [], [], Plain()
    calls = Calls(Callers(Settings(api_tokens="dms:abc"), is_public=False), 1, 60, log.append)

    async def fail():
        async with calls.answering(MARK, "Bearer abc", transport, None) as call:
            folders.append(call.folder)
            raise error

    with pytest.raises(RefusalError) as raised:
        asyncio.run(fail())
    assert (raised.value.reason, "page torn" in raised.value.message) == (reason, is_told)
    assert f" Mark dms {reason.name} " in log[0]
    assert "page torn" in log[0]
    assert transport.counted == (MARK, reason.name)
    assert (folders[0].exists(), calls.in_progress) == (False, 0)
