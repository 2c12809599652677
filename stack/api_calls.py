"""Calling `screennet api`, for the tests and the benchmarks."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import grpc

from screennet.frontends.grpc.messages import (
    SERVICE,
    MarkRequest,
    MarkResponse,
    TraceRequest,
    TraceResponse,
)

OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1)]


def mark_on(channel: grpc.Channel) -> Any:
    return channel.stream_stream(
        f"/{SERVICE}/Mark", MarkRequest.SerializeToString, MarkResponse.FromString
    )


def trace_on(channel: grpc.Channel) -> Any:
    return channel.stream_unary(
        f"/{SERVICE}/Trace", TraceRequest.SerializeToString, TraceResponse.FromString
    )


def bearer(secret: str | None) -> list[tuple[str, str]]:
    return [("authorization", f"Bearer {secret}")] if secret else []


def in_parts(request: Any, content: bytes, size: int = 100_000, **fields: Any) -> Iterator[Any]:
    yield request(**fields)
    for start in range(0, len(content), size):
        yield request(content=content[start : start + size])


def received(responses: Iterable[Any]) -> tuple[Any, bytes]:
    """Return a copy's description and its content."""
    first, *rest = responses
    content = b"".join(response.content for response in rest)
    assert first.copy.sha256 == hashlib.sha256(content).hexdigest()
    assert first.copy.size == len(content)
    return first.copy, content
