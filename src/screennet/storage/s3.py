"""Objects and prefixes in S3."""

import base64
import errno
import hashlib
import io
import mimetypes
import shutil
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import tenacity
from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError
from urllib3.exceptions import HTTPError

from screennet.errors import DocumentError, ServiceError, SourceChangedError, UsageError, cause_of
from screennet.runtime.digests import digest
from screennet.runtime.leftovers import scratch_folder
from screennet.storage.base import Location, Occupant, Skip, Source, printable, problem_of_size
from screennet.storage.strays import is_litter

MOST_KEY_BYTES = 1024
MOST_PUT_BYTES = 5 * 10**9
COLD_CLASSES = frozenset({"GLACIER", "DEEP_ARCHIVE"})
COLD = "is in cold storage; restore it first"

_MISSING = frozenset({"404", "NoSuchKey"})
_CONDITION_FAILED = frozenset({"412", "PreconditionFailed"})
# These are 409s: another write to the key was under way. botocore does not retry them.
_CONFLICTS = frozenset({"ConditionalRequestConflict", "OperationAborted"})
CONFLICT_TRIES = 8
CONFLICT_PAUSES = tenacity.wait_random_exponential(multiplier=0.2, max=5)
# An object's own permissions or encryption key can give these.
_UNREADABLE = frozenset(
    {"AccessDenied", "InvalidRequest"}
    | {f"KMS.{name}Exception" for name in ("Disabled", "KMSInvalidState", "NotFound")}
)


