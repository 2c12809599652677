"""Refusing a route, and telling its user why."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mayan.apps.messaging.models import Message
from rest_framework.exceptions import APIException


class RefusedError(APIException):
    """Nothing may go out. The REST API turns this into a reply with its status and message."""

    status_code = 403


class UnavailableError(RefusedError):
    """The same request may work later."""

    status_code = 503


@contextmanager
def telling(user: Any, subject: str) -> Iterator[None]:
    """Put a refusal among the user's messages, since nobody waits for a background task."""
    try:
        yield
    except RefusedError as refusal:
        if user:
            # Mayan renders a message as a template, and a file's name must stay text.
            body = str(refusal).replace("{", "(").replace("}", ")")
            Message.objects.create(user=user, subject=subject, body=body)
        raise
