"""The engine for TensorFlow Serving, and the stand-in's own behaviour."""

import copy
import shutil
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
import tenacity
import tensorflow as tf
import trustme
from google.protobuf import text_format
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow_serving.apis import get_model_status_pb2, predict_pb2, prediction_log_pb2
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import screennet
from api_clients import Api, refused
from pages import copy_of, files_in, letter, memo, named, scan
from releases import another_release
from screennet.engines import client, wire
from screennet.engines.client import PAUSES, Client
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.endpoint import Endpoint
from screennet.engines.release import SAVED_MODEL, SHIPPED, Release
from screennet.engines.remote import RemoteEngine
from screennet.errors import ServiceError, UsageError
from screennet.installation import engine_choice as choice
from screennet.installation.promotions import open_releases, promote
from screennet.learning.model_server import batching
from screennet.learning.model_server.server import Options, Socket, serving
from screennet.learning.model_server.services import Prediction
from screennet.learning.model_server.sessions import Version, Versions
from screennet.learning.model_server.versions import RELEASE_FILE, sync
from screennet.learning.model_server.warm_up import WARM_UP_FILE
from screennet.marking.style.paper_samples import named_sample, noise_from
from screennet.marks.canvas import Canvas
from screennet.runtime.listener import Listener
from screennet.runtime.threads import in_parallel, using_cores
from screennet.settings import MODEL, Settings
from servers import open_folder
from stack.processes import free_port, wait_for

pytestmark = pytest.mark.slow

RELEASE = Release.open(SHIPPED)
TILES = Canvas(3, 4).cut(Canvas(3, 4).draw(scan(1)))
WORDS = np.random.default_rng(0).integers(0, 2, (12, 100), np.uint8)
EXPECTED = EmbeddedEngine(RELEASE).encode(TILES, WORDS)
STYLE = {"samples": named_sample("aged")[None], "noise": noise_from(b"", 400)[None]}
SERVING = Path(__file__).parents[1] / "serving"
SIGNATURES = ("watermark", "stylize", "encode", "decode", "decode_blind")


class Clock:
    now = 0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sync(path := tmp_path_factory.mktemp("models"), {1: RELEASE})
    return path


@pytest.fixture(scope="module")
def versions(folder):
    loaded = Versions(folder, print)
    loaded.poll()
    return loaded


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "PAUSES", tenacity.wait_fixed(0.02))


def encode(endpoint, count=2):
    with closing(Client(endpoint)) as connection:
        changes = RemoteEngine(connection, 1, RELEASE).encode(TILES[:count], WORDS[:count])
    np.testing.assert_allclose(changes, EXPECTED[:count], atol=1e-3)


def spy_on_predict(monkeypatch, before=lambda calls, context: None):
    calls, predict = [], Prediction.Predict

    def spy(self, request, context):
        calls.append(request.inputs["tiles"].tensor_shape.dim[0].size)
        before(calls, context)
        return predict(self, request, context)

    monkeypatch.setattr(Prediction, "Predict", spy)
    return calls


def spy_on_errors(monkeypatch):
    codes, error_for = [], Client._error_for

    def spy(self, failure):
        codes.append(failure.code().name)
        return error_for(self, failure)

    monkeypatch.setattr(Client, "_error_for", spy)
    return codes


def add_warm_up_of_four_tiles(version):
    """As the releases of earlier versions have."""
    path = str(version / WARM_UP_FILE)
    records = list(tf.data.TFRecordDataset(path).as_numpy_iterator())
    log = prediction_log_pb2.PredictionLog.FromString(records[0])
    for tensor in log.predict_log.request.inputs.values():
        tensor.tensor_shape.dim[0].size = 4
    with tf.io.TFRecordWriter(path) as writer:
        for record in (*records, log.SerializeToString()):
            writer.write(record)


def warm_up_of(version):
    """Return each record's signature and size. TensorFlow's reader checks the checksums."""
    found = []
    for record in tf.data.TFRecordDataset(str(version / WARM_UP_FILE)).as_numpy_iterator():
        request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
        [size] = {tensor.tensor_shape.dim[0].size for tensor in request.inputs.values()}
        found.append((request.model_spec.signature_name, size))
    return found


