"""Offline sync. `catalog.sync` holds the rules, and docs/sync.md states them."""

from contextlib import suppress
from functools import partial
from typing import Any, ClassVar
from uuid import UUID

from django.utils import timezone
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.library import commands
from catalog.library.sync import batches, feed
from catalog.models import SyncResult
from catalog.models.library import SIMPLE_SHELVES
from matinee.api.common import errors
from matinee.api.common.pagination import (
    MAX_PAGE_SIZE,
    PaginationQuerySerializer,
    fetch_requested_page,
)
from matinee.api.common.validation import (
    IdField,
    StarsField,
    StrictSerializer,
    get_validated_data,
    validate_body,
)
from matinee.api.common.views import MemberAPIView, describe_operation
from matinee.api.library.lists import ListDetails
from matinee.api.library.shelves import Holding, ReviewText

EXAMPLE = {
    "sent_at": "2026-03-04T09:00:00Z",
    "changes": [
        {
            "id": "0b0e3d5e-8f5b-4a53-9d0c-6f1f4a2c7e11",
            "made_at": "2026-03-02T21:30:00Z",
            **{"type": "rating", "movie": 1, "rating": 3},
        }
    ],
}


class Change(StrictSerializer):
    makes: ClassVar[type[commands.Change]]

    id = serializers.UUIDField(help_text="Made by the device, and the same each time it is sent.")
    made_at = serializers.DateTimeField(help_text="By the device's clock.")
    type = serializers.CharField()


class RatingChange(Change):
    makes = commands.Rate

    movie = IdField()
    rating = StarsField(allow_null=True, help_text="Null removes it.")
    first_rated_at = serializers.DateTimeField(
        required=False,
        allow_null=True,
        help_text="For a film that was rated already: its `rated_at`.",
    )


class ShelfChange(Change):
    makes = commands.Shelve

    movie = IdField()
    shelf = serializers.ChoiceField(SIMPLE_SHELVES)
    present = serializers.BooleanField()


class ViewingChange(Change):
    makes = commands.Log

    movie = IdField()
    day = serializers.DateField()
    present = serializers.BooleanField()
    seen_before = serializers.BooleanField(default=False)


class ReviewChange(Change):
    makes = commands.Write

    movie = IdField()
    review = ReviewText(allow_null=True, help_text="Null deletes it.")


class ChangedDetails(ListDetails):
    class Meta(ListDetails.Meta):
        extra_kwargs = {"name": {"required": False}}


class ListChange(Change):
    makes = commands.Describe

    list_key = serializers.UUIDField(help_text="A new key makes a new list.")
    details = ChangedDetails()


class ListEntryChange(Change):
    makes = commands.Enlist

    list_key = serializers.UUIDField()
    movie = IdField()
    present = serializers.BooleanField()


class ListDeletion(Change):
    makes = commands.DeleteList

    list_key = serializers.UUIDField()


TYPES: dict[str, Any] = {
    "rating": RatingChange,
    "shelf": ShelfChange,
    "viewing": ViewingChange,
    "review": ReviewChange,
    "list": ListChange,
    "list_entry": ListEntryChange,
    "list_deletion": ListDeletion,
}
for _name, _kind in TYPES.items():  # so that a generated client can tell them apart
    _kind._declared_fields["type"] = serializers.ChoiceField([_name])


class Typed(StrictSerializer):
    type = serializers.ChoiceField(list(TYPES))


@extend_schema_field(PolymorphicProxySerializer("Change", TYPES, "type"))
class Unread(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        """Each change is read later and by itself, so that a bad one cannot lose the others."""
        return data

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        return False, data


class Batch(StrictSerializer):
    sent_at = serializers.DateTimeField(help_text="By the device's clock, afresh at each attempt.")
    changes = serializers.ListField(child=Unread(), max_length=batches.MAX_BATCH_SIZE)


class Result(serializers.Serializer):
    id = serializers.UUIDField(allow_null=True, help_text="Null if the change had none.")
    outcome = serializers.ChoiceField(SyncResult.Outcome.choices)
    error = errors.ErrorSerializer(allow_null=True)


class Results(serializers.Serializer):
    results = Result(many=True, help_text="In the order of the changes.")


class FeedPlace(PaginationQuerySerializer):
    cursor = serializers.CharField(
        required=False, allow_blank=True, help_text="The last one given."
    )
    limit = serializers.IntegerField(default=MAX_PAGE_SIZE, min_value=1)


class MergedMovie(serializers.Serializer):
    former_id = serializers.IntegerField()
    movie_id = serializers.IntegerField(source="film_id")


class SyncedList(ListDetails):
    movie_ids = serializers.ListField(child=serializers.IntegerField())

    class Meta(ListDetails.Meta):
        fields = ["id", "key", *ListDetails.Meta.fields, "movie_ids"]


class Feed(serializers.Serializer):
    starts_over = serializers.BooleanField(help_text="First drop what earlier feeds brought.")
    library = Holding(many=True, help_text="Each replaces what the device has of that film.")
    merges = MergedMovie(many=True)
    hidden = serializers.ListField(
        child=serializers.IntegerField(), help_text="All of the member's films not to be shown."
    )
    lists = SyncedList(many=True, allow_null=True, help_text="All of them, or null if unchanged.")
    cursor = serializers.CharField()
    has_more = serializers.BooleanField()


class SyncView(MemberAPIView):
    @describe_operation("pull_changes", Feed, None, FeedPlace)
    def get(self, request: Request) -> Response:
        """What has changed since the cursor. Without one, everything."""
        return Response(
            Feed(
                fetch_requested_page(request, partial(feed.get_change_feed, self.rater), FeedPlace)
            ).data
        )

    @describe_operation("push_changes", Results, Batch, example=EXAMPLE)
    def post(self, request: Request) -> Response:
        """The change that was made last wins. Sending a change again is harmless."""
        arrived_at = timezone.now()  # before a slow body is read
        batch = validate_body(Batch, request)
        read = [_read(change) for change in batch["changes"]]
        sound = [change for change in read if isinstance(change, commands.Change)]
        receipts = iter(
            batches.apply_batch(self.rater, sound, batch["sent_at"], arrived_at, self.device)
        )
        results = [one if isinstance(one, dict) else _result(next(receipts)) for one in read]
        return Response({"results": results})


def _read(sent: Any) -> commands.Change | dict[str, Any]:
    """The change, or else the result that rejects it."""
    try:
        kind = TYPES[get_validated_data(Typed(data=sent))["type"]]
        said = get_validated_data(kind(data=sent))
    except serializers.ValidationError as error:
        return {
            "id": _id_of(sent),
            "outcome": "rejected",
            "error": errors.build_validation_error_body(error),
        }
    return kind.makes(**{name: value for name, value in said.items() if name != "type"})


def _id_of(sent: Any) -> UUID | None:
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        return UUID(sent["id"])
    return None


def _result(receipt: SyncResult) -> dict[str, Any]:
    error = errors.build_error_body(receipt.code, receipt.message) if receipt.code else None
    return {"id": receipt.change_id, "outcome": receipt.outcome, "error": error}
