"""Add ScreenNet's tables, the users and a sample document: `seed.py SAMPLE`.

PASSWORDS holds each user's password, in JSON. Running it again changes nothing.
"""

import json
import os
import sys
from pathlib import Path

import django
from django.apps import apps
from django.core.management import call_command

ADMIN = "admin"
READERS_MAY = (
    "document_downloads.document_file_download",
    "document_exports.document_version_export",
    "documents.document_create",
    "documents.document_file_new",
    "documents.document_file_print",
    "documents.document_file_view",
    "documents.document_version_print",
    "documents.document_version_view",
    "documents.document_view",
    "messaging.message_view",
)


def seed(sample: Path, passwords: dict[str, str]) -> None:
    from mayan.apps.permissions.classes import Permission

    model = apps.get_model
    readers, is_new = model("auth.Group").objects.get_or_create(name="Readers")
    if not is_new:
        return
    role = model("permissions.Role").objects.create(label="Readers")
    role.groups.add(readers)
    for name in READERS_MAY:
        role.grant(Permission.get(pk=name))
    for name, password in passwords.items():
        user, _ = model("auth.User").objects.get_or_create(username=name)
        user.set_password(password)
        user.save()
        if name != ADMIN:
            user.groups.add(readers)
    # Its sign-in page would show everyone the first password of the administrator.
    model("autoadmin.AutoAdminSingleton").objects.update(account=None, password=None)
    with sample.open("rb") as file:
        model("documents.DocumentType").objects.get().documents_upload(file_object=file)


if __name__ == "__main__":
    django.setup()
    call_command("migrate", "screennet_mayan")
    seed(Path(sys.argv[1]), json.loads(os.environ["PASSWORDS"]))