@pytest.mark.parametrize("tensor_content", [False, True])
def test_both_reply_encodings_are_read(versions, tensor_content):
    with serving(versions, Listener(), Options(tensor_content=tensor_content)) as address:
        encode(Endpoint(address))
        engine = RemoteEngine.find(Client(Endpoint(address)), RELEASE)
        paper, _ = engine.stylize(TILES[:1], **STYLE)
    np.testing.assert_allclose(paper, EmbeddedEngine(RELEASE).stylize(TILES[:1], **STYLE)[0], 1e-3)


def test_a_server_with_a_low_limit_loads_and_requests_shrink_to_it_for_a_while(folder, monkeypatch):
    calls, versions, clock = spy_on_predict(monkeypatch), Versions(folder, print, 5), Clock()
    monkeypatch.setattr("screennet.engines.remote.time", clock)
    versions.poll()
    with serving(versions, Listener(), Options(max_batch_size=5)) as address:
        engine = RemoteEngine(Client(Endpoint(address)), 1, RELEASE)
        np.testing.assert_allclose(engine.encode(TILES, WORDS), EXPECTED, atol=1e-3)
        assert calls == [12, 6, 3, 3, 3, 3]
        engine.encode(TILES[:5], WORDS[:5])
        clock.sleep(61)
        engine.encode(TILES[:5], WORDS[:5])
    assert calls[6:] == [3, 2, 5]


def test_a_folder_synced_by_an_earlier_version_loads_under_a_low_limit_after_a_sync(tmp_path):
    zipfile.ZipFile(SHIPPED / SAVED_MODEL).extractall(tmp_path / "1")
    (tmp_path / "1" / RELEASE_FILE).write_text(RELEASE.id)
    add_warm_up_of_four_tiles(tmp_path / "1")
    versions = Versions(tmp_path, print, max_batch_size=1)
    versions.poll()
    assert "1 to 1 long, not 4" in versions.failed[1]
    assert sync(tmp_path, {1: RELEASE}) == ["shortened the warm-up of version 1"]
    assert warm_up_of(tmp_path / "1") == [(name, 1) for name in SIGNATURES]
    assert sync(tmp_path, {1: RELEASE}) == []


@pytest.mark.parametrize(
    "details", ["Received message larger than max (6 vs. 4)", "OOM when allocating tensor"]
)
def test_requests_shrink_when_their_size_exhausts_the_server(versions, monkeypatch, details):
    def refuse(calls, context):
        if calls[-1] > 2:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, details)

    calls = spy_on_predict(monkeypatch, refuse)
    with serving(versions, Listener(), Options()) as address:
        encode(Endpoint(address), 4)
    assert calls == [4, 2, 2]


def test_a_request_that_no_size_mends_leaves_later_ones_whole(versions, monkeypatch):
    calls = spy_on_predict(monkeypatch)
    with serving(versions, Listener(), Options()) as address:
        engine = RemoteEngine(Client(Endpoint(address)), 1, RELEASE)
        with pytest.raises(ServiceError, match="INVALID_ARGUMENT: tiles must be uint8"):
            engine.encode(TILES[:4, 1:], WORDS[:4])
        engine.encode(TILES[:4], WORDS[:4])
    assert calls == [4, 2, 1, 4]


