"""Whose copy a request or a task is to get."""

import secrets
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import connection
from django.db.models.signals import post_migrate, post_save
from mayan.apps.authentication.literals import USER_IMPERSONATE_VARIABLE_ID
from mayan.apps.navigation.source_columns import SourceColumn

from screennet_mayan.models import Recipient
from screennet_mayan.refusals import RefusedError

# ScreenNet takes ids of up to 200 bytes, and a username can have 150 letters of 4 bytes each.
MOST_USERNAME_BYTES = 150


def recipient_of(user: Any) -> str:
    """Return an id such as `alice#2-20270104-3f9a1c0b`, which the account keeps for good."""
    if user is None or not user.is_authenticated:
        raise RefusedError("Refused: each copy is marked for a signed-in user, and there is none.")
    username = user.get_username().encode()[:MOST_USERNAME_BYTES].decode(errors="ignore")
    name = f"{username}#{user.pk}-{user.date_joined:%Y%m%d}-{secrets.token_hex(4)}"
    recipient, _ = Recipient.objects.get_or_create(
        user_id=user.pk, joined=user.date_joined, defaults={"name": name}
    )
    return str(recipient.name)


def recipient_of_request(request: Any) -> str:
    if USER_IMPERSONATE_VARIABLE_ID in (getattr(request, "session", None) or ()):
        raise RefusedError(
            "Refused: you are impersonating another user, whom this copy would name. "
            "End the impersonation first."
        )
    return recipient_of(request.user)


def connect() -> None:
    """Give each account its id at once, before its user could rename it to pass for another."""
    post_save.connect(_name_new_account, sender=get_user_model())
    post_migrate.connect(_name_every_account, sender=apps.get_app_config("screennet_mayan"))
    SourceColumn(
        source=get_user_model(),
        label="ScreenNet id",
        include_label=True,
        func=lambda context: recipient_of(context["object"]),
    )


def _name_new_account(instance: Any, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:  # a backup that is being loaded has its own ids
        recipient_of(instance)


def _name_every_account(**_: Any) -> None:
    if Recipient._meta.db_table in connection.introspection.table_names():
        for user in get_user_model().objects.iterator():
            recipient_of(user)
