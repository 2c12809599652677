"""Mayan as one process, with SQLite and no task queue."""

from mayan.settings.production import *  # noqa: F403
from mayan.settings.production import DATABASES, STORAGES

ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = False  # as with a queue, a failed task does not fail its request
DATABASES["default"]["OPTIONS"] = {
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    "timeout": 30,
    "transaction_mode": "IMMEDIATE",
}
# Compressing the static files, or listing them at each start, would take minutes in all.
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
WHITENOISE_AUTOREFRESH = True
