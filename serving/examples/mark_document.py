"""Get a recipient's copy of a document from `screennet api`.

    SCREENNET_API_TOKEN=secret python mark_document.py localhost:8600 report.pdf alice copy.pdf

It needs grpcio and grpcio-reflection, and nothing of ScreenNet. It takes the message types from
the server, where a larger program would generate them from screennet.proto.
"""

import argparse
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

SERVICE = "screennet.v1.ScreenNet"
CHUNK_BYTES = 2**20  # a message can have up to 4 MiB
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def connect(address: str, ca: Path | None) -> grpc.Channel:
    """Use TLS, unless the server is on this machine: the call holds a secret and an original."""
    if not ca and address.rpartition(":")[0].lower() in LOOPBACK:
        return grpc.insecure_channel(address)
    authority = ca.read_bytes() if ca else None
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(authority))


def message_types(channel: grpc.Channel) -> dict[str, Any]:
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol=SERVICE)
    stub = reflection_pb2_grpc.ServerReflectionStub(channel)
    [answer] = stub.ServerReflectionInfo(iter([question]), timeout=30)
    files = answer.file_descriptor_response.file_descriptor_proto
    protos = [descriptor_pb2.FileDescriptorProto.FromString(file) for file in files]
    return dict(message_factory.GetMessages(protos, descriptor_pool.DescriptorPool()))


def requests(request: Any, source: str, **fields: Any) -> Iterator[Any]:
    if source.startswith("s3://"):
        return iter([request(location=source, **fields)])
    # Opened here, since gRPC would report an error in a generator only as a failed call.
    file, path = open(source, "rb"), Path(source)  # noqa: SIM115
    name = os.fsencode(path.name).decode(errors="replace")

    def stream() -> Iterator[Any]:
        with file:
            yield request(name=name, size=path.stat().st_size, **fields)
            while content := file.read(CHUNK_BYTES):
                yield request(content=content)

    return stream()


def save(responses: Iterator[Any], file: BinaryIO) -> None:
    copy, received = next(responses).copy, hashlib.sha256()
    for response in responses:
        received.update(response.content)
        file.write(response.content)
    if received.hexdigest() != copy.sha256:
        sys.exit("error: the copy was damaged on its way")
    for warning in copy.warnings:
        page = f"page {warning.page}: " if warning.page else ""
        print(f"warning: {page}{warning.message}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("address", help="host:port")
    parser.add_argument("source", help="a file to send, or an s3:// URL for the service to read")
    parser.add_argument("recipient")
    parser.add_argument("out", type=Path, help="the file to write")
    parser.add_argument("--pages", type=int, nargs="+", metavar="N", help="only these, from 1")
    parser.add_argument("--reference", help="your own name for this delivery")
    parser.add_argument("--pass-on", action="store_true", help="the source is a returned copy")
    parser.add_argument("--notice", help="a line to print on each page")
    parser.add_argument("--ca", type=Path, help="who signed the server's certificate, as PEM")
    parser.add_argument("--timeout", type=float, default=1800, help="in seconds")
    given = parser.parse_args()
    secret, out = os.environ.get("SCREENNET_API_TOKEN", "").strip(), given.out
    if not (secret and secret.isascii() and secret.isprintable()):
        parser.error("set SCREENNET_API_TOKEN to your secret")
    if out.is_dir() or (
        out.exists() and Path(given.source).exists() and out.samefile(given.source)
    ):
        parser.error(f"{out} is a folder, or the original itself")
    out.parent.mkdir(parents=True, exist_ok=True)

    with (
        connect(given.address, given.ca) as channel,
        tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as drafts,
    ):
        types = message_types(channel)
        request, response = types["screennet.v1.MarkRequest"], types["screennet.v1.MarkResponse"]
        mark = channel.stream_stream(
            f"/{SERVICE}/Mark", request.SerializeToString, response.FromString
        )
        stream = requests(
            request,
            given.source,
            recipient=given.recipient,
            pages=given.pages,
            reference=given.reference,
            pass_on=given.pass_on,
            notice=given.notice,
            password=os.environ.get("SCREENNET_PASSWORD"),
        )
        token, draft = [("authorization", f"Bearer {secret}")], Path(drafts) / "copy"
        with draft.open("wb") as file:
            save(mark(stream, timeout=given.timeout, metadata=token), file)
        draft.replace(out)


if __name__ == "__main__":
    try:
        main()
    except grpc.RpcError as error:
        sys.exit(f"error: {error.code().name}: {error.details()}")
    except OSError as error:
        sys.exit(f"error: {error}")
