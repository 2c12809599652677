"""Bulk runs without Airflow."""

import functools
import itertools
import json
import os

from screennet.frontends.bulk.batch import mark_batch
from screennet.frontends.bulk.manifest import write_manifest
from screennet.frontends.bulk.plan import plan_marking
from screennet.frontends.bulk.request import Request
from screennet.frontends.cli.installation import init
from screennet.installation.opening import Access, open_installation
from screennet.settings import Settings
from screennet.storage import Storage


@functools.cache
def storage_for(*_credentials):
    return Storage()  # a new S3 client takes longer than most steps


def storage():
    return storage_for(os.environ["AWS_ENDPOINT_URL"], os.environ["AWS_ACCESS_KEY_ID"])


def step(function, *arguments):
    """Each step opens the installation afresh, as a task does."""
    with open_installation(Settings.read(), Access.EXISTING, storage()) as installation:
        return function(installation, *arguments)


class Runs:
    def __init__(self, s3):
        self._s3, self._numbers = s3, itertools.count(1)
        init()

    def plan(self, recipients=("ann", "bo"), **options):
        name = f"run {next(self._numbers)}"
        usual = {"source": self._s3.docs.url, "out": self._s3.out.url}
        request = Request.from_params(**usual | options, recipients=recipients)
        return name, step(plan_marking, name, request, 1024)

    def finish(self, name, plan):
        for batch in plan.work:
            step(mark_batch, name, batch, None)
        return self.manifest(name)

    def manifest(self, name):
        return json.loads(storage().at(step(write_manifest, name).manifest).read())

    def __call__(self, *recipients, **options):
        return self.finish(*self.plan(*recipients, **options))

    def keys(self, entries):
        return sorted(entry["path"].removeprefix(f"{self._s3.out.url}/") for entry in entries)
