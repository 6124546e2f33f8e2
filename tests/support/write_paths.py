"""Clients that perform the same library actions through each public write path."""

import json
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from uuid import uuid4

from django.test import Client
from django.utils import timezone
from rest_framework.test import APIClient

from accounts.models import Device, Member
from catalog.library import lists
from catalog.models import Film
from tests.support.histories import import_history_file
from tests.support.media_servers import MediaServerClient

LIST_NAME = "Favourites"


class FakeClock:
    """Replaces `timezone.now`. It stays clear of midnight, where webhooks merge adjacent days."""

    def __init__(self, monkeypatch):
        self.now = datetime(2025, 1, 1, 15, tzinfo=UTC)
        monkeypatch.setattr(timezone, "now", lambda: self.now)

    def advance_time(self, **duration):
        self.now += timedelta(**duration)
        return self.now


class Action(NamedTuple):
    """An action on `film`.

    `kind` is "rating", "shelf", "viewing", "review" or "list_entry". `value` is the stars, shelf
    name, date or review text.
    """

    kind: str
    film: Film
    value: Any = None
    is_present: bool = True
    is_rewatch: bool = False


class ApiPath:
    """The reference path. Other paths fall back to it for actions that they cannot express."""

    def __init__(self):
        self.rater = Member.objects.create_user(f"member{Member.objects.count()}").rater
        self.film_list = lists.create_list(self.rater, LIST_NAME)
        _, token = Device.objects.create(self.rater.member)
        self.api = APIClient(HTTP_AUTHORIZATION=f"Bearer {token}")

    def perform_action(self, action, state):
        """Perform `action`. `state` is the film's state beforehand, as the member sees it."""
        film_id = action.film.pk
        path, body = {
            "rating": (f"me/ratings/{film_id}/", {"rating": action.value}),
            "shelf": (f"me/shelves/{action.value}/{film_id}/", None),
            "viewing": (f"me/diary/{film_id}/{action.value}/", {"seen_before": action.is_rewatch}),
            "review": (f"me/reviews/{film_id}/", {"text": action.value}),
            "list_entry": (f"lists/{self.film_list.pk}/movies/{film_id}/", None),
        }[action.kind]
        if action.is_present:
            response = self.api.put(f"/api/v1/{path}", body, "json")
        else:
            response = self.api.delete(f"/api/v1/{path}")
        assert response.status_code == (200 if response.content else 204), response.content

    def get_film_state(self, film):
        entry = self.api.get(f"/api/v1/me/movies/{film.pk}/").json()
        return {
            "rating": entry["rating"],
            "rated_at": entry["rated_at"],
            "shelves": entry["shelves"],
            "viewings": entry["viewings"],
            "review": entry["review"],
            "is_listed": self.film_list.entries.filter(film=film).exists(),
        }


class PagePath(ApiPath):
    def __init__(self):
        super().__init__()
        self.browser = Client()

    def perform_action(self, action, state):
        film_url = action.film.get_absolute_url()
        verb = "add" if action.is_present else "remove"
        match action.kind:
            case "rating":
                url, form = f"{film_url}rating/", {"stars": action.value or ""}
            case "shelf":
                url, form = f"{film_url}shelves/", {verb: action.value}
            case "viewing":
                url = f"{film_url}diary/"
                form = {
                    "day": action.value,
                    "seen_before": action.is_rewatch,
                    "forget": not action.is_present,
                }
            case "review" if action.is_present:
                url, form = f"{film_url}review/", {"text": action.value, "audience": "nobody"}
            case "review":
                url, form = f"{film_url}review/", {"delete": ""}
            case "list_entry":
                url, form = f"/lists/{self.film_list.pk}/films/{action.film.pk}/", {"act": verb}
        self.browser.force_login(self.rater.member)  # the fake clock outruns a session
        assert self.browser.post(url, form).status_code == 302


class SyncPath(ApiPath):
    """A device that follows docs/sync.md, and pushes each change at once."""

    def perform_action(self, action, state):
        self.push_changes([self.build_change(action, state)])

    def build_change(self, action, state):
        match action.kind:
            case "rating" if action.is_present and state["rating"]:
                fields = {"rating": action.value, "first_rated_at": state["rated_at"]}
            case "rating":
                fields = {"rating": action.value}
            case "shelf":
                fields = {"shelf": action.value, "present": action.is_present}
            case "viewing":
                dates = [date.fromisoformat(day) for day in state["viewings"] if day]
                has_earlier_date = any(day < action.value for day in dates)
                fields = {
                    "day": action.value,
                    "present": action.is_present,
                    "seen_before": action.is_rewatch and not has_earlier_date,
                }
            case "review":
                fields = {"review": {"text": action.value} if action.is_present else None}
            case "list_entry":
                fields = {"list_key": self.film_list.key, "present": action.is_present}
        header = {"id": uuid4(), "type": action.kind, "made_at": timezone.now()}
        return header | {"movie": action.film.pk} | fields

    def push_changes(self, changes):
        batch = {"sent_at": timezone.now(), "changes": changes}
        results = self.api.post("/api/v1/me/sync/", batch, "json").json()["results"]
        assert [result["error"] for result in results] == [None] * len(changes)
        return [result["outcome"] for result in results]


class WebhookPath(ApiPath):
    """Reports ratings and today's viewings from Plex."""

    def __init__(self):
        super().__init__()
        self.media_server = MediaServerClient(self.rater)

    def perform_action(self, action, state):
        if action.is_present and action.kind == "rating":
            self.send_event(action.film, event="media.rate", rating=action.value * 2)
        elif action.is_present and action.value == timezone.now().date():
            self.send_event(action.film)
        else:
            super().perform_action(action, state)

    def send_event(self, film, time=None, **overrides):
        metadata = {"title": film.title, "year": film.year, "Guid": []}
        iso_time = (time or timezone.now()).isoformat()
        response = self.media_server.send_plex_event(iso_time, metadata, **overrides)
        assert response.status_code == 200
        return response.json()["result"]


class ImportPath(ApiPath):
    """Imports each addition that is new: an import neither replaces nor repeats anything."""

    def __init__(self):
        super().__init__()
        self._imported_actions = set()

    def perform_action(self, action, state):
        fields = self._build_entry_fields(action, state) if action.is_present else None
        if fields is None or action in self._imported_actions:
            super().perform_action(action, state)
        else:
            self._imported_actions.add(action)
            self.import_entry(action.film, updated_at=timezone.now(), **fields)

    def import_entry(self, film, **fields):
        entry = {"title": film.title, "year": film.year, **fields}
        document = {"format": "matinee-library-1", "waiting": [entry]}
        return import_history_file(self.rater, json.dumps(document, default=str), "library.json")

    def _build_entry_fields(self, action, state):
        match action.kind:
            case "rating" if not state["rating"]:
                return {"stars": action.value, "rated_at": timezone.now()}
            case "shelf" if action.value not in state["shelves"]:
                return {"shelf": action.value}
            case "viewing" if action.value == timezone.now().date():
                rewatch = {"seen_before": True} if action.is_rewatch else {}
                return {"shelf": "seen", "watched_on": action.value, **rewatch}
            case "review" if not state["review"]:
                return {"text": action.value}
            case "list_entry":
                return {"list_name": LIST_NAME}
        return None
