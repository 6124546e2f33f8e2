"""Normalization of text that comes from a file or another service."""

import re
import unicodedata

_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufeff]")


def clean_text(text: str) -> str:
    """Return `text` in NFC form, without control characters or surrounding whitespace."""
    if not text.isprintable():
        text = _UNPRINTABLE.sub("", text)
    return unicodedata.normalize("NFC", text).strip()
