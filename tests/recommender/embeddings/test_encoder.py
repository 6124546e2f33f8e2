"""The encoder, and the download and distribution of its files."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from jobs.progress import ignore_progress
from recommender.embeddings import encoder_files, switch
from recommender.embeddings.encoder import TextEncoder, embed_query
from recommender.embeddings.encoder_files import EncoderError
from recommender.embeddings.film_embeddings import update_embeddings
from recommender.models import EmbeddingState
from tests.support.encoders import SYNONYMS, write_encoder
from tests.support.processes import REPOSITORY_ROOT


def test_vectors_keep_the_order_of_texts_and_ignore_padding(tmp_path):
    texts = ["a robot in a long sentence", "Boxer", "the shark", "android", "prizefighter " * 999]
    vectors = TextEncoder(write_encoder(tmp_path)).embed_texts(texts)
    assert vectors == pytest.approx(np.eye(4)[[2, 0, 1, 2, 0]], abs=0.06)


def test_a_query_is_embedded_only_by_the_matching_local_encoder(hub, settings, tmp_path):
    digest = encoder_files.compute_digest(tmp_path / "hub")
    assert embed_query("shark", digest) is None

    write_encoder(settings.ENCODER_CACHE)
    assert embed_query("shark \ud800\0", digest).argmax() == 1
    assert embed_query(" ", digest) is None
    assert embed_query("shark", "") is None
    assert embed_query("shark", "the digest of another encoder") is None
    assert hub.log == []


def test_a_damaged_encoder_is_logged_once_and_downloaded_again(hub, films, settings, caplog):
    update_embeddings(ignore_progress, enable=True)
    digest = EmbeddingState.get_encoder_digest()
    (settings.ENCODER_CACHE / encoder_files.MODEL_FILE).write_bytes(b"damaged")

    assert [embed_query("shark", digest) for _ in range(2)] == [None, None]
    assert caplog.text.count("Searches use keywords only.") == 1

    with pytest.raises(EncoderError, match="cannot be loaded"):
        update_embeddings(ignore_progress)
    assert update_embeddings(ignore_progress) == "Films embedded: 0."
    assert embed_query("shark", digest) is not None


def test_the_download_sends_no_token_and_telemetry_is_disabled(hub, films, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "the token of another program")
    update_embeddings(ignore_progress, enable=True)

    assert {request.headers.get("Authorization") for request, _ in hub.log} == {None}
    assert not any("torch" in request.user_agent.string for request, _ in hub.log)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_refused_connection_is_reported_without_retries(hub, db, settings, caplog):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        settings.HUB_URL = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        with pytest.raises(EncoderError, match=r"downloaded from 127\.0\.0\.1: .*refused"):
            update_embeddings(ignore_progress, enable=True)
    assert "Retrying" not in caplog.text


def test_an_operators_directory_is_read_and_never_changed(hub, films, settings, tmp_path):
    settings.ENCODER_DIRECTORY = write_encoder(tmp_path / "own")
    assert update_embeddings(ignore_progress, enable=True) == "Films embedded: 3."

    write_encoder(settings.ENCODER_DIRECTORY, SYNONYMS[::-1])
    assert update_embeddings(ignore_progress) == "Films embedded: 3."

    switch.disable_embeddings()
    assert encoder_files.get_modification_times(settings.ENCODER_DIRECTORY)
    assert hub.log == []


def test_other_machines_copy_the_encoder_from_the_store(hub, films, settings, tmp_path):
    settings.S3_OPTIONS = {"bucket_name": "shared"}
    store = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    store["OPTIONS"] = {"location": tmp_path / "store"}
    settings.STORAGES = settings.STORAGES | {"models": store}
    update_embeddings(ignore_progress, enable=True)
    digest = EmbeddingState.get_encoder_digest()
    hub.clear_log()
    worker_cache, web_cache = settings.ENCODER_CACHE, tmp_path / "web"

    settings.ENCODER_CACHE = web_cache
    assert embed_query("shark", digest) is None
    encoder_files.sync_local_files()
    assert embed_query("shark", digest) is not None
    assert hub.log == []

    settings.ENCODER_CACHE = worker_cache
    switch.disable_embeddings()
    settings.ENCODER_CACHE = web_cache
    encoder_files.sync_local_files()
    assert not web_cache.exists()
    assert not any(path.is_file() for path in (tmp_path / "store").rglob("*"))


def test_a_web_process_imports_no_runtime_until_it_embeds_a_query():
    script = "import sys, django; django.setup(); import matinee.urls; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY_ROOT, text=True)
    assert not {"onnxruntime", "tokenizers", "huggingface_hub"} & set(output.split())


def test_the_default_model_matches_paraphrases(settings, pytestconfig):
    settings.ENCODER_DIRECTORY = None
    try:
        directory = encoder_files.fetch_encoder_files(ignore_progress)
    except EncoderError as error:
        (pytest.fail if pytestconfig.option.no_skips else pytest.skip)(f"needs the hub: {error}")
    encoder = TextEncoder(directory)
    stories = encoder.embed_texts(
        [
            "A small-time boxer gets a shot at the heavyweight title.",
            "A great white shark terrorizes a beach town.",
            "A weatherman relives the same day again and again.",
        ]
    )
    queries = encoder.embed_texts(["underdog prizefighter", "killer fish", "stuck in a time loop"])
    assert (queries @ stories.T).argmax(axis=1).tolist() == [0, 1, 2]
