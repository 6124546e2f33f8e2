"""The signal weights that ship with Matinee. The scripts named here print the tables."""

import numpy as np

from recommender.engine.data.query import UserSegment
from recommender.engine.ensemble.signals import SIGNAL_NAMES

# For a film that the site's ratings say nothing about. From benchmarks/catalog_weights.py.
_CATALOG_WEIGHTS_BY_SIGNAL = {
    "quality": 0.08,
    "members": 0.40,
    "votes": 0.88,
    "reach": 0.33,
    "score": 1.06,
    "makers": 0.15,
    "recent": 2.09,
    "profile": 0.80,
    "content": 0.60,
    "directors": 0.35,
    "cast": 0.34,
    "country": 0.30,
    "age": 0.19,
    "traits": 0.13,
    "franchise": 0.30,
    "taste": 0.20,
    "stars": 0.10,
    "ease": 0.03,
    "next_up": 0.02,
}
# The prior of a site's own weights, with one column per UserSegment. From
# benchmarks/shipped_weights.py, on datasets without votes or people. With those weights fixed,
# `score`, `makers`, `directors` and `cast` were fitted on the starter ratings in a present-day
# catalog. `members` and `content` are set by hand, and the two new-user columns share one fit.
_DEFAULT_WEIGHTS_BY_SIGNAL = {
    "popular": (0.60, 0.50, 0.50, 0.00, 0.05),
    "current": (0.09, 0.01, 0.01, 0.10, 0.12),
    "first_loves": (0.22, 0.14, 0.14, 0.04, 0.12),
    "quality": (0.42, 0.35, 0.35, 0.25, 0.31),
    "members": (0.40, 0.40, 0.40, 0.40, 0.40),
    "votes": (0.00, 0.00, 0.00, 0.00, 0.00),
    "reach": (0.00, 0.00, 0.00, 0.00, 0.00),
    "score": (1.14, 0.72, 0.72, 0.37, 0.66),
    "makers": (0.00, 0.00, 0.00, 0.00, 0.00),
    "recent": (0.46, 0.66, 0.66, 0.00, 0.79),
    "profile": (0.46, 0.39, 0.39, 0.20, 0.21),
    "content": (0.00, 0.10, 0.10, 0.10, 0.10),
    "directors": (0.00, 0.15, 0.15, 0.14, 0.25),
    "cast": (0.00, 0.00, 0.00, 0.00, 0.16),
    "country": (0.00, 0.00, 0.00, 0.00, 0.00),
    "age": (0.00, 0.00, 0.00, 0.00, 0.00),
    "traits": (0.00, 0.31, 0.31, 0.28, 0.14),
    "franchise": (0.00, 0.56, 0.56, 0.99, 0.85),
    "taste": (0.00, 0.10, 0.10, 0.10, 0.19),
    "stars": (0.00, 0.08, 0.08, 0.08, 0.10),
    "ease": (0.00, 0.11, 0.11, 0.40, 0.60),
    "next_up": (0.00, 0.03, 0.03, 0.03, 0.03),
    "together": (0.00, 0.12, 0.12, 0.44, 0.01),
    "path": (0.00, 0.31, 0.31, 0.43, 0.13),
}
# The histories behind the catalog weights have no profiles and no fellow members. `taste` and
# `franchise` matter where films have no credits or summaries. `reach` has the weight that a fit
# on histories of ten films gives it, since those cannot yet correct it through `country`.
_MIN_CATALOG_WEIGHTS_BY_SIGNAL = {
    "members": 0.4,
    "reach": 0.33,
    "profile": 0.8,
    "taste": 0.2,
    "franchise": 0.3,
}
_MIN_WEIGHTS_BY_SIGNAL = {
    # What a site shows to new users varies over time, and a replay covers only one period.
    "popular": (0.6, 0.5, 0.5, 0, 0),
    # LightFM is the only scorer that uses tags and profiles, so it always has some weight.
    "profile": (0.1, 0.1, 0.1, 0.1, 0.1),
    "taste": (0, 0.1, 0.1, 0.1, 0.1),
}

CATALOG_WEIGHTS = np.array(
    [_CATALOG_WEIGHTS_BY_SIGNAL.get(name, 0) for name in SIGNAL_NAMES], np.float32
)
MIN_CATALOG_WEIGHTS = np.array(
    [_MIN_CATALOG_WEIGHTS_BY_SIGNAL.get(name, 0) for name in SIGNAL_NAMES]
)
# Both have shape (segment, signal).
DEFAULT_WEIGHTS = np.array(
    [_DEFAULT_WEIGHTS_BY_SIGNAL[name] for name in SIGNAL_NAMES], np.float32
).T
MIN_WEIGHTS = np.array(
    [_MIN_WEIGHTS_BY_SIGNAL.get(name, [0] * len(UserSegment)) for name in SIGNAL_NAMES]
).T
