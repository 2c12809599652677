"""Page images and thumbnails.

Mayan draws the page, with its redactions and other saved transformations. That picture is marked
whole, and only then resized, turned or zoomed as the URL asks. So ScreenNet never sees what a
redaction hides, and every size is cut from one marked page.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from types import SimpleNamespace
from typing import Any

from django.utils.cache import add_never_cache_headers
from django.utils.html import format_html
from furl import furl
from mayan.apps.converter.transformations import BaseTransformation
from mayan.apps.converter.utils import IndexedDictionary
from mayan.apps.file_caching.models import CachePartitionFile
from mayan.apps.lock_manager.backends.base import LockingBackend
from mayan.apps.lock_manager.exceptions import LockError
from PIL import Image

from screennet_mayan.client import mark
from screennet_mayan.patching import Function, patch
from screennet_mayan.recipients import recipient_of_request
from screennet_mayan.refusals import RefusedError

# Each kind of page, and its field that leads to its document.
PAGES = {
    "documents.documentfilepage": "document_file",
    "documents.documentversionpage": "document_version",
}
NO_DOCUMENT = ("converter.asset", "document_states.workflow", "signature_captures.signaturecapture")
# Mayan's own quality, 75, would round much of the mark away.
JPEG_QUALITY = 92


@dataclass(frozen=True)
class _Picture:
    """Stands in for the cache file that Mayan's view sends."""

    content: bytes

    def open(self) -> BytesIO:
        return BytesIO(self.content)


@patch("converter.api_view_mixins.APIImageViewMixin.set_cache_file", "fea4dbd32b6d")
def _choose_picture(draw: Function, view: Any, request: Any) -> None:
    page = view.obj
    kind = page._meta.concrete_model._meta.label_lower
    if kind in NO_DOCUMENT:
        draw(view, request=request)
        return
    if kind not in PAGES:
        raise RefusedError(f"Refused: ScreenNet does not know what a picture of {kind} shows.")
    recipient = recipient_of_request(request)
    layers = {"maximum_layer_order": request.GET.get("maximum_layer_order")}
    draw(view, request=SimpleNamespace(GET=layers, user=request.user))
    unmarked, view.cache_file = view.cache_file, None
    asked = IndexedDictionary(dictionary=request.GET).as_instance_list()

    def whole() -> bytes:
        # The unmarked file's name is a hash of its redactions and other transformations.
        key = (recipient, unmarked.filename)
        return _cached(page, key, lambda: _marked(unmarked, page, PAGES[kind], recipient))

    if asked:
        key = (recipient, unmarked.filename, BaseTransformation.combine(asked))
        view.cache_file = _Picture(_cached(page, key, lambda: _transformed(whole(), asked)))
    else:
        view.cache_file = _Picture(whole())


def _marked(unmarked: Any, page: Any, parent: str, recipient: str) -> bytes:
    # Read it at once: while it is open, it is locked against other users.
    with unmarked.open() as file:
        picture = BytesIO(file.read())
    document = getattr(page, parent).document
    name = f"{document.label} (view of page {page.page_number})"
    copy = mark(picture, name, recipient, f"view of document {document.pk}")
    with copy.file:
        return copy.file.read()


def _transformed(content: bytes, transformations: list[Any]) -> bytes:
    image = Image.open(BytesIO(content))
    image.load()
    image_format = image.format
    for transformation in transformations:
        image = transformation.execute_on(image=image)
    saved = BytesIO()
    (image.convert("RGB") if image_format == "JPEG" else image).save(
        saved, image_format, quality=JPEG_QUALITY
    )
    return saved.getvalue()


def _cached(page: Any, key: tuple[str, ...], make: Callable[[], bytes]) -> bytes:
    """Keep a picture in Mayan's cache, which is bounded and loses it with its page."""
    partition = page.cache_partition
    name = "screennet-" + hashlib.sha256(repr(key).encode()).hexdigest()
    with suppress(CachePartitionFile.DoesNotExist), partition.get_file(name).open() as file:
        # It is empty if its writer died.
        if content := file.read():
            return bytes(content)
    content = make()
    with suppress(LockError):  # another request is saving the same picture
        lock = LockingBackend.get_backend().acquire_lock(name=f"{name}-{partition.pk}")
        try:
            if not partition.files.filter(filename=name).exists():
                with partition.create_file(filename=name) as file:
                    file.write(content)
        finally:
            lock.release()
    return content


@patch("converter.api_view_mixins.APIImageViewMixin.retrieve", "7087f5ea849b")
def _respond(respond: Function, view: Any, *arguments: Any, **options: Any) -> Any:
    try:
        response = respond(view, *arguments, **options)
    except RefusedError as refusal:
        # Mayan's pages show this in place of the picture.
        shown = format_html('<p class="p-2 text-center text-wrap">{}</p>', str(refusal))
        refusal.detail = {"detail": str(refusal), "app_image_error_image_template": shown}
        raise
    if isinstance(getattr(view, "cache_file", None), _Picture):
        # All users have the same URL, and the next one at this browser must not see this copy.
        del response["Cache-Control"]
        add_never_cache_headers(response)
    return response


@patch(
    "documents.models.document_file_page_model_mixins.DocumentFilePageBusinessLogicMixin"
    ".get_api_image_url",
    "b85df6dbf52f",
)
@patch(
    "documents.models.document_version_page_model_mixins.DocumentVersionPageBusinessLogicMixin"
    ".get_api_image_url",
    "fa8b7034902b",
)
def _new_url(old_url: Function, page: Any, *arguments: Any, **options: Any) -> str:
    """Browsers may hold the unmarked page under its old URL, for a year."""
    url = old_url(page, *arguments, **options)
    return str(url if url == "#" else furl(url).add({"marked": 1}))


@patch("source_stored_files.classes.SourceStoredFile.generate_image", "c976f1623aad")
def _preview_staged_file(*_: Any, **__: Any) -> None:
    raise RefusedError("Refused: a staged file's preview has no user to be marked for.")
