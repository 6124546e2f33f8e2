import hashlib


def hash_secret(secret: str) -> str:
    """Return the digest to store for `secret`, which is long and random and so needs no salt."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
