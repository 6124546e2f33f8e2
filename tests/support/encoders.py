"""A tiny sentence encoder, whose ONNX graph looks up one vector for each known word."""

import json

import numpy as np

from recommender.embeddings.encoder_files import MODEL_FILE, TOKENIZER_FILE

SYNONYMS = (("boxer", "prizefighter"), ("shark", "predator"), ("robot", "android"))
ONNX_FLOAT, ONNX_INT64 = 1, 7


def write_encoder(directory, synonyms=SYNONYMS):
    """Write an encoder in which each group of `synonyms` has its own axis. Return `directory`."""
    words = [word for group in synonyms for word in group]
    axes = np.eye(len(synonyms) + 1, dtype="<f4")
    word_vectors = [axes[index] for index, group in enumerate(synonyms) for _ in group]
    # The padding token's vector is large, so that a pooling that ignores the mask is detected.
    table = np.array([9 * axes[-1], axes[-1] / 100, *word_vectors])
    vocabulary = {token: index for index, token in enumerate(["[PAD]", "[UNK]", *words])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (directory / MODEL_FILE).parent.mkdir(parents=True, exist_ok=True)
    (directory / MODEL_FILE).write_bytes(_encode_lookup_model(table))
    (directory / TOKENIZER_FILE).write_text(json.dumps(tokenizer))
    return directory


def _encode_lookup_model(table):
    """Return a `ModelProto` with one Gather node. The field numbers are those of onnx.proto."""

    def encode_value_info(name, element_type):
        tensor_type = _encode_message((1, element_type))
        return _encode_message((1, name), (2, _encode_message((1, tensor_type))))

    node = _encode_message((1, b"table"), (1, b"input_ids"), (2, b"vectors"), (4, b"Gather"))
    dimensions = [(1, size) for size in table.shape]
    initializer = _encode_message(*dimensions, (2, ONNX_FLOAT), (8, b"table"), (9, table.tobytes()))
    graph = _encode_message(
        (1, node),
        (2, b"lookup"),
        (5, initializer),
        (11, encode_value_info(b"input_ids", ONNX_INT64)),
        (12, encode_value_info(b"vectors", ONNX_FLOAT)),
    )
    return _encode_message((1, 8), (7, graph), (8, _encode_message((2, 17))))


def _encode_message(*fields):
    """Encode pairs of a field number and an int or bytes value in the protobuf wire format."""
    return b"".join(
        _encode_varint(number << 3) + _encode_varint(value)
        if isinstance(value, int)
        else _encode_varint(number << 3 | 2) + _encode_varint(len(value)) + value
        for number, value in fields
    )


def _encode_varint(value):
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + _encode_varint(value >> 7)
