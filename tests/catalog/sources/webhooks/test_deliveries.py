import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from catalog.sources.webhooks import delivery_log, receiver

MALFORMED_VALUES = [None, "", "\0\ud800", "é" * 5000, -1, 10**30, 1e400, True, [[]], {"id": {}}]


@pytest.mark.parametrize("body", ["", "Heat was played", "[]", "{}", b"\xff\xfe{", "[" * 100_000])
def test_an_invalid_payload_is_refused_and_logged(media_server, body):
    responses = [
        media_server.post(server, body, content_type="text/plain")
        for server in ("jellyfin", "plex")
    ]
    assert [response.status_code for response in responses] == [400, 400]
    assert media_server.get_logged_results() == ["refused", "refused"]


def test_a_broken_multipart_body_is_refused_and_logged(media_server):
    assert media_server.post("plex", "x", content_type="multipart/form-data").status_code == 400
    assert media_server.get_logged_results() == ["refused"]


@pytest.mark.parametrize("value", MALFORMED_VALUES, ids=range(len(MALFORMED_VALUES)))
def test_a_malformed_field_causes_no_server_error(media_server, value):
    jellyfin_fields = "NotificationType NotificationUsername Name Year Provider_imdb Provider_tmdb"
    responses = [
        media_server.send_jellyfin_played_toggle(**{name: value})
        for name in [*jellyfin_fields.split(), "LastPlayedDate"]
    ]
    responses += [
        media_server.send_jellyfin_event(
            Name=value, Year=value, Provider_imdb=value, Provider_tmdb=value
        )
    ]
    responses += [
        media_server.send_plex_event(**{name: value}) for name in ("event", "Account", "Metadata")
    ]
    metadata_fields = ("title", "originalTitle", "year", "guid", "Guid", "lastViewedAt")
    responses += [media_server.send_plex_event(metadata={name: value}) for name in metadata_fields]
    responses += [media_server.send_plex_event(event="media.rate", rating=value)]
    assert {response.status_code for response in responses} <= {200, 400}
    assert not media_server.rater.rating_set.exists()


def test_an_oversized_body_is_refused(media_server):
    assert media_server.send_jellyfin_event(Overview="x" * 500_000).status_code == 413
    large_thumbnail = SimpleUploadedFile("image.jpg", bytes(5_000_000))
    assert media_server.post("plex", {"payload": "{}", "thumb": large_thumbnail}).status_code == 413
    assert (media_server.get_diary(), media_server.get_logged_results()) == (
        [],
        ["refused", "refused"],
    )


def test_deliveries_over_the_rate_limit_are_refused(media_server, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)  # keeps all requests in one minute
    monkeypatch.setattr(receiver, "MAX_DELIVERIES_PER_MINUTE", 2)
    assert [media_server.send_jellyfin_event().status_code for _ in range(4)] == [
        200,
        200,
        429,
        429,
    ]
    assert media_server.get_logged_results() == ["saved", "repeat", "refused"]


def test_the_log_is_bounded_and_counts_identical_deliveries(media_server, monkeypatch):
    monkeypatch.setattr(delivery_log, "MAX_LOG_LENGTH", 3)
    for name in ("A", "B", "C", "D", "D", "D"):
        media_server.send_jellyfin_event(Name=name, PlayedToCompletion=False)
    assert [
        (delivery.title, delivery.times)
        for delivery in delivery_log.get_deliveries(media_server.rater)
    ] == [
        ("D (1995)", 3),
        ("C (1995)", 1),
        ("B (1995)", 1),
    ]