@pytest.mark.parametrize(
    ("options", "code"),
    [(Options(max_threads=1), "RESOURCE_EXHAUSTED"), (Options(queue=1), "UNAVAILABLE")],
)
def test_a_busy_server_is_waited_for_and_requests_stay_whole(versions, monkeypatch, options, code):
    entered, released, run = threading.Event(), threading.Event(), Version.run
    sizes, errors = [], spy_on_errors(monkeypatch)

    def held_up(version, signature, inputs):
        sizes.append(len(inputs["tiles"]))
        entered.set()
        released.wait(60)
        return run(version, signature, inputs)

    monkeypatch.setattr(Version, "run", held_up)
    with serving(versions, Listener(), options) as address, ThreadPoolExecutor() as pool:
        try:
            with pytest.raises(ServiceError, match="DEADLINE_EXCEEDED"):
                encode(Endpoint(address, timeout=2), 1)
            assert entered.is_set()
            with pytest.raises(ServiceError, match=code):
                encode(Endpoint(address, timeout=1))
            errors.clear()
            patient = pool.submit(encode, Endpoint(address), 12)
            wait_for("ten refusals", lambda: len(errors) >= 10, 30, every=0.05)
        finally:
            released.set()
        patient.result()
    assert (sizes, set(errors)) == ([1, 12], {code})


@pytest.mark.parametrize(
    ("tiles", "code"),
    [(TILES[:1].astype(np.float32), "INTERNAL"), (TILES[:1, 1:], "FAILED_PRECONDITION")],
)
def test_another_clients_bad_request_fails_the_batch_and_ours_is_sent_again(
    versions, monkeypatch, tiles, code
):
    together = threading.Barrier(2, timeout=30)
    calls = spy_on_predict(monkeypatch, lambda calls, _: len(calls) <= 2 and together.wait())
    errors = spy_on_errors(monkeypatch)
    monkeypatch.setattr(batching, "GATHER_SECONDS", 0.5)
    bad = predict_pb2.PredictRequest(model_spec={"name": MODEL, "signature_name": "encode"})
    for name, values in {"tiles": tiles, "words": WORDS[:1]}.items():
        bad.inputs[name].CopyFrom(tf.make_tensor_proto(values))
    with (
        serving(versions, Listener(), Options()) as address,
        grpc.insecure_channel(address) as channel,
    ):
        theirs = channel.unary_unary(wire.PREDICT).future(bad.SerializeToString())
        encode(Endpoint(address), 3)
        assert theirs.code().name == code
    assert (errors, sorted(calls)) == ([code], [1, 3, 3])


def test_a_restart_is_waited_for_until_the_timeout_with_one_warning(versions, monkeypatch, caplog):
    """The pauses are the real ones, on a clock that skips them while the server is down."""
    listener, clock = Listener(port=free_port()), Clock()
    endpoint = Endpoint(listener.address(listener.port))
    monkeypatch.setattr(client, "PAUSES", PAUSES)
    for module in (client, tenacity, tenacity.nap):
        monkeypatch.setattr(module, "time", clock)
    with pytest.raises(ServiceError, match="UNAVAILABLE"):
        encode(endpoint)
    assert 58 <= clock.now <= 60
    assert ["Trying for up to 60 s" in message for message in caplog.messages] == [True]

    with ExitStack() as running:
        clock.now, servers = 0, []

        def warm_up_meanwhile(seconds):
            clock.sleep(seconds)
            if servers:
                time.sleep(seconds)
            elif clock.now > 23:
                servers.append(running.enter_context(serving(versions, listener, Options())))

        monkeypatch.setattr(tenacity.nap, "time", SimpleNamespace(sleep=warm_up_meanwhile))
        encode(endpoint)
        assert servers


def test_a_wait_for_the_server_ends_when_other_work_fails(monkeypatch):
    errors = spy_on_errors(monkeypatch)

    def fail_later():
        wait_for("a refusal", lambda: errors, every=0.01)
        raise ZeroDivisionError

    down = Endpoint(f"127.0.0.1:{free_port()}", timeout=20)
    with using_cores(2), pytest.raises(ZeroDivisionError):  # and not the first item's timeout
        in_parallel(lambda work: work(), [lambda: encode(down), fail_later])


def test_a_socket_serves_without_a_port_or_tls(versions):
    with open_folder() as private:
        with serving(versions, Socket(private / "serving"), Options()) as address:
            assert address == f"unix:{private}/serving"
            encode(Endpoint(address))
        absent = Socket(private / "absent" / "serving")
        with pytest.raises(UsageError, match="is missing"), serving(versions, absent, Options()):
            pass


