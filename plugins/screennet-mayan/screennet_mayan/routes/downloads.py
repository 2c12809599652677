"""Every download view. One that is not named here is refused."""

from collections.abc import Callable
from typing import Any

from django.http import FileResponse, HttpResponse
from django.utils.cache import add_never_cache_headers
from mayan.apps.events.literals import DEFAULT_EVENT_LIST_EXPORT_FILENAME
from rest_framework.views import APIView

from screennet_mayan.client import Copy, mark
from screennet_mayan.models import StoredCopy
from screennet_mayan.patching import Function, patch
from screennet_mayan.recipients import recipient_of_request
from screennet_mayan.refusals import RefusedError


def mark_document_file(document_file: Any, recipient: str, how: str) -> Copy:
    reference = f"{how} of document {document_file.document_id}, file {document_file.pk}"
    # Unlike Mayan's own download, this takes a signed file out of its signature.
    with document_file.open() as original:
        return mark(original, document_file.filename, recipient, reference)


def _document_file(_: Function, view: Any) -> Any:
    # Mayan's download backend is passed over, since it may give a link to the original.
    copy = mark_document_file(view.get_object(), recipient_of_request(view.request), "download")
    return _sending(copy, view)


def _print(_: Function, view: Any) -> Any:
    recipient = recipient_of_request(view.request)
    reference = f"print of document {view.external_object.document_id}"
    with view.get_download_file_object() as pages:
        return _sending(mark(pages, view.get_download_filename(), recipient, reference), view)


def _stored_file(respond: Function, view: Any) -> Any:
    stored = view.get_object()
    if stored.filename != DEFAULT_EVENT_LIST_EXPORT_FILENAME:
        recipient = recipient_of_request(view.request)
        if not StoredCopy.objects.filter(download_file=stored, recipient=recipient).exists():
            raise RefusedError(
                f"Refused: {stored} is not marked for you. Export or download the documents anew."
            )
    return respond(view)


def _no_document(respond: Function, view: Any) -> Any:
    return respond(view)


def _unknown(_: Function, view: Any) -> Any:
    raise RefusedError(f"Refused: ScreenNet does not know what {type(view).__name__} gives out.")


def _sending(copy: Copy, view: Any) -> Any:
    return FileResponse(
        copy.file,
        as_attachment=view.get_as_attachment(),
        filename=copy.name,
        content_type=copy.media_type,
    )


VIEWS: dict[str, Callable[[Function, Any], Any]] = {
    "django_gpg.views.KeyDownloadView": _no_document,
    "document_downloads.api_views.APIDocumentFileDownloadView": _document_file,
    "document_downloads.views.DocumentFileDownloadView": _document_file,
    "document_parsing.views.DocumentFileContentDownloadView": _no_document,
    "document_signatures.views.DocumentFileDetachedSignatureDownloadView": _no_document,
    "documents.views.document_file_views.DocumentFilePrintPDFView": _print,
    "documents.views.document_version_views.DocumentVersionPrintPDFView": _print,
    "ocr.views.DocumentVersionOCRDownloadView": _no_document,
    "storage.api_views.download_file_api_views.APIDownloadFileDownloadView": _stored_file,
    "storage.views.download_file_views.DownloadFileDownloadView": _stored_file,
}


@patch("storage.views.mixins.ViewMixinDownload.render_to_response", "6bbd6be2c4be")
def _respond(respond: Function, view: Any) -> Any:
    name = f"{type(view).__module__}.{type(view).__name__}".removeprefix("mayan.apps.")
    try:
        response = VIEWS.get(name, _unknown)(respond, view)
    except RefusedError as refusal:
        if isinstance(view, APIView):
            raise
        response = HttpResponse(
            f"{refusal}\n", content_type="text/plain; charset=utf-8", status=refusal.status_code
        )
    add_never_cache_headers(response)
    return response
