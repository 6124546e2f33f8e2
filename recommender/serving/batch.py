"""Answers the requests of the `recommend` command with the code that serves the site."""

from dataclasses import replace
from typing import Any

import numpy as np
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from accounts.models import Dataset, Rater
from catalog.importing.datasets.dataset_cells import (
    parse_age,
    parse_gender,
    parse_occupation,
    parse_source_id,
)
from catalog.library.validators import validate_stars
from catalog.models import Film
from recommender.engine.data.history import History
from recommender.engine.data.query import DemographicProfile, Query
from recommender.engine.ranking.rows import ROW_LENGTH, Row, RowKind
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.serving.context import RecommendationContext
from recommender.serving.search.film_search import FilmSearch
from recommender.serving.search.text_query import MAX_TEXT_LENGTH, TextQuery
from recommender.training.model_loader import LiveModel

MAX_LIMIT = 10_000


class BatchProfileSerializer(serializers.Serializer):
    gender = serializers.CharField(default="", allow_blank=True, allow_null=True)
    age = serializers.CharField(default="", allow_blank=True, allow_null=True)
    occupation = serializers.CharField(default="", allow_blank=True, allow_null=True)

    def validate(self, attrs: dict[str, str]) -> DemographicProfile:
        try:
            return DemographicProfile(
                age=parse_age(attrs["age"] or ""),
                gender=parse_gender(attrs["gender"] or ""),
                occupation=parse_occupation(attrs["occupation"] or ""),
            )
        except ValueError as error:
            raise ValidationError(str(error)) from error


class BatchRatingSerializer(serializers.Serializer):
    movie = serializers.CharField()
    rating = serializers.FloatField(validators=[validate_stars])
    at = serializers.DateTimeField(default=None, allow_null=True)


class BatchRequestSerializer(serializers.Serializer):
    rater = serializers.CharField(required=False)
    member = serializers.CharField(required=False)
    profile = BatchProfileSerializer(required=False)
    ratings = BatchRatingSerializer(many=True, default=list)
    at = serializers.DateTimeField(required=False)
    row = serializers.ChoiceField([RowKind.PICKS, RowKind.SERENDIPITY], default=RowKind.PICKS)
    among = serializers.ListField(child=serializers.CharField(), required=False)
    words = serializers.CharField(required=False, allow_blank=True, max_length=MAX_TEXT_LENGTH)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LIMIT, default=10)
    predict = serializers.ListField(child=serializers.CharField(), required=False)