def test_an_answer_that_is_not_a_number_is_never_used(versions, monkeypatch):
    run = Version.run
    broken = {"changes": np.full((2, 100, 100), np.nan, np.float32)}
    monkeypatch.setattr(Version, "run", lambda *given: run(*given) | broken)
    with (
        serving(versions, Listener(), Options()) as address,
        pytest.raises(ServiceError, match="invalid numbers"),
    ):
        encode(Endpoint(address))


def test_tls_and_mutual_tls(versions, tmp_path):
    ours, other = trustme.CA(), trustme.CA()

    def write(name, pem):
        pem.write_to_path(path := tmp_path / name)
        return path

    def pair(name, issued):
        files = write(f"{name}.crt", issued.cert_chain_pems[0]), write(name, issued.private_key_pem)
        return dict(zip(("cert", "key"), files, strict=True))

    ca, other_ca = write("ca", ours.cert_pem), write("other-ca", other.cert_pem)
    listener = Listener(**pair("server", ours.issue_cert("127.0.0.1")))
    worker = pair("worker", ours.issue_cert("worker.example"))
    stranger = pair("stranger", other.issue_cert("worker.example"))
    for client_ca, good, bad in (
        (None, {"ca": ca}, [{}, {"ca": other_ca}, {"tls": True}]),
        (ca, {"ca": ca, **worker}, [{"ca": ca}, {"ca": ca, **stranger}]),
    ):
        with serving(versions, replace(listener, client_ca=client_ca), Options()) as address:
            encode(Endpoint(address, **good))
            for settings in bad:
                with pytest.raises(ServiceError, match="UNAVAILABLE"):
                    encode(Endpoint(address, timeout=1, **settings))


def test_pages_leave_the_machine_only_over_tls_unless_that_is_turned_off():
    assert Endpoint("models.example:8500").uses_tls
    assert not Endpoint("models.example:8500", tls=False).uses_tls
    assert not Endpoint("localhost:8500").uses_tls


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"": "localhost"}, "must be host:port"),
        ({"": "http://localhost:8500"}, "must be host:port"),
        ({"_TIMEOUT": "soon"}, "SCREENNET_SERVING_TIMEOUT"),
        ({"_CERT": "cert.pem"}, "needs both"),
        ({"_CA": "absent.pem"}, "absent.pem cannot be read"),
        ({}, "without TLS, failed: UNAVAILABLE"),
    ],
)
def test_a_server_that_cannot_be_used_stops_the_run_at_its_start(
    small, monkeypatch, settings, cause
):
    for name, value in ({"": f"127.0.0.1:{free_port()}", "_TIMEOUT": "1"} | settings).items():
        monkeypatch.setenv(f"SCREENNET_SERVING{name}", value)
    with pytest.raises(screennet.ScreenNetError, match=cause):
        copy_of(small)


def test_a_server_that_fails_midway_stops_the_run_and_keeps_what_is_done(
    versions, tmp_path, monkeypatch
):
    for n in range(3):
        (tmp_path / f"{n}.png").write_bytes(letter(n))

    def fail_later(_, context):
        if files_in(tmp_path / "out"):
            context.abort(grpc.StatusCode.UNKNOWN, "out of memory")

    spy_on_predict(monkeypatch, fail_later)
    with serving(versions, Listener(), Options()) as address:
        monkeypatch.setenv("SCREENNET_SERVING", address)
        result = screennet.mark(sorted(tmp_path.glob("*.png")), to="a", out=tmp_path / "out")
    assert (len(result.copies), files_in(tmp_path / "out")) == (1, ["a/0.png"])
    assert "out of memory" in result.failures[0].error
    assert "not tried" in result.failures[1].error


def test_a_release_that_the_server_lacks_traces_embedded_but_marks_nothing(
    versions, small, tmp_path, monkeypatch
):
    another_release(tmp_path / "old")
    monkeypatch.setenv("SCREENNET_RELEASE", str(tmp_path / "old"))
    old = copy_of(small, "alice")
    with serving(versions, Listener(), Options()) as address:
        monkeypatch.setenv("SCREENNET_SERVING", address)
        with pytest.raises(ServiceError, match="does not hold release"):
            copy_of(small, "bob")
        assert named(old) == ["alice"]


