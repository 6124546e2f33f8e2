"""The member-facing labels of similarity measures and of the terms of a score."""

from recommender.engine.ensemble.spec import EnsembleComponent
from recommender.engine.ranking.similarity import SimilarityMeasure

# (label, description) by measure. The empty key is the default similarity.
SIMILARITY_MEASURE_LABELS = {
    "": ("Best match", "By story, genres, makers, period and who likes them"),
    SimilarityMeasure.COSINE: ("Cosine", "The closest films, however little known"),
    SimilarityMeasure.DOT: ("Dot product", "Close films, favouring the best known"),
    SimilarityMeasure.EUCLIDEAN: ("Distance", "Close films that are about as well known"),
}
# The label of each signal and adjustment, by heading and then by key.
_TERM_LABELS = {
    "Your taste": {
        "content": "How its subject, origin, period and fame match your films",
        "country": "How often you like films from its country",
        "age": "How often you like films of its age",
        "traits": "How its genres and period match yours",
        "taste": "How close it is to the films that you like",
        "stars": "How you rate films like it",
        "profile": "How it suits people with your profile",
    },
    "People and series": {
        "directors": "How you rate its director's films",
        "cast": "How you rate the films of its cast and writers",
        "franchise": "You have lately watched its series",
        "makers": "Its makers' acclaim, for how well known they are",
    },
    "People like you": {
        "ease": "What people who share your likes think of it",
        "next_up": "How often it is enjoyed after your latest films",
        "together": "How often it goes with your latest films",
        "path": "What people with a history like yours watch next",
        "friends": "What your friends love, while you are new",
    },
    "Reputation": {
        "votes": "How well known it is",
        "reach": "How much films from its country are watched here",
        "score": "How highly it is rated elsewhere",
        "popular": "How many people like it, or films of its kind",
        "quality": "How highly people rate it",
        "first_loves": "How many count it among their favourites",
        "members": "How much this site's members like it",
    },
    "Timing": {
        "recent": "How new it is",
        "current": "How much it is being watched",
    },
    "Your settings and feedback": {
        "dials": "Your dials",
        "disliked": "A kind of film that you keep rating low",
        "fatigue": "You have passed it over on several days",
    },
}


def describe_term(key: str | EnsembleComponent) -> tuple[str, str]:
    """Return the heading and the label for a `key` of `Blend.decompose_score`."""
    if not isinstance(key, str):
        return "Chosen by the admin", f"This site's method: {key.method.title}"
    [(heading, labels)] = (group for group in _TERM_LABELS.items() if key in group[1])
    return heading, labels[key]
