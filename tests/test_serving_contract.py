"""What clients may rely on, through the published stubs.

These run against `screennet serve`. With SCREENNET_TEST_SERVING=host:port they run against that
server, which must have the shipped release as its latest version and use the files in serving/.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from grpc import StatusCode
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

import screennet
from pages import copy_of, named, read, save, scan, text_page
from screennet.camera import photograph
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import SHIPPED, Release
from screennet.marking.style.paper_samples import named_sample
from screennet.marks.canvas import Canvas
from servers import started
from stack.services import ModelServer

RELEASE = Release.open(SHIPPED)
EMBEDDED = EmbeddedEngine(RELEASE)
TILES = Canvas(4, 4).cut(Canvas(4, 4).draw(scan(1)))
WORDS = np.random.default_rng(0).integers(0, 2, (16, 100), np.uint8)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if given := os.environ.get("SCREENNET_TEST_SERVING"):
        yield given
        return
    with started(ModelServer, {"SCREENNET_HOME": str(tmp_path_factory.mktemp("server"))}) as server:
        yield server.address


@pytest.fixture(scope="module")
def channel(address):
    with grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)]) as opened:
        yield opened


@pytest.fixture(scope="module")
def stub(channel):
    return prediction_service_pb2_grpc.PredictionServiceStub(channel)


def request_for(signature="encode", **inputs):
    request = predict_pb2.PredictRequest(
        model_spec={"name": "screennet", "signature_name": signature}
    )
    for name, values in (inputs or {"tiles": TILES[:1], "words": WORDS[:1]}).items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
    return request


def predict(stub, signature, **inputs):
    reply = stub.Predict(request_for(signature, **inputs), timeout=120)
    return {name: tf.make_ndarray(tensor) for name, tensor in reply.outputs.items()}


def code_of(call, request):
    with pytest.raises(grpc.RpcError) as caught:
        call(request, timeout=60)
    return caught.value.code()


def test_the_signatures_are_as_documented(stub):
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec={"name": "screennet"})
    assert code_of(stub.GetModelMetadata, request) == StatusCode.INVALID_ARGUMENT
    request.metadata_field.append("signature_def")
    found = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(request, timeout=60).metadata["signature_def"].Unpack(found)

    def described(tensors):
        return {
            name: (tf.as_dtype(tensor.dtype).name, *(dim.size for dim in tensor.tensor_shape.dim))
            for name, tensor in tensors.items()
        }

    tile, word, logits = ("uint8", -1, 400, 400, 3), ("uint8", -1, 100), ("float32", -1, 100)
    watermark = {"tiles": tile, "words": word, "strengths": ("float32", -1)}, {"marked": tile}
    expected = {
        "stylize": (
            {"tiles": tile, "samples": ("float32", -1, 96, 96, 3), "noise": tile[:4]},
            {"paper": ("float32", *tile[1:]), "masks": ("float32", -1, 200, 200)},
        ),
        "encode": ({"tiles": tile, "words": word}, {"changes": ("float32", -1, 100, 100)}),
        "watermark": watermark,
        "serving_default": watermark,
        "decode": ({"tiles": tile, "references": tile}, {"logits": logits}),
        "decode_blind": ({"tiles": tile}, {"logits": logits}),
    }
    for name, (inputs, outputs) in expected.items():
        assert described(found.signature_def[name].inputs) == inputs
        assert described(found.signature_def[name].outputs) == outputs | {
            "fingerprint": ("int64", -1)
        }


def test_the_status_lists_the_version_that_answers(channel, stub):
    ask = model_service_pb2_grpc.ModelServiceStub(channel).GetModelStatus
    request = get_model_status_pb2.GetModelStatusRequest
    states = ask(request(model_spec={"name": "screennet"}), timeout=60).model_version_status
    ready = [
        s.version for s in states if s.state == get_model_status_pb2.ModelVersionStatus.AVAILABLE
    ]
    assert stub.Predict(request_for(), timeout=60).model_spec.version.value == max(ready)
    assert code_of(ask, request()) == StatusCode.INVALID_ARGUMENT
    for spec in ({"name": "other"}, {"name": "screennet", "version": {"value": 10**6}}):
        assert code_of(ask, request(model_spec=spec)) == StatusCode.NOT_FOUND


def test_answers_match_the_embedded_engines(stub):
    tiles, words = TILES[5:8], WORDS[5:8]
    encoded = predict(stub, "encode", tiles=tiles, words=words)
    np.testing.assert_allclose(encoded["changes"], EMBEDDED.encode(tiles, words), atol=0.02)
    assert encoded["fingerprint"].tolist() == [RELEASE.fingerprint] * 3
    strengths = np.float32([1, 1, 2])
    marked = predict(stub, "watermark", tiles=tiles, words=words, strengths=strengths)["marked"]
    depths = np.std(marked - tiles.astype(float), axis=(1, 2, 3)) / strengths
    assert np.all((depths > 0.8) & (depths < 1.5))
    assert np.mean(marked[:2] != EMBEDDED.watermark(tiles[:2], words[:2], 1)) < 0.01
    informed = predict(stub, "decode", tiles=marked, references=tiles)["logits"]
    blind = predict(stub, "decode_blind", tiles=marked)["logits"]
    np.testing.assert_allclose(informed, EMBEDDED.decode(marked, tiles), atol=0.1, rtol=0.01)
    np.testing.assert_allclose(blind, EMBEDDED.decode(marked), atol=0.1, rtol=0.01)
    assert np.array_equal(informed > 0, words)


def test_the_style_is_the_embedded_engines_and_each_page_in_a_batch_has_its_own(stub):
    tiles = np.stack([text_page(1, (400, 400), letters=6), scan(2, (400, 400), letters=6)])
    samples = np.stack([named_sample("aged"), named_sample("paper")])
    noise = np.random.default_rng(0).integers(0, 256, (2, 400, 400), np.uint8)
    reply = predict(stub, "stylize", tiles=tiles, samples=samples, noise=noise)
    for n in range(2):
        [paper], [mask] = EMBEDDED.stylize(tiles[[n]], samples[[n]], noise[[n]])
        np.testing.assert_allclose(reply["paper"][n], paper, atol=0.05)
        np.testing.assert_allclose(reply["masks"][n], mask, atol=0.01)
    assert reply["masks"].mean(axis=(1, 2)).round(1).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda r: setattr(r.model_spec, "name", "other"), "NOT_FOUND"),
        (lambda r: setattr(r.model_spec.version, "value", 10**6), "NOT_FOUND"),
        (lambda r: setattr(r.model_spec, "signature_name", "other"), "FAILED_PRECONDITION"),
        (lambda r: setattr(r.model_spec, "version_label", "other"), "INVALID_ARGUMENT"),
        (lambda r: r.inputs.pop("words"), "INVALID_ARGUMENT"),
        (lambda r: r.inputs["extra"].CopyFrom(r.inputs["words"]), "INVALID_ARGUMENT"),
        (lambda r: r.output_filter.append("other"), "INVALID_ARGUMENT"),
    ],
    ids=["model", "version", "signature", "label", "missing", "extra", "output"],
)
def test_a_wrong_request_gets_its_status_code(stub, change, code):
    request = request_for()
    change(request)
    assert code_of(stub.Predict, request).name == code


def test_a_batch_may_have_32_tiles_and_no_more(stub):
    tiles, words = np.concatenate([TILES] * 3), np.concatenate([WORDS] * 3)
    assert len(predict(stub, "encode", tiles=tiles[:32], words=words[:32])["changes"]) == 32
    request = request_for(tiles=tiles[:33], words=words[:33])
    assert code_of(stub.Predict, request) == StatusCode.INVALID_ARGUMENT


def test_malformed_tensors_are_refused_and_the_server_lives(stub):
    wrong = [
        (TILES[:1, :399], WORDS[:1]),
        (TILES[:1, ..., :1], WORDS[:1]),
        (TILES[0], WORDS[:1]),
        (TILES[:1].astype(np.float32), WORDS[:1]),
        (TILES[:1], WORDS[:1, :99]),
        (TILES[:2], WORDS[:1]),
        (np.uint8(1), WORDS[:1]),
        (b"not a tile", WORDS[:1]),
    ]
    requests = [request_for(tiles=tiles, words=words) for tiles, words in wrong]
    requests += [short := request_for(), negative := request_for(), untyped := request_for()]
    short.inputs["tiles"].tensor_content = bytes(1000)
    negative.inputs["tiles"].tensor_shape.dim[0].size = -1
    untyped.inputs["tiles"].dtype = 0
    assert {code_of(stub.Predict, request) for request in requests} == {StatusCode.INVALID_ARGUMENT}
    assert predict(stub, "encode")["changes"].shape == (1, 100, 100)


def test_16_clients_at_once_each_get_their_own_answer(address):
    def largest_error(n):
        tiles, words = TILES[n : n + 1 + n % 3], WORDS[n : n + 1 + n % 3]
        own_connection = [("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(address, own_connection) as channel:
            stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
            answers = [
                predict(stub, "encode", tiles=tiles, words=words)["changes"] for _ in range(4)
            ]
        return np.abs(answers - EMBEDDED.encode(tiles, words)).max()

    with ThreadPoolExecutor(16) as pool:
        assert max(pool.map(largest_error, range(16))) < 0.02


def test_a_copy_marked_through_either_engine_traces_through_the_other(
    address, tmp_path, monkeypatch
):
    source = save(text_page(3), tmp_path / "in" / "page.png")

    def photo_of(copy):
        (path := tmp_path / f"{copy.parent.name}.jpg").write_bytes(photograph(read(copy)))
        return path

    embedded = photo_of(copy_of(source, "alice"))
    with monkeypatch.context() as patch:
        patch.setenv("SCREENNET_SERVING", address)
        patch.setenv("SCREENNET_SERVING_TLS", "false")
        patch.delattr(EmbeddedEngine, "__init__")
        served = photo_of(copy_of(source, "bob"))
        assert named(embedded) == ["alice"]
    assert [copy.id for copy in screennet.trace(served)[0].recipients] == ["bob"]


def test_the_example_client_reads_its_bits_back(address):
    example = Path(__file__).parents[1] / "serving" / "examples" / "predict.py"
    output = subprocess.check_output([sys.executable, example, address], text=True)
    assert int(output.split()[0]) >= 97
