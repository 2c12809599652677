"""A real Mayan EDMS, with a real `screennet api`. SCREENNET_TEST_MAYAN=.tools/mayan runs these."""

import base64
import csv
import hashlib
import io
import json
import os
import re
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
import trustme
from PIL import Image

import screennet
from mayan_mail import Outbox
from pages import letter, read
from stack.mayan.clients import API, User, ok
from stack.mayan.servers import running
from stack.processes import HOST, ROOT, StackError
from stack.processes import run as run_program

TOOLS = os.environ.get("SCREENNET_TEST_MAYAN")
pytestmark = pytest.mark.skipif(not TOOLS, reason="SCREENNET_TEST_MAYAN names no Mayan")

MANUAL = (ROOT / "docs/mayan.md").read_text(encoding="utf-8")
TOUCHES_FILES = re.compile(
    r"\.open\(|\b(attach|create_from_content_function|factory_file_generator|generate_image"
    r"|generate_signed_url|get_download_file_object|get_image|get_intermediate_file|save_to_file"
    r"|object_list_export_to_pdf|DocumentFileCompressor|DocumentVersionExporter|\w*HttpResponse"
    r"|FileResponse)\("
)
# Each of Mayan's modules that touches a file, by the row of the manual that covers it.
MODULES = {
    "A file's download": """document_downloads.download_backends.http storage.api_views.base
        storage.download_backends.base storage.download_backends.google
        storage.download_backends.http storage.views.download_views storage.views.mixins""",
    "A page image or thumbnail": """converter.api_view_mixins converter.api_views converter.tasks
        converter.utils documents.models.document_file_page_model_mixins
        documents.models.document_version_page_model_mixins""",
    "Printing": "documents.views.misc_views",
    "An export": "document_exports.classes document_exports.tasks",
    "A zip": "document_downloads.classes document_downloads.tasks",
    "The downloads area": """storage.api_views.download_file_api_views storage.managers
        storage.views.download_file_views""",
    "A mailed attachment": "mailer.model_mixins mailer.utils",
    "A staged file's preview": """source_stored_files.classes
        source_stored_files.source_backend_actions.mixins
        source_stored_files.source_backends.stored_file_mixins""",
    "A mirrored index or cabinet": "mirroring.filesystems",
    "Text from parsing or OCR": "document_parsing.views ocr.views",
    "Keys, signatures and events": """django_gpg.views document_signatures.views events.classes
        server_side_events.api_views""",
    "Other pictures": """converter.model_mixins document_states.models.workflow_model_mixins
        signature_captures.model_mixins""",
    "Mayan's own reading": """common.initializers converter.backends.python converter.classes
        converter.transformation_mixins converter.transformations dependencies.classes
        document_parsing.parsers document_signatures.managers document_signatures.models
        documentation.classes documents.models.document_file_model_mixins
        documents.tasks.document_file_tasks file_caching.model_mixins file_metadata.classes
        file_metadata_eml.drivers file_metadata_msg.drivers file_metadata_pypdf.drivers
        lock_manager.backends.file_lock ocr.managers source_compressed.source_backend_actions.mixins
        storage.backends.compressedstorage storage.classes storage.compressed_files
        storage.model_mixins storage.utils""",
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAYAN_REST_API_THROTTLING_ENABLED", "false")
        with running(Path(TOOLS).absolute(), tmp_path_factory.mktemp("mayan")) as servers:
            yield servers


def signed_in(name):
    @pytest.fixture(scope="module", name=name)
    def user(servers):
        client = User(servers.mayan.url, name, servers.secrets[name])
        yield client
        client.close()

    return user


alice, bob, admin = signed_in("alice"), signed_in("bob"), signed_in("admin")


@pytest.fixture(scope="module")
def note(admin):
    """A document that is quick to mark."""
    return admin.upload("note.png", letter(1))


@pytest.fixture(scope="module")
def outbox(admin, tmp_path_factory):
    return Outbox(admin, tmp_path_factory.mktemp("outbox"))


@pytest.fixture(scope="module")
def probe(servers, outbox, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("probe"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "letter.png").write_bytes(letter(9))
    command = [servers.mayan.python, ROOT / "tests/mayan_probe.py", folder]
    return json.loads(run_program(command, servers.mayan.env).splitlines()[-1])


@pytest.fixture
def deliveries(servers, run, monkeypatch, tmp_path):
    def look(content=None):
        """Return the ledger's rows: all, or those of a file with this content."""
        monkeypatch.setenv("SCREENNET_HOME", str(servers.home))
        run("ledger", "export", table := tmp_path / "ledger.csv")
        rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
        table.unlink()
        return [
            r for r in rows if not content or r["sha256"] == hashlib.sha256(content).hexdigest()
        ]

    return look


@pytest.fixture
def owner(deliveries):
    def username(content):
        [recipient] = {row["recipient"] for row in deliveries(content)}
        return recipient.partition("#")[0]

    return username


def pixels_of(content, folder):
    (file := folder / "received").write_bytes(content)
    return read(file)


def assert_refused(reply, status, cause):
    assert (reply.status_code, cause in reply.text) == (status, True), reply.text[-600:]


@pytest.mark.parametrize("name", ["alice", "bob"])
@pytest.mark.parametrize("route", ["download", "view"])
def test_a_photo_names_who_downloaded_or_viewed(servers, alice, bob, name, route, photo, tmp_path):
    sample, user = alice.document(1), {"alice": alice, "bob": bob}[name]
    url = sample.download if route == "download" else sample.resized(1600)
    # Both have the document before either's photo is traced.
    received = {each: ok(each.get(url)).content for each in (alice, bob)}
    [verdict] = screennet.trace(photo(pixels_of(received[user], tmp_path)), home=servers.home)
    [copy] = verdict.recipients
    assert re.fullmatch(rf"{name}#{user.id}-\d{{8}}-[0-9a-f]{{8}}", copy.id)


def test_each_download_print_and_page_is_the_users_copy(alice, bob, note, owner):
    urls = [
        note.download,
        note.form_download,
        note.printed,
        f"/documents/documents/files/{note.file}/print/pdf/",
        note.image,
        f"{note.file_image}?_hash=1",
    ]
    for user in (alice, bob):
        for url in urls:
            reply = ok(user.get(url))
            assert owner(reply.content) == user.name, url
            assert {"no-store", "private", "max-age=0"} <= set(
                reply.headers["cache-control"].split(", ")
            )


def test_tokens_and_batches_get_the_users_copy(servers, bob, note, owner):
    sign_in = {"username": "bob", "password": bob.password}
    token = ok(bob.post(f"{API}/auth/token/obtain/?format=json", json=sign_in)).json()["token"]
    with httpx.Client(base_url=servers.mayan.url, trust_env=False, timeout=300) as client:
        assert client.get(note.download).status_code in (401, 403, 404)
        client.headers["Authorization"] = f"Token {token}"
        copy, page = (ok(client.get(url)).content for url in (note.download, note.image))
        assert (owner(copy), owner(page)) == ("bob", "bob")
        urls = {"page": note.image, "file": note.download}
        requests = [{"name": name, "url": url} for name, url in urls.items()]
        batch = ok(client.post(f"{API}/batch_requests/", json={"requests": requests})).json()
    # Mayan puts only the first part of each file in a batch's reply.
    starts = {r["name"]: base64.b64decode(r["content"]) for r in batch["results"]}
    assert min(map(len, starts.values())) > 4000
    assert page.startswith(starts["page"])
    assert copy.startswith(starts["file"])


def test_a_trashed_documents_picture_is_the_users_copy(admin, owner):
    trashed = admin.upload("trashed.png", letter(2))
    ok(admin.delete(f"{trashed.url}/"))
    assert owner(ok(admin.get(f"{API}/trashed_documents/{trashed.id}/image/")).content) == "admin"


def test_every_size_of_a_page_is_cut_from_one_copy(servers, admin, bob, deliveries, tmp_path):
    document = admin.upload("sizes.png", letter(3))
    before = len(deliveries())
    for width in (420, 100, 300, 100):
        thumbnail = ok(bob.get(document.resized(width))).content
        assert Image.open(io.BytesIO(thumbnail)).width == pytest.approx(width, abs=1)
    assert len(deliveries()) == before + 1
    (leak := tmp_path / "thumbnail.jpg").write_bytes(ok(bob.get(document.resized(300))).content)
    [verdict] = screennet.trace(leak, home=servers.home)
    assert [copy.id.partition("#")[0] for copy in verdict.recipients] == ["bob"]


def test_pages_link_to_pictures_that_no_browser_has_kept(alice, note):
    preview = f"/documents/documents/{note.id}/preview/"
    page = ok(alice.get(preview, headers={"X-Requested-With": "XMLHttpRequest"})).text
    links = re.findall(r'/image/\?[^"]*', page)
    assert links
    assert all("marked=1" in link for link in links)


def test_a_redacted_page_stays_redacted(admin, alice, owner, tmp_path):
    document = admin.upload("secret.png", letter(4))
    urls = [document.image, document.resized(300), document.printed]

    def brightest_in_the_middle(content):
        pixels = pixels_of(content, tmp_path)
        height, width = pixels.shape[:2]
        return np.max(pixels[height * 3 // 8 : height * 5 // 8, width * 3 // 8 : width * 5 // 8])

    assert all(brightest_in_the_middle(ok(alice.get(url)).content) > 150 for url in urls)
    layer = f"documentversionpage/{document.version_page}/layers/redactions"
    admin.submit(
        f"/converter/objects/documents/{layer}/transformations/redaction_percent/create/",
        dict.fromkeys(("left", "top", "right", "bottom"), 25),
    )
    alice.export(document)
    without_layers = f"{document.image}?maximum_layer_order=-1"
    for url in (*urls, without_layers, alice.stored()[0]):
        assert brightest_in_the_middle(ok(alice.get(url)).content) < 30, url
    # Mayan lets an administrator look under a redaction. That is marked too, and kept apart.
    whole = ok(admin.get(without_layers)).content
    assert (brightest_in_the_middle(whole) > 150, owner(whole)) == (True, "admin")
    assert brightest_in_the_middle(ok(admin.get(document.image)).content) < 30


def test_exports_and_zips_are_only_for_whom_they_are_marked(admin, alice, note, owner):
    alice.export(note)
    alice.zip(note, admin.upload("second.png", letter(5)))
    zipped, exported = alice.stored()[:2]
    assert owner(ok(alice.get(exported)).content) == "alice"
    with zipfile.ZipFile(io.BytesIO(ok(alice.get(zipped)).content)) as archive:
        owners = {name: owner(archive.read(name)) for name in archive.namelist()}
    assert owners == {"note.png": "alice", "second.png": "alice"}
    for url in (zipped, exported, httpx.URL(zipped).path.replace(API, "/storage")):
        assert_refused(admin.get(url), 403, "is not marked for you")


def test_what_holds_no_document_still_goes_out(admin, note):
    admin.submit(f"/events/object/documents/document/{note.id}/events/export/", {})
    assert "documents.document_create" in ok(admin.get(admin.stored()[0])).text
    ok(admin.get(f"/ocr/documents/versions/{note.version}/download/"))
    logo = {"data": {"label": "Logo", "internal_name": "logo"}, "files": {"file": letter(8)}}
    asset = ok(admin.post(f"{API}/assets/", **logo)).json()
    assert Image.open(io.BytesIO(ok(admin.get(asset["image_url"])).content)).size == (420, 540)


def test_an_attachment_is_the_senders_copy(admin, note, outbox, deliveries):
    for model, number in (("documentfile", note.file), ("documentversion", note.version)):
        ok(outbox.send(admin, model, number))
        [mail] = outbox.take()
        [attachment] = mail.iter_attachments()
        row = deliveries(attachment.get_content())[-1]
        assert row["recipient"].startswith("admin#")
        assert row["reference"] == "Mayan: mailed to carol@example.org"


def test_an_impersonator_gets_nobodys_copy(servers, admin, alice, note, outbox):
    role = admin.json("/roles/")["results"][0]["id"]
    for permission in ("mailing_profile_use", "mail_document_file_attachment"):
        admin.create(f"/roles/{role}/permissions/add/", permission=f"mailing.{permission}")
    alice.export(note)
    impersonator = User(servers.mayan.url, "admin", admin.password)
    impersonator.get(f"{API}/users/current/", params={"_user_impersonate_id": alice.id})
    assert impersonator.json("/users/current/")["username"] == "alice"
    for url in (note.download, note.form_download, note.image, note.printed, alice.stored()[0]):
        assert_refused(impersonator.get(url), 403, "impersonating")
    assert_refused(outbox.send(impersonator, "documentfile", note.file), 403, "impersonating")
    form = {"email": "carol@example.org", "mailing_profile": outbox.id}
    by_form = f"/mailer/documents/files/{note.file}/send/attachment/"
    assert impersonator.post(by_form, data=form).status_code == 403
    assert outbox.take() == []
    alice.submit(by_form, form)
    assert len(outbox.take()) == 1


def test_a_user_who_takes_anothers_name_keeps_their_own_id(servers, admin, note, deliveries):
    number = admin.create("/users/", username="mallory", password="a long password")["id"]
    admin.create(f"/groups/{admin.json('/groups/')['results'][0]['id']}/users/add/", user=number)
    mallory = User(servers.mayan.url, "mallory", "a long password")
    ok(mallory.patch(f"{API}/users/current/", json={"username": "Bob"}))
    assert mallory.json("/users/current/")["username"] == "Bob"
    [row] = deliveries(ok(mallory.get(note.download)).content)
    assert row["recipient"].startswith(f"mallory#{number}-")
    ajax = {"X-Requested-With": "XMLHttpRequest"}
    assert row["recipient"] in ok(admin.get("/accounts/users/", headers=ajax)).text


def test_no_id_is_given_twice(probe):
    assert len(set(probe["ids"])) == 3
    assert all(recipient.startswith("dave#99-") for recipient in probe["ids"])
    assert "No changes" in probe["migrations"]


def test_what_cannot_be_marked_is_refused(admin, alice, bob, note):
    unmarkable = admin.upload("{{ 1 }} data.bin", bytes(range(256)) * 8)
    for url in (unmarkable.download, unmarkable.form_download):
        assert_refused(alice.get(url), 403, "unsupported format")
    before = alice.stored()
    alice.zip(note, unmarkable)
    assert alice.stored() == before
    assert any("cannot mark (( 1 )) data.bin" in message for message in alice.messages())
    returned = alice.upload("signed.png", ok(alice.get(note.download)).content)
    assert_refused(bob.get(returned.download), 403, "cannot mark signed.png")


def test_a_copy_that_came_back_is_passed_on_only_if_that_is_set(probe):
    refused, passed_on = probe["passing on"]
    assert (refused.startswith("RefusedError"), passed_on) == (True, None)


def test_only_a_trusted_service_is_asked_and_only_a_copy_is_taken(probe):
    kinds = [failure.partition(":")[0] for failure in probe["wrong service"]["failures"]]
    assert kinds == ["UnavailableError"] * 3
    assert probe["wrong service"]["received"] == ["trusted", "trusted"]


def test_routes_with_no_user_and_unknown_routes_are_refused(admin, probe, outbox, tmp_path):
    assert all("there is none" in failure for failure in probe["without a user"].values())
    assert outbox.take() == []
    assert (probe["has mirroring"], probe["unknown view"]) == (False, 403)
    (tmp_path / "staged.png").write_bytes(letter(6))
    source = admin.create(
        "/sources/",
        label="Staging",
        backend_path="mayan.apps.source_staging_folders.source_backends.SourceBackendStagingFolder",
        backend_data=json.dumps(
            {"folder_path": str(tmp_path), "preview_width": 800, "preview_max_size": 10**7}
        ),
    )["id"]
    [staged] = admin.json(f"/sources/{source}/actions/file_list/execute/")
    preview = f"{API}/sources/{source}/actions/file_image/execute/"
    reply = admin.get(preview, params={"encoded_filename": staged["encoded_filename"]})
    assert_refused(reply, 403, "staged file")


PAGE = "document.file_latest.pages.first"


@pytest.mark.parametrize(
    "template",
    [
        "{{ document.file_latest.open.read|to_base64 }}",
        "{{ document.file_latest.file.read|to_base64 }}",
        f"{{{{ {PAGE}.get_image.getvalue|to_base64 }}}}",
        f"{{% for file in {PAGE}.cache_partition.files.first.open.gen %}}{{% endfor %}}",
        "{{ document.ocr_content.gi_frame.f_globals }}",
        f"{{{{ {PAGE}.cache_partition.cache.storage }}}}",
        '{% method document.file_latest "open" %}',
        '{% method "{0.uuid}" "format" document %}',
        '{% method "text" "__getattribute__" "__class__" %}',
        "{% load smart_settings_tags %}",
    ],
)
def test_a_template_cannot_reach_a_file(admin, note, template):
    ok(admin.get(note.file_image))
    sandbox = f"{API}/objects/documents/document/{note.id}/sandbox/"
    cause = "not a registered tag library" if "load" in template else "a template cannot"
    assert_refused(admin.post(sandbox, json={"template": template}), 400, cause)


def test_ordinary_templates_work(admin, note):
    template = (
        '{% load humanize %}{% method document.label "replace" "png" "gif" %}'
        "{% for file in document.files.all %} {{ file.pages.count|apnumber }}"
        "{{ file.nothing.here }}{{ file.delete }}{% endfor %} {{ document.document_type.label }}"
    )
    sandbox = f"/objects/documents/document/{note.id}/sandbox/"
    assert admin.create(sandbox, template=template) == {"result": "note.gif one Default"}


def test_nor_can_the_template_of_a_mail_or_a_batch(admin, bob, note, outbox):
    ok(outbox.send(admin, "documentfile", note.file, body="{{ object.open.read|to_base64 }}"))
    assert outbox.take() == []
    requests = [{"name": "{{ view_request.user.auth_token.key }}", "url": API}]
    reply = bob.post(f"{API}/batch_requests/", json={"requests": requests})
    assert_refused(reply, 403, "a template cannot")


def test_the_manual_lists_every_url_that_gives_a_file(probe):
    assert probe["added routes"] == ["new"]
    assert set(probe["routes"]) == set(re.findall(r"`(\w+:[\w-]+)`", MANUAL))


def test_the_manual_covers_every_module_that_touches_a_file():
    [apps] = Path(TOOLS).glob("lib/*/site-packages/mayan/apps")
    found = {
        ".".join(path.relative_to(apps).with_suffix("").parts)
        for path in apps.rglob("*.py")
        if "migrations" not in path.parts and TOUCHES_FILES.search(path.read_text("utf-8"))
    }
    assert found == set(" ".join(MODULES.values()).split())
    assert [route for route in MODULES if f"| {route} |" not in MANUAL] == []


def test_mayan_does_not_start_if_the_app_does_not_fit(servers, probe):
    causes = {
        "other version": "this is 4.13",
        "mirroring": "mirroring app",
        "missing method": "cannot be read",
        "no URL": "URL must be",
        "no TLS": "URL must be",
        "no token": "TOKEN must be",
    }
    for case, cause in causes.items():
        assert re.match(f"ImproperlyConfigured: .*{cause}", probe["starting"][case])
    changed = (
        "import django, django.conf; django.conf.settings.INSTALLED_APPS\n"
        "from mayan.apps.templating.template_backends import Template\n"
        "Template.render = Template.__init__; import mayan.wsgi"
    )
    with pytest.raises(StackError, match=r"does not fit this Mayan: .*Template\.render has the"):
        run_program([servers.mayan.python, "-c", changed], servers.mayan.env)


def test_the_app_imports_nothing_of_screennet():
    sources = list((ROOT / "plugins/screennet-mayan").rglob("*.py"))
    imports = re.compile(r"^\s*(from|import) screennet\b", re.MULTILINE)
    assert sources
    assert [path for path in sources if imports.search(path.read_text("utf-8"))] == []


# This stops the service, so it comes last.
def test_without_the_service_nothing_goes_out(servers, admin, alice, outbox):
    new = admin.upload("new.png", letter(7))
    seen = ok(alice.get(new.image)).content
    servers.api.stop()
    for url in (new.download, new.form_download, new.printed, new.image, new.resized(100)):
        assert_refused(admin.get(url), 503, "not available")
    before = admin.stored()
    admin.export(new)
    admin.zip(new)
    ok(outbox.send(admin, "documentfile", new.file))
    assert (admin.stored(), outbox.take()) == (before, [])
    assert sum("not available" in message for message in admin.messages()) == 3
    assert ok(alice.get(new.image)).content == seen
