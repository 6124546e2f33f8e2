"""A test client that posts webhook events in the formats of Jellyfin and Plex."""

import json
from datetime import datetime

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from catalog.models import Webhook
from catalog.sources.webhooks import credentials

DEFAULT_EVENT_TIME = "2025-03-01T21:00:00Z"


class MediaServerClient:
    """Events are about Heat (1995), unless their fields are overridden."""

    def __init__(self, rater, username="Ana"):
        self.rater = rater
        self.secret = credentials.issue_secret(rater)
        self.client = Client(enforce_csrf_checks=True)
        self.update_settings(jellyfin_name=username, plex_name=username)

    def update_settings(self, **settings):
        Webhook.objects.filter(rater=self.rater).update(**settings)

    def post(self, server, *args, **kwargs):
        return self.client.post(f"/webhooks/{server}/?secret={self.secret}", *args, **kwargs)

    def send_jellyfin_event(self, time=DEFAULT_EVENT_TIME, **overrides):
        event = {
            "NotificationType": "PlaybackStop",
            "NotificationUsername": "ana",
            "UtcTimestamp": time.replace("Z", ".1234567Z"),
            "ItemType": "Movie",
            "Name": "Heat",
            "Year": 1995,
            "Provider_imdb": "tt0113277",
            "Provider_tmdb": "949",
            "PlayedToCompletion": True,
        }
        return self.post("jellyfin", json.dumps(event | overrides), content_type="text/plain")

    def send_jellyfin_played_toggle(self, time=DEFAULT_EVENT_TIME, **overrides):
        fields = {
            "NotificationType": "UserDataSaved",
            "SaveReason": "TogglePlayed",
            "Played": True,
            "Rating": 0,
        }
        return self.send_jellyfin_event(time, **fields | overrides)

    def send_plex_event(self, time=DEFAULT_EVENT_TIME, metadata=(), **overrides):
        default_metadata = {
            "type": "movie",
            "title": "Heat",
            "year": 1995,
            "guid": "plex://movie/5d776826",
            "Guid": [{"id": "imdb://tt0113277"}, {"id": "tmdb://949"}, {"id": "tvdb://268"}],
            "rating": 8.3,
            "lastViewedAt": int(datetime.fromisoformat(time).timestamp()),
        }
        event = {
            "event": "media.scrobble",
            "user": True,
            "owner": True,
            "Account": {"id": 1, "title": "Ana"},
            "Metadata": default_metadata | dict(metadata),
        }
        thumbnail = SimpleUploadedFile("image.jpg", b"\xff\xd8" * 500, "image/jpeg")
        return self.post("plex", {"payload": json.dumps(event | overrides), "thumb": thumbnail})

    def get_diary(self):
        viewings = self.rater.viewing_set.order_by("watched_on")
        return [f"{viewing.film} {viewing.watched_on}" for viewing in viewings]

    def get_logged_results(self):
        return [delivery.result for delivery in self.rater.deliveries.reverse()]
