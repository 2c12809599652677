"""Exports and zips, which a background task marks and leaves in the downloads area."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, Any
from zipfile import ZipFile

from django.db.models.signals import post_save
from django.dispatch import receiver
from mayan.apps.storage.models import DownloadFile
from mayan.apps.storage.utils import TemporaryFile

from screennet_mayan.client import mark
from screennet_mayan.models import StoredCopy
from screennet_mayan.patching import Function, patch
from screennet_mayan.recipients import recipient_of
from screennet_mayan.refusals import telling
from screennet_mayan.routes.downloads import mark_document_file

_storing_for: ContextVar[str | None] = ContextVar("storing_for", default=None)


@patch("document_exports.classes.DocumentVersionExporter.export_to_download_file", "ab7045089fe9")
def _export(store: Function, exporter: Any, *, user: Any = None, **options: Any) -> None:
    version = exporter.document_version
    with telling(user, "Your export was refused."), TemporaryFile() as pages:
        recipient = recipient_of(user)
        exporter.export(file_object=pages)
        pages.seek(0)
        copy = mark(pages, f"{version}.pdf", recipient, f"export of document {version.document_id}")
    with copy.file, _storing(copy.file, recipient, exporter, "export"):
        store(exporter, user=user, **options)


@patch(
    "document_downloads.classes.DocumentFileCompressor.compress_to_download_file", "6cfe79909a0d"
)
def _zip(store: Function, compressor: Any, *, user: Any = None, **options: Any) -> None:
    with TemporaryFile() as bundle:
        with telling(user, "Your download was refused."), ZipFile(bundle, "w") as archive:
            recipient = recipient_of(user)
            for document_file in compressor.queryset.all():
                copy = mark_document_file(document_file, recipient, "zip")
                with copy.file, archive.open(copy.name, "w") as member:
                    shutil.copyfileobj(copy.file, member)
        bundle.seek(0)
        with _storing(bundle, recipient, compressor, "compress"):
            store(compressor, user=user, **options)


@contextmanager
def _storing(marked: IO[bytes], recipient: str, maker: Any, method: str) -> Iterator[None]:
    """Have Mayan store `marked`, in place of what that method of `maker` would write."""
    setattr(maker, method, lambda file_object, **_: shutil.copyfileobj(marked, file_object))
    before = _storing_for.set(recipient)
    try:
        yield
    finally:
        _storing_for.reset(before)
        delattr(maker, method)


@receiver(post_save, sender=DownloadFile)
def _record_whose_it_is(instance: Any, created: bool, **_: Any) -> None:
    if created and (recipient := _storing_for.get()):
        _storing_for.set(None)  # only the first file is the marked one
        StoredCopy.objects.create(download_file=instance, recipient=recipient)
