"""Ranks films by a description, with a linear model of keywords, embeddings, genres and fame."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recommender.engine.data.array_operations import gather_rows, select_top_k
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.search.embedding_index import EmbeddingIndex
from recommender.engine.search.genre_classifier import GenreClassifier
from recommender.engine.search.keyword_index import KeywordIndex
from recommender.engine.search.story_text import MAX_SUMMARY_LENGTH, parse_summary
from recommender.engine.search.terms import encode_fields, find_sorted, split_words, stem_words

MAX_QUERY_WORD_COUNT = 40
FAMOUS_QUANTILE = 0.99
QUERY_LENGTH_EXPONENT = 0.25
# The relevance cutoff: see `_select_relevant`.
MIN_TERM_SCORE_FRACTION = 0.3  # of the best candidate's
MIN_SIMILARITY = 0.3
MIN_SIMILARITY_WITHOUT_TERMS = 0.55  # random letters reach about 0.5 with some film
REFERENCE_RANK = 5
MAX_SCORE_GAP = 6.0


class SearchSignals[T](NamedTuple):
    terms: T
    phrases: T
    genres: T
    similarity: T
    story_length: T  # a long story matches more words by chance
    fame: T


# Started from a softmax regression on described films: see docs/quality.md.
KEYWORD_WEIGHTS = SearchSignals(
    terms=1.3, phrases=0.3, genres=2.0, similarity=0.0, story_length=-0.6, fame=1.3
)
HYBRID_WEIGHTS = KEYWORD_WEIGHTS._replace(terms=0.8, genres=1.5, similarity=13.5)


class SearchMatches(NamedTuple):
    """Per film, how well it fits a description. A difference of 1 is a factor of e in odds."""

    scores: np.ndarray
    relevance: np.ndarray  # `scores` without the priors, which are fame and story length
    relevant_mask: np.ndarray  # the films that are worth showing


@dataclass(frozen=True)
class SearchIndex:
    terms: np.ndarray  # sorted byte strings
    keywords: KeywordIndex
    genre_classifier: GenreClassifier
    embeddings: EmbeddingIndex
    encoder_digest: np.ndarray  # of the model that must embed queries; "" without embeddings
    log_story_lengths: np.ndarray
    fame: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        films, details = snapshot.films, snapshot.details
        summaries = [parse_summary(summary) for summary in details.summaries]
        terms, fields = encode_fields(
            {
                "story": [summary.story for summary in summaries],
                "title": details.titles,
                "genres": [
                    " ".join([summary.film_type, *films.genre_names[genres]])
                    for summary, genres in zip(summaries, films.genres, strict=True)
                ],
                "tags": [" ".join(tags) for tags in details.tags],
                "summary": [summary[:MAX_SUMMARY_LENGTH] for summary in details.summaries],
            }
        )
        shape = len(films), len(terms)
        term_counts = sum(fields[name].count_terms(shape) for name in ("story", "title", "tags"))
        story_lengths = np.bincount(fields["story"].film_indexes, minlength=len(films))
        return cls(
            terms=terms,
            keywords=KeywordIndex.fit(fields, shape),
            genre_classifier=GenreClassifier.fit(term_counts, films.genre_weights),
            embeddings=EmbeddingIndex.fit(details.embeddings),
            encoder_digest=np.array(details.encoder_digest),
            log_story_lengths=np.log1p(story_lengths).astype(np.float32),
            fame=_compute_fame(snapshot.log_votes),
        )

    def score(
        self,
        text: str,
        query_embedding: np.ndarray | None = None,
        candidate_mask: np.ndarray | None = None,
    ) -> SearchMatches:
        """Score all films for `text`. `relevant_mask` selects the best within `candidate_mask`."""
        signals = self.compute_signals(text, query_embedding)
        weights = KEYWORD_WEIGHTS if query_embedding is None else HYBRID_WEIGHTS
        scores = np.array(weights, np.float32) @ np.array(signals)
        priors = weights.fame * signals.fame + weights.story_length * signals.story_length
        if candidate_mask is None:
            candidate_mask = np.ones(len(scores), bool)
        return SearchMatches(
            scores, scores - priors, _select_relevant(signals, scores, candidate_mask)
        )

    def compute_signals(
        self, text: str, query_embedding: np.ndarray | None
    ) -> SearchSignals[np.ndarray]:
        """Return the unweighted signals of all films for `text`."""
        _, term_indexes = self._find_terms(text)
        # The words of a description are correlated, so their evidence is less than additive.
        total_idf = self.keywords.get_idf(np.unique(term_indexes[term_indexes >= 0])).sum()
        scale = max(float(total_idf), 1) ** -QUERY_LENGTH_EXPONENT
        keyword_scores = self.keywords.score(term_indexes)
        return SearchSignals(
            terms=keyword_scores.terms * scale,
            phrases=keyword_scores.phrases * scale,
            genres=self.genre_classifier.score(term_indexes) * scale**2,
            similarity=np.zeros_like(self.fame)
            if query_embedding is None
            else self.embeddings.score(query_embedding),
            story_length=self.log_story_lengths,
            fame=self.fame,
        )

    def find_matched_words(self, text: str, film_indexes: np.ndarray) -> list[list[str]]:
        """Return, for each of `film_indexes`, the words of `text` that the film has in any form."""
        words, term_indexes = self._find_terms(text)
        unique_terms, word_indexes = np.unique(term_indexes, return_index=True)
        word_indexes = np.sort(word_indexes[unique_terms >= 0])
        rows, matching_films, _ = gather_rows(
            self.keywords.term_weights, term_indexes[word_indexes]
        )
        return [
            [words[index] for index in word_indexes[rows[matching_films == film_index]]]
            for film_index in film_indexes
        ]

    def _find_terms(self, text: str) -> tuple[list[str], np.ndarray]:
        """Return the words of `text`, and the index of each one's term; -1 if no film has it."""
        words = split_words(text)[:MAX_QUERY_WORD_COUNT]
        return words, find_sorted(self.terms, np.array(stem_words(words), bytes))


def _select_relevant(
    signals: SearchSignals[np.ndarray], scores: np.ndarray, candidate_mask: np.ndarray
) -> np.ndarray:
    """Return a mask of the candidates that match the query, and score near the best that do."""
    if signals.terms.any():
        min_term_score = MIN_TERM_SCORE_FRACTION * signals.terms[candidate_mask].max(initial=0)
        is_match = (signals.terms > min_term_score) | (signals.similarity >= MIN_SIMILARITY)
    else:
        is_match = signals.similarity >= MIN_SIMILARITY_WITHOUT_TERMS
    is_match &= candidate_mask
    # Not the best score, which is an outlier if the query is also a film's title.
    reference_score = scores[select_top_k(scores, is_match, REFERENCE_RANK)].min(initial=np.inf)
    return is_match & (scores >= reference_score - MAX_SCORE_GAP)


def _compute_fame(log_votes: np.ndarray) -> np.ndarray:
    """Return log(v / (v + k)) for each film's votes v, where k is `FAMOUS_QUANTILE` of them.

    This models the chance that someone has heard of a film, which levels off among famous ones.
    """
    log_threshold = np.quantile(log_votes, FAMOUS_QUANTILE) if log_votes.size else 0
    return -np.logaddexp(0, log_threshold - log_votes).astype(np.float32)
