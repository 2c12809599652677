"""Asking ScreenNet's HTTP service for a copy."""

import base64
import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from email.message import Message
from io import BufferedIOBase
from typing import IO

import requests
from mayan.apps.storage.utils import TemporaryFile
from requests.adapters import HTTPAdapter, Retry

from screennet_mayan.configuration import configuration
from screennet_mayan.refusals import RefusedError, UnavailableError

CONNECT_SECONDS = 10
REPLY_SECONDS = 1800  # the service's own limit on a call
CHUNK_BYTES = 2**18
MOST_REFERENCE_LETTERS = 500  # the service takes 2,000 bytes
# A list of documents asks for many thumbnails at once, so the service may be busy for a moment.
WHEN_BUSY = Retry(
    total=None,
    connect=0,
    read=0,
    other=0,
    status=3,
    status_forcelist=[429],
    allowed_methods=["POST"],
    raise_on_status=False,
)
# With these statuses the file is at fault, so the user is told the service's reason.
UNMARKABLE = (409, 413, 422)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Copy:
    """Whoever gets one closes its file, which deletes it."""

    file: IO[bytes]
    name: str
    media_type: str


def mark(original: IO[bytes], name: str, recipient: str, reference: str) -> Copy:
    """Return the recipient's copy, or raise `RefusedError`. The ledger records `reference`."""
    query = {
        "recipient": recipient,
        "name": name,
        "reference": " ".join(f"Mayan: {reference}".split())[:MOST_REFERENCE_LETTERS],
        "pass_on": str(configuration().pass_on).lower(),
    }
    # Not every storage's files can tell their size, or be read twice.
    with TemporaryFile() as body, ExitStack() as unless_returned:
        shutil.copyfileobj(original, body)
        document = _sha256(body).hex()
        file = unless_returned.enter_context(TemporaryFile())
        with _posting(body, query) as reply:
            if reply.status_code != 200:
                raise _refusal(reply, name)
            file.writelines(reply.iter_content(CHUNK_BYTES))
        digest = f"sha-256=:{base64.b64encode(_sha256(file)).decode()}:"
        headers = reply.headers
        if headers.get("ScreenNet-Document") != document or headers.get("Repr-Digest") != digest:
            raise _unavailable("its reply is not a whole copy of this document")
        unless_returned.pop_all()
    disposition = Message()
    disposition["Content-Disposition"] = headers.get("Content-Disposition", "")
    return Copy(file, disposition.get_filename(name), headers["Content-Type"])


@contextmanager
def _posting(body: IO[bytes], query: dict[str, str]) -> Iterator[requests.Response]:
    settings = configuration()
    with requests.Session() as session:
        session.trust_env = False  # no proxy may see an original
        session.mount(settings.url, HTTPAdapter(max_retries=WHEN_BUSY))
        try:
            with session.post(
                f"{settings.url}/v1/copies",
                params=query,
                data=body,
                headers={
                    "Authorization": f"Bearer {settings.token}",
                    "Content-Type": "application/octet-stream",
                },
                timeout=(CONNECT_SECONDS, REPLY_SECONDS),
                verify=settings.ca or True,
                allow_redirects=False,
                stream=True,
            ) as reply:
                yield reply
        except requests.RequestException as error:
            raise _unavailable(str(error)) from error


def _sha256(file: BufferedIOBase) -> bytes:
    """Hash a whole file, and rewind it."""
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").digest()
    file.seek(0)
    return digest


def _refusal(reply: requests.Response, name: str) -> RefusedError:
    is_problem = reply.headers.get("Content-Type", "").startswith("application/problem+json")
    detail = reply.json().get("detail") if is_problem else reply.reason
    if is_problem and reply.status_code in UNMARKABLE:
        return RefusedError(f"Refused: ScreenNet cannot mark {name}: {detail}")
    return _unavailable(f"{reply.status_code}: {detail}")


def _unavailable(cause: str) -> UnavailableError:
    logger.error("ScreenNet at %s made no copy: %s", configuration().url, cause)
    return UnavailableError(
        "Refused: ScreenNet, which marks your copy, is not available. Try again later. "
        "Mayan's log has the cause."
    )
