"""S3's 409, for a write that races another. MinIO never gives it, so it is put on the wire."""

from types import SimpleNamespace

import pytest
import tenacity
from botocore.awsrequest import AWSResponse

from screennet.errors import ServiceError
from screennet.runtime.digests import digest
from screennet.storage import Storage
from screennet.storage import s3 as s3_storage

CONTENT = b"the copy"


@pytest.fixture
def target(s3, monkeypatch):
    monkeypatch.setattr(s3_storage, "CONFLICT_PAUSES", tenacity.wait_none())
    return Storage().at(f"{s3.out.url}/a.png")


@pytest.fixture
def publish(target, tmp_path):
    (file := tmp_path / "a.png").write_bytes(CONTENT)
    return lambda replacing=None: target.publish(file, digest(CONTENT), replacing)


def conflict(target, times, meanwhile=lambda: None, code="ConditionalRequestConflict"):
    """Take each of the next uploads whole, and answer it with 409. Return the uploads."""
    refused, reply = [], f"<Error><Code>{code}</Code><Message>Try again</Message></Error>".encode()

    def answer(request, **_):
        if len(refused) == times:
            return None
        refused.append(request.body.read())
        meanwhile()
        return AWSResponse(request.url, 409, {}, SimpleNamespace(stream=lambda: [reply]))

    target.client.meta.events.register("before-send.s3.PutObject", answer)
    return refused


@pytest.mark.parametrize("earlier", [None, b"an earlier copy"])
def test_a_copy_is_sent_again_whole(s3, target, publish, earlier):
    if earlier:
        s3.out.put("a.png", earlier)
    refused = conflict(target, 3)
    publish(target.occupant())
    assert (refused, s3.out.get("a.png")) == ([CONTENT] * 3, CONTENT)


def test_a_file_of_the_store_is_sent_again(s3, target):
    refused = conflict(target, 1, code="OperationAborted")
    target.write(CONTENT)
    assert (refused, s3.out.get("a.png")) == ([CONTENT], CONTENT)


def test_the_write_that_won_is_never_replaced(s3, target, publish):
    conflict(target, 1, lambda: s3.out.put("a.png", b"precious"))
    with pytest.raises(ServiceError, match="PreconditionFailed"):
        publish()
    assert s3.out.get("a.png") == b"precious"


def test_losing_to_the_same_copy_is_a_success(s3, target, publish):
    conflict(target, 1, lambda: s3.out.put("a.png", CONTENT))
    publish()
    assert s3.out.writes() == ["a.png"]


def test_a_conflict_that_lasts_is_an_error(target, publish):
    refused = conflict(target, 99)
    with pytest.raises(ServiceError, match="ConditionalRequestConflict"):
        publish()
    assert len(refused) == 8