class _RefusedError(ServiceError):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, slots=True)
class S3Location:
    client: Any = field(compare=False, repr=False)
    bucket: str
    key: str

    @property
    def name(self) -> str:
        return printable(self.address)

    @property
    def address(self) -> str:
        return f"s3://{self.bucket}/{self.key}" if self.key else f"s3://{self.bucket}"

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def __truediv__(self, relative: str) -> "S3Location":
        return S3Location(self.client, self.bucket, self._prefix + printable(relative))

    def is_within(self, outer: Location) -> bool:
        return f"{self.address}/".startswith(f"{outer.address}/")

    def is_empty(self) -> bool:
        return all(found["Key"] == self._prefix for found in self._first(self._prefix, 2))

    def files(self, skip: Skip = lambda _: None) -> Iterator[Source]:
        """`scans` is the folder `scans/` or else that one object. It never means `scans-old/`."""
        sources, keys, empty = [], [], set()
        for found in self._listing(self._prefix):
            keys.append(found["Key"])
            if source := self._source(found, found["Key"][len(self._prefix) :], skip):
                sources.append((found["Key"], source))
            if not found["Size"]:
                empty.add(found["Key"])
        keys.sort()
        # Some tools mark a folder with an empty object of the same name.
        yield from (s for key, s in sources if not (key in empty and _has(keys, f"{key}/")))
        if not keys and (itself := self.file(skip)):
            yield itself

    def file(self, skip: Skip = lambda _: None) -> Source | None:
        for found in self._first(self.key, 1) if self.key else ():
            if found["Key"] == self.key:
                return self._source(found, self.key.rpartition("/")[2], skip)
        return None

    def size_of(self, version: str) -> int:
        return int(version.split()[1])

    @contextmanager
    def fetch(self, version: str) -> Iterator[Path]:
        with scratch_folder() as scratch:
            path = scratch / ("source.pdf" if self.key.lower().endswith(".pdf") else "source")
            try:
                with self._body(IfMatch=version.split()[0]) as body, path.open("wb") as file:
                    shutil.copyfileobj(body, file)
            except _RefusedError as error:
                if error.code in _MISSING | _CONDITION_FAILED:
                    raise SourceChangedError("changed or was removed after it was listed") from None
                if error.code == "InvalidObjectState":  # its listing will not show a restore
                    raise DocumentError(f"{COLD}, and then redo the failed documents") from None
                if error.code in _UNREADABLE:
                    raise DocumentError(f"cannot be read: {error}") from None
                raise
            yield path

    def written_at(self, version: str) -> datetime:
        return datetime.fromtimestamp(float(version.split()[-1]), UTC)

    def read(self) -> bytes:
        try:
            with self._body() as body:
                return bytes(body.read())
        except _RefusedError as error:
            if error.code in _MISSING:
                raise FileNotFoundError(errno.ENOENT, "No such object", self.name) from None
            raise

    def write(self, content: bytes) -> None:
        self._put(io.BytesIO(content), digest(content))

    def delete(self, version: str = "") -> None:
        condition = {"IfMatch": version.split()[0]} if version else {}
        try:
            with self._translating_errors():
                self.client.delete_object(Bucket=self.bucket, Key=self.key, **condition)
        except _RefusedError as error:
            if error.code in _CONDITION_FAILED:
                raise SourceChangedError("changed after it was listed") from None
            if error.code not in _MISSING:
                raise

    def make_folder(self) -> None:
        """S3 has no folders, so only see that the bucket is there."""
        self._first(self._prefix, 1)

    def occupant(self) -> Occupant | None:
        if len(self.key.encode()) > MOST_KEY_BYTES:
            raise DocumentError(
                f"its copy's key would be over {MOST_KEY_BYTES} bytes long; shorten its path"
            )
        try:
            with self._translating_errors():
                head = self.client.head_object(Bucket=self.bucket, Key=self.key)
        except _RefusedError as error:
            if error.code in _MISSING:
                return None
            raise
        if sha256 := {k.lower(): v for k, v in head["Metadata"].items()}.get("sha256"):
            return Occupant(sha256, head["ETag"])
        if head.get("StorageClass") in COLD_CLASSES:
            return Occupant(None, head["ETag"])
        with self._body(IfMatch=head["ETag"]) as body:  # some other tool wrote it
            hashed = hashlib.sha256()
            for chunk in body.iter_chunks(2**20):
                hashed.update(chunk)
        return Occupant(hashed.hexdigest(), head["ETag"])

    def publish(self, file: Path, sha256: str, replacing: Occupant | None) -> None:
        if file.stat().st_size > MOST_PUT_BYTES:
            raise DocumentError("its copy is over 5 GB, the limit for S3; split it")
        condition = {"IfMatch": replacing.etag} if replacing else {"IfNoneMatch": "*"}
        try:
            with file.open("rb") as body:
                self._put(body, sha256, **condition)
        except _RefusedError as error:
            # A request whose reply was lost is sent again, and meets its own object.
            there = self.occupant() if error.code in _CONDITION_FAILED else None
            if there is None or there.sha256 != sha256:
                raise

    def _put(self, body: BinaryIO, sha256: str, **condition: str) -> None:
        """A retry has the same condition, so it never replaces what the other write put there."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_conflict),
            wait=CONFLICT_PAUSES,
            stop=tenacity.stop_after_attempt(CONFLICT_TRIES),
            reraise=True,
        )
        retrying(self._put_once, body, sha256, **condition)

    def _put_once(self, body: BinaryIO, sha256: str, **condition: str) -> None:
        body.seek(0)
        with self._translating_errors():
            self.client.put_object(
                Bucket=self.bucket,
                Key=self.key,
                Body=body,
                ContentType=mimetypes.guess_type(self.key)[0] or "application/octet-stream",
                ChecksumSHA256=base64.b64encode(bytes.fromhex(sha256)).decode(),
                Metadata={"sha256": sha256},
                **condition,
            )

    def _source(self, found: dict[str, Any], relative: str, skip: Skip) -> Source | None:
        steps = [step for step in relative.split("/") if step]
        if not steps or relative.endswith(("/", "_$folder$")):
            return None
        problem = problem_of_size(found["Size"])
        if {".", ".."} & set(steps):
            problem = 'has "." or ".." in its key, which could steer its copy; rename it'
        elif any(map(is_litter, steps)):
            skip(replace(self, key=found["Key"]).name)
            return None
        is_restored = "RestoreExpiryDate" in found.get("RestoreStatus", ())
        if found.get("StorageClass") in COLD_CLASSES and not is_restored:
            problem = COLD
        version = f"{found['ETag']} {found['Size']} {found['LastModified'].timestamp():.3f}"
        return Source(replace(self, key=found["Key"]), "/".join(steps), version, problem)

    def _listing(self, prefix: str, **options: Any) -> Iterator[dict[str, Any]]:
        with self._translating_errors():
            for page in self.client.get_paginator("list_objects_v2").paginate(
                Bucket=self.bucket,
                Prefix=prefix,
                OptionalObjectAttributes=["RestoreStatus"],
                **options,
            ):
                yield from page.get("Contents", ())

    def _first(self, prefix: str, count: int) -> list[dict[str, Any]]:
        return list(self._listing(prefix, PaginationConfig={"MaxItems": count, "PageSize": count}))

    @contextmanager
    def _body(self, **condition: str) -> Iterator[Any]:
        with self._translating_errors():
            reply = self.client.get_object(Bucket=self.bucket, Key=self.key, **condition)
            with closing(reply["Body"]) as body:
                yield body

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except ParamValidationError as error:
            raise UsageError(
                f"{self.name} is not a valid S3 location; give s3://BUCKET/PREFIX"
            ) from error
        except ClientError as error:
            code, text = (error.response["Error"].get(name, "") for name in ("Code", "Message"))
            if code == "NoSuchBucket":
                raise UsageError(
                    f"{self.name}: there is no bucket {self.bucket}; check its name, or create it"
                ) from error
            advice = "check the credentials, and their rights to it"
            raise _RefusedError(
                f"S3 refused {self.name}: {code}: {text}; {advice}", code
            ) from error
        except (BotoCoreError, HTTPError) as error:  # botocore lets a body's TLS errors through
            advice = "check the endpoint and the credentials, and try again"
            raise ServiceError(f"S3 failed on {self.name}: {cause_of(error)}; {advice}") from error


def _is_conflict(error: BaseException) -> bool:
    return isinstance(error, _RefusedError) and error.code in _CONFLICTS


def _has(keys: Sequence[str], prefix: str) -> bool:
    place = bisect_left(keys, prefix)
    return place < len(keys) and keys[place].startswith(prefix)