def test_an_engine_keeps_its_release_while_versions_come_and_go(tmp_path):
    folder, new = tmp_path / "models", another_release(tmp_path / "new")
    sync(folder, {1: RELEASE})
    versions, done = Versions(folder, print), threading.Event()
    versions.poll()
    with serving(versions, Listener(), Options()) as address, ThreadPoolExecutor() as pool:
        connection = Client(Endpoint(address))
        pinned = RemoteEngine.find(connection, RELEASE)
        assert RemoteEngine.find(connection, new) is None

        def keep_asking():
            answers = [pinned.encode(TILES[:1], WORDS[:1])]
            while not done.is_set():
                answers.append(pinned.encode(TILES[:1], WORDS[:1]))
            return answers

        asking = pool.submit(keep_asking)
        try:
            sync(folder, {1: RELEASE, 2: new})
            (folder / "3").mkdir()  # a broken one
            versions.poll()
            assert connection.versions() == [2, 1]
            assert connection.fingerprint(2) == new.fingerprint
        finally:
            done.set()
        assert np.abs(np.concatenate(asking.result()) - EXPECTED[0]).max() < 1e-3

        shutil.rmtree(folder / "1")
        versions.poll()
        with pytest.raises(ServiceError, match="NOT_FOUND"):
            pinned.encode(TILES[:1], WORDS[:1])
        versions.available = {1: versions.available[2]}
        with pytest.raises(ServiceError, match="is no longer release"):
            pinned.encode(TILES[:1], WORDS[:1])


def test_a_run_waits_for_the_server_to_load_a_promotion_and_follows_a_rollback(
    versions, small, tmp_path, monkeypatch
):
    """Both releases have the same weights, so their versions differ only in the fingerprint."""
    new, shipped = another_release(tmp_path / "new"), versions.available[1]
    sync(tmp_path / "models", {2: new})
    loaded, later = Version(tmp_path / "models" / "2"), copy.copy(versions)
    with open_releases(Settings.read()) as records:
        promote(records, str(tmp_path / "new"))
    waits = []

    def load_meanwhile(seconds):
        waits.append(seconds)
        later.available = {1: shipped, 2: loaded}

    monkeypatch.setattr(
        choice, "time", SimpleNamespace(monotonic=time.monotonic, sleep=load_meanwhile)
    )
    with serving(later, Listener(), Options()) as address:
        monkeypatch.setenv("SCREENNET_SERVING", address)
        assert (named(copy_of(small)), len(waits)) == (["alice"], 1)
        pinned = RemoteEngine.find(Client(Endpoint(address)), RELEASE)
        later.available = {2: loaded, 3: shipped}
        np.testing.assert_allclose(pinned.encode(TILES[:1], WORDS[:1]), EXPECTED[:1], atol=1e-3)


def test_a_port_that_is_taken_is_an_error(versions):
    with serving(versions, Listener(), Options()) as address:
        taken = Listener(port=int(address.split(":")[1]))
        with pytest.raises(UsageError, match="port is taken"), serving(versions, taken, Options()):
            pass


def test_a_huge_tensor_declared_in_a_few_bytes_is_refused_unread(versions):
    request = predict_pb2.PredictRequest(
        model_spec={"name": MODEL, "signature_name": "decode_blind"}
    )
    request.inputs["tiles"].CopyFrom(tf.make_tensor_proto(1, tf.uint8, (10**7, 400, 400, 3)))
    with (
        serving(versions, Listener(), Options()) as address,
        pytest.raises(ServiceError, match="1 to 32 long"),
    ):
        Client(Endpoint(address))._call(wire.PREDICT, request)


