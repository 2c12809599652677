"""Mailed attachments. Each is the sender's copy, and the ledger records where it was sent."""

from io import BytesIO
from typing import Any

from django.core.exceptions import PermissionDenied

from screennet_mayan.client import mark
from screennet_mayan.patching import Function, patch
from screennet_mayan.recipients import recipient_of, recipient_of_request
from screennet_mayan.refusals import RefusedError, telling


@patch("mailer.model_mixins.UserMailerBusinessLogicMixin.send", "2cf83640f5e6")
def _send(
    send: Function,
    mailer: Any,
    to: str,
    *,
    attachments: list[dict[str, Any]] | None = None,
    user: Any = None,
    **options: Any,
) -> Any:
    addresses = ", ".join(filter(None, (to, options.get("cc"), options.get("bcc"))))
    with telling(user, "Your mail was not sent."):
        copies = [_marked(attachment, user, addresses) for attachment in attachments or ()]
    return send(mailer, to, attachments=copies, user=user, **options)


def _marked(attachment: dict[str, Any], user: Any, addresses: str) -> dict[str, Any]:
    original = BytesIO(attachment["content"])
    copy = mark(original, attachment["filename"], recipient_of(user), f"mailed to {addresses}")
    with copy.file:
        return {"content": copy.file.read(), "filename": copy.name, "mimetype": copy.media_type}


# The task that sends is told only the impersonated user, so the views must refuse impersonators.
@patch("mailer.api_views.APIMailObjectBaseView.object_action", "5528ce6d21df")
def _queue_from_api(queue: Function, view: Any, *arguments: Any, **options: Any) -> Any:
    if view.get_as_attachment():
        recipient_of_request(view.request)
    return queue(view, *arguments, **options)


@patch("mailer.views.base.MailingObjectSendView.object_action", "5e031522dd15")
def _queue_from_form(queue: Function, view: Any, *arguments: Any, **options: Any) -> Any:
    try:
        return _queue_from_api(queue, view, *arguments, **options)
    except RefusedError as refusal:
        raise PermissionDenied(str(refusal)) from refusal