class BatchRecommender:
    """Films go by the source ids of `dataset`. If it is None, by IMDb's ids or the site's."""

    def __init__(
        self, live_model: LiveModel, dataset: Dataset | None, *, uses_imdb_ids: bool = False
    ) -> None:
        self.live_model = live_model
        self.model = live_model.model
        self.dataset = dataset
        self._serializer = BatchRequestSerializer()
        if dataset:
            id_pairs = list(dataset.films.values_list("source_id", "film"))
        elif uses_imdb_ids:
            id_pairs = list(Film.objects.exclude(imdb_id="").values_list("imdb_id", "id"))
        else:
            id_pairs = [(str(pk), pk) for pk in Film.objects.values_list("id", flat=True)]
        source_ids = [source_id for source_id, _ in id_pairs]
        film_ids = [film_id for _, film_id in id_pairs]
        film_indexes = self.model.films.get_indexes(film_ids).tolist()
        self._indexes_by_source_id = dict(zip(source_ids, film_indexes, strict=True))
        self._source_ids_by_film_id = dict(zip(film_ids, source_ids, strict=True))
        self._no_source_id_mask = ~self.model.films.build_mask(film_ids)

    def answer_request(self, body: Any) -> dict[str, list]:
        """Return {"stars": ...} if `body` has `predict`, and otherwise {"movies": ...}.

        Raise ValidationError or ValueError if `body` is invalid. Nothing is written.
        """
        if isinstance(body, dict) and (unknown := body.keys() - self._serializer.fields.keys()):
            raise ValidationError(f"there is no field named {min(unknown)!r}")
        request = self._serializer.run_validation(body)
        context = RecommendationContext(self._find_rater(request), self.live_model)
        query = context.query = self._build_query(context.query, request)
        if "predict" in request:
            film_indexes = self._get_film_indexes(request["predict"])
            return {
                "stars": self.model.rating_predictor.predict(query.history, film_indexes).tolist()
            }
        if request.get("words"):
            film_ids = self._search_films(context, request)
        else:
            excluded_mask = context.blocked_mask | self._no_source_id_mask
            row = self._build_row(RowBuilder(context.blend, excluded_mask), request)
            film_ids = row.film_ids[: request["limit"]]
        return {"movies": [self._source_ids_by_film_id[film_id] for film_id in film_ids]}

    def _find_rater(self, request: dict[str, Any]) -> Rater | None:
        if "member" in request:
            name = request["member"]
            raters = Rater.objects.filter(member__username__iexact=name)
        elif "rater" in request:
            name = request["rater"]
            source_id = parse_source_id(name, "rater")
            raters = Rater.objects.filter(dataset=self.dataset, source_id=source_id)
        else:
            return None
        if rater := raters.first():
            return rater
        raise ValidationError(f"nobody is known as {name!r}")

    def _build_query(self, stored_query: Query, request: dict[str, Any]) -> Query:
        """Return `stored_query` with the ratings, profile and time of `request` applied."""
        now = request["at"].timestamp() if "at" in request else stored_query.now
        ratings = request["ratings"]
        # Undated ratings are placed one second apart, in order, immediately before `now`.
        timestamps = [
            rating["at"].timestamp() if rating["at"] else now - len(ratings) + position
            for position, rating in enumerate(ratings)
        ]
        added_history = History.from_columns(
            self._get_film_indexes([rating["movie"] for rating in ratings]),
            [rating["rating"] for rating in ratings],
            timestamps,
        )
        return replace(
            stored_query,
            history=stored_query.history.merge_with(added_history),
            profile=request.get("profile", stored_query.profile),
            now=now,
        )

    def _search_films(self, context: RecommendationContext, request: dict[str, Any]) -> list[int]:
        films = self.model.films
        allowed_mask = ~(self._no_source_id_mask | films.build_unreleased_mask(context.query.now))
        if "among" in request:
            allowed_mask &= self._build_film_mask(request["among"])
        search = FilmSearch(context, TextQuery(request["words"]), films.ids[allowed_mask])
        return search.get_top_ids(request["limit"])

    def _build_row(self, builder: RowBuilder, request: dict[str, Any]) -> Row:
        length = max(request["limit"], ROW_LENGTH)  # a shorter answer is a prefix of the full row
        if "among" not in request:
            return builder.build_primary_row(request["row"], length)
        candidate_mask = self._build_film_mask(request["among"])
        if request["row"] == RowKind.PICKS:
            return builder.build_picks_row(length, candidate_mask)
        return builder.build_serendipity_row(length, candidate_mask)

    def _build_film_mask(self, raw_ids: list[str]) -> np.ndarray:
        mask = np.zeros(len(self.model.films), bool)
        mask[self._get_film_indexes(raw_ids)] = True
        return mask

    def _get_film_indexes(self, raw_ids: list[str]) -> np.ndarray:
        source_ids = [parse_source_id(raw_id, "film") for raw_id in raw_ids]
        for source_id in source_ids:
            if source_id not in self._indexes_by_source_id:
                raise ValidationError(f"no film has the id {source_id!r}")
            if self._indexes_by_source_id[source_id] < 0:
                raise ValidationError(f"film {source_id!r} is newer than the model; run train")
        film_indexes = [self._indexes_by_source_id[source_id] for source_id in source_ids]
        return np.array(film_indexes, np.int64)
