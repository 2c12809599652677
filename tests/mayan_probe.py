"""Run by Mayan's own Python, for what cannot be seen over HTTP. It prints its findings in JSON."""

import dataclasses
import functools
import http.server
import inspect
import io
import json
import os
import re
import ssl
import sys
import threading
from datetime import timedelta
from pathlib import Path
from unittest import mock

import django
from django.apps import apps
from django.core.management import call_command
from django.http import FileResponse
from django.urls import get_resolver, path
from django.views import View

GIVES_FILES = re.compile(
    r"FileResponse\(|StreamingHttpResponse\(|task_(send_object|\w*export|\w*compress)"
)


def file_routes(patterns, namespace=""):
    """Yield the name of each URL whose view sends a file, or starts a task that does."""
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            inner = f"{pattern.namespace}:" if pattern.namespace else namespace
            yield from file_routes(pattern.url_patterns, inner)
            continue
        view = getattr(pattern.callback, "view_class", None)
        if any(map(gives_files, view.__mro__ if view else [pattern.callback])):
            yield f"{namespace}{pattern.name}"


@functools.cache
def gives_files(view):
    own = vars(view).values() if isinstance(view, type) else [view]
    functions = filter(inspect.isfunction, own)
    return any(GIVES_FILES.search(inspect.getsource(function)) for function in functions)


class NewView(View):
    def get(self, request):
        return FileResponse(io.BytesIO())


def failure(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def starting():
    from screennet_mayan import configuration, patching

    def configured(**values):
        changed = {f"MAYAN_SCREENNET_{name}": value for name, value in values.items()}
        with mock.patch.dict(os.environ, changed):
            return failure(configuration.configuration.__wrapped__)

    ready = apps.get_app_config("screennet_mayan").ready
    with mock.patch("mayan.__version__", "4.13"):
        other_version = failure(ready)
    with mock.patch.object(apps, "is_installed", return_value=True):
        mirroring = failure(ready)
    return {
        "other version": other_version,
        "mirroring": mirroring,
        "missing method": failure(patching.patch("storage.classes.DefinedStorage.gone", ""), print),
        "no URL": configured(URL=""),
        "no TLS": configured(URL="http://screennet.example.org"),
        "no token": configured(TOKEN=""),
    }


def without_a_user():
    from mayan.apps.document_downloads.classes import DocumentFileCompressor
    from mayan.apps.document_exports.classes import DocumentVersionExporter

    document = apps.get_model("documents.Document").objects.earliest("pk")
    mailer = apps.get_model("mailer.UserMailer").objects.get()
    exporter = DocumentVersionExporter(document.version_active)
    return {
        # This is the call that a workflow's action makes.
        "mail": failure(
            mailer.send_object, document.file_latest, "carol@example.org", as_attachment=True
        ),
        "export": failure(exporter.export_to_download_file),
        "zip": failure(DocumentFileCompressor(document.files).compress_to_download_file),
    }


def unknown_view():
    from mayan.apps.storage.views.mixins import ViewMixinDownload

    class Added(ViewMixinDownload):
        def get_download_file_object(self):
            return io.BytesIO(b"an original")

    return Added().render_to_response().status_code


def marking(content, **settings):
    """Return the copy, with some of the app's settings changed."""
    from screennet_mayan import client

    changed = dataclasses.replace(client.configuration(), **settings)
    with mock.patch.object(client, "configuration", return_value=changed):
        return client.mark(io.BytesIO(content), "probe.png", "probe", "").file.read()


def wrong_service(tls):
    """Ask a server that is busy at first, and then sends back what it is sent."""
    received = []

    class Echo(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(429 if len(received) == 1 else 200)
            self.send_header("Content-Type", "application/pdf")
            self.end_headers()
            self.wfile.write(received[-1].encode())

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tls / "server.pem")
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        url = f"https://127.0.0.1:{server.server_port}"
        failures = [
            failure(marking, b"not trusted", url=url),
            failure(marking, b"trusted", url=url, ca=str(tls / "ca.pem")),
            failure(marking, b"wrong token", token="wrong"),
        ]
        server.shutdown()
    return {"failures": failures, "received": received}


def passing_on(folder):
    copy = marking((folder / "letter.png").read_bytes())
    return [failure(marking, copy, pass_on=pass_on) for pass_on in (False, True)]


def ids_of_one_username_and_key():
    """Make the same account twice, and then load another person's over it."""
    from screennet_mayan.recipients import recipient_of

    users = apps.get_model("auth.User").objects
    first = users.create(pk=99, username="dave")
    ids = [recipient_of(first)]
    users.filter(pk=99).delete()
    ids.append(recipient_of(users.create(pk=99, username="dave", date_joined=first.date_joined)))
    users.filter(pk=99).update(date_joined=first.date_joined + timedelta(seconds=1))
    return [*ids, recipient_of(users.get(pk=99))]


if __name__ == "__main__":
    django.setup()
    folder = Path(sys.argv[1])
    changes = io.StringIO()
    call_command("makemigrations", "screennet_mayan", dry_run=True, stdout=changes)
    findings = {
        "routes": sorted(file_routes(get_resolver().url_patterns)),
        "added routes": list(file_routes([path("new", NewView.as_view(), name="new")])),
        "starting": starting(),
        "without a user": without_a_user(),
        "unknown view": unknown_view(),
        "wrong service": wrong_service(folder),
        "passing on": passing_on(folder),
        "ids": ids_of_one_username_and_key(),
        "migrations": changes.getvalue(),
        "has mirroring": apps.is_installed("mayan.apps.mirroring"),
    }
    print(json.dumps(findings))
