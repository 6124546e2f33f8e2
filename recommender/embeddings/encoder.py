"""The sentence encoder: a tokenizer and an ONNX transformer whose token vectors are averaged."""

import logging
import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import batched
from pathlib import Path

import numpy as np

from recommender.embeddings import encoder_files
from recommender.embeddings.encoder_files import EncoderError
from recommender.engine.data.array_operations import normalize_rows

logger = logging.getLogger(__name__)

MAX_TOKEN_COUNT = 128  # the sequence length at which the default model was trained
BATCH_SIZE = 4  # on one core, larger batches are no faster

_load_lock = threading.Lock()


class TextEncoder:
    """The model in `directory`. It uses one core, and threads may share it."""

    def __init__(self, directory: Path) -> None:
        # The runtime starts its telemetry uploader on import, unless this variable is set.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        import tokenizers

        tokenizers.set_max_threads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # an arena would keep its peak size
        try:
            self.digest = encoder_files.compute_digest(directory)
            tokenizer = tokenizers.Tokenizer.from_file(directory / encoder_files.TOKENIZER_FILE)
            tokenizer.truncation = tokenizers.Truncation(MAX_TOKEN_COUNT)
            tokenizer.padding = tokenizers.Padding()
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                directory / encoder_files.MODEL_FILE, options, ["CPUExecutionProvider"]
            )
            self._embed_batch(["film"])  # rejects a model with other inputs or outputs
        except Exception as error:  # the runtime's exceptions have no narrower base class
            reason = str(error).partition("\n")[0]
            raise EncoderError(f"The model in {directory} cannot be loaded: {reason}") from error

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a float32 unit vector for each of `texts`, which must not be empty."""
        order = np.argsort([len(text) for text in texts], kind="stable")  # minimizes the padding
        batches = batched((texts[index] for index in order.tolist()), BATCH_SIZE, strict=False)
        return np.concatenate([self._embed_batch(batch) for batch in batches])[order.argsort()]

    def _embed_batch(self, texts: Sequence[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch(texts)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        inputs = {
            "input_ids": np.array([encoding.ids for encoding in encodings], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        feed = {node.name: inputs[node.name] for node in self._session.get_inputs()}
        token_vectors = self._session.run(None, feed)[0]
        return normalize_rows(np.einsum("btd,bt->bd", token_vectors, mask.astype(np.float32)))


def embed_query(text: str, encoder_digest: str) -> np.ndarray | None:
    """Return the unit vector of `text`, comparable with those of the encoder `encoder_digest`.

    Return None if `text` or `encoder_digest` is empty, or if this machine lacks that encoder.
    This never downloads. A process loads the encoder at its first query.
    """
    if not encoder_digest:
        _load_encoder.cache_clear()  # frees its memory after embeddings are switched off
        return None
    text = text.encode(errors="ignore").decode().strip()  # the tokenizer rejects lone surrogates
    if not text:
        return None
    directory = encoder_files.get_encoder_directory()
    with _load_lock:
        encoder = _load_encoder(directory, encoder_files.get_modification_times(directory))
    if encoder is None or encoder.digest != encoder_digest:
        return None
    return encoder.embed_texts([text])[0]


@lru_cache(maxsize=1)
def _load_encoder(directory: Path, modification_times: tuple[int, ...]) -> TextEncoder | None:
    """`modification_times` is part of the cache key, so that replaced files are loaded again."""
    if not modification_times:
        return None
    try:
        return TextEncoder(directory)
    except EncoderError as error:
        logger.error("Searches use keywords only. %s", error)
        return None