@pytest.mark.parametrize(
    ("signature", "inputs"),
    [
        ("encode", {"tiles": TILES[:2], "words": WORDS[:1]}),
        ("encode", {"tiles": np.zeros((1, 402, 400, 3), np.uint8), "words": WORDS[:1]}),
        ("decode", {"tiles": TILES[:1], "references": TILES[:1, :, :200]}),
        ("stylize", {"tiles": TILES[:2], **STYLE}),
    ],
)
def test_the_graph_itself_checks_shapes(versions, signature, inputs):
    """`Session.run` checks them in Python, which TensorFlow Serving does not go through."""
    version = versions.available[1]
    known = version.signatures[signature]
    feeds = [known.inputs[name].name for name in inputs]
    options = CallableOptions(feed=feeds, fetch=[tensor.name for tensor in known.outputs.values()])
    with pytest.raises(tf.errors.InvalidArgumentError, match="has the wrong shape"):
        version.session._make_callable_from_options(options)(*inputs.values())


def test_no_tiles_give_no_answers_and_no_crash(versions):
    """The stand-in refuses such a request, but TensorFlow Serving hands it to the graph.

    oneDNN's kernels, which TensorFlow uses on some CPUs, refuse it too. The others answer nothing.
    """
    empty = {"tiles": TILES[:0], "references": TILES[:0], "words": WORDS[:0]}
    empty |= {"strengths": np.zeros(0, np.float32)} | {k: v[:0] for k, v in STYLE.items()}
    version = versions.available[1]
    for name in SIGNATURES:
        inputs = {key: empty[key] for key in version.signatures[name].inputs}
        with suppress(tf.errors.InvalidArgumentError):
            assert {len(values) for values in version.run(name, inputs).values()} == {0}
    afterwards = version.run("encode", {"tiles": TILES, "words": WORDS})
    np.testing.assert_allclose(afterwards["changes"], EXPECTED, atol=1e-3)


def test_the_configuration_parses_and_every_signature_is_warmed_up(folder, versions):
    models = text_format.Parse((SERVING / "models.config").read_text(), ModelServerConfig())
    [model] = models.model_config_list.config
    assert (model.name, model.model_version_policy.WhichOneof("policy_choice")) == (MODEL, "all")
    batching = (SERVING / "batching.config").read_text()  # its message is not among the stubs
    assert f"\nmax_batch_size {{ value: {Options.max_batch_size} }}" in batching
    assert warm_up_of(folder / "1") == [(name, 1) for name in SIGNATURES]


@pytest.mark.parametrize(
    ("ours", "published"),
    [
        (wire.PredictRequest, predict_pb2.PredictRequest),
        (wire.PredictResponse, predict_pb2.PredictResponse),
        (wire.PredictionLog, prediction_log_pb2.PredictionLog),
        (wire.StatusRequest, get_model_status_pb2.GetModelStatusRequest),
        (wire.StatusResponse, get_model_status_pb2.GetModelStatusResponse),
    ],
)
def test_the_engines_messages_are_parts_of_the_published_ones(ours, published):
    def compare(part, whole):
        for field in part.fields:
            theirs = whole.fields_by_name[field.name]
            assert (field.number, field.type, field.is_repeated) == (
                theirs.number,
                theirs.type,
                theirs.is_repeated,
            )
            for value in field.enum_type.values if field.enum_type else ():
                assert value.number == theirs.enum_type.values_by_name[value.name].number
            if field.message_type:
                compare(field.message_type, theirs.message_type)

    compare(ours.DESCRIPTOR, published.DESCRIPTOR)


def test_the_api_marks_through_a_server_and_outlives_its_outage(versions, monkeypatch, tmp_path):
    calls, listener = spy_on_predict(monkeypatch), Listener(port=free_port())
    env = {"SCREENNET_SERVING": listener.address(listener.port), "SCREENNET_SERVING_TIMEOUT": "3"}
    with ExitStack() as running:
        with serving(versions, listener, Options()):
            api = running.enter_context(Api(tmp_path, env, "--workers=1", "--flatten"))
            before = api.mark(memo(1))
        assert max(calls) > 1
        with refused("UNAVAILABLE", "the service's log"):
            api.mark(memo(1))
        with serving(versions, listener, Options()):
            assert api.mark(memo(1)) == before
            assert [copy.id for copy in api.trace(before).recipients] == ["alice"]
