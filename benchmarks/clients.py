"""An HTTP client that records the latency of each request."""

import json
import random
import re
import time
import uuid
from collections import defaultdict
from datetime import UTC, datetime
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote, urlencode

from benchmarks.scenarios import Body, Placeholders, Request

type SampleData = dict[str, Any]  # the result of `sample_members.create_sample_data`
type Latencies = dict[str, list[float]]  # in milliseconds, by request label

CSRF_TOKEN = "c" * 32
DESCRIPTIONS = (
    "time loop",
    "a boxer gets a shot at the title",
    "two strangers spend one night walking around a city and fall in love",
    "slow, sad and beautiful",
    "something funny about growing up",
    "korean thriller after 2010, under two hours, no horror",
    "90s comedy about a wedding",
    "like {title}",
    "like {title} but funnier",
)


class BenchmarkClient:
    """A logged-in member. It uses `http.client`, whose own overhead is small."""

    def __init__(self, address: str, sample_data: SampleData, username: str, seed: int = 0) -> None:
        self.latencies: Latencies = defaultdict(list)
        self.last_response_body = b""
        self._connection = HTTPConnection(address)
        self._sample_data = sample_data
        self._username = username
        self._member = sample_data["members"][username]
        self._rng = random.Random(seed)
        rated_film_ids = set(self._member["rated_film_ids"])
        self._unrated_film_ids = [
            film_id for film_id, _ in sample_data["films"] if film_id not in rated_film_ids
        ]

    def send_requests(self, *requests: Request) -> None:
        """Send `requests` in order, all about one random film that the member has not rated."""
        placeholders = self._draw_placeholders()
        for label, body in requests:
            method, path = label.format(**placeholders).split()
            self._time_request(label, method, path, body(placeholders) if callable(body) else body)

    def _time_request(self, label: str, method: str, path: str, body: Body | None) -> None:
        headers = {"Accept-Encoding": "gzip", **self._build_headers(path)}
        encode = json.dumps if path.startswith("/api/") else urlencode
        encoded_body = encode(body).encode() if body else None
        start_time = time.perf_counter()
        self._connection.request(method, path, encoded_body, headers)
        response = self._connection.getresponse()
        self.last_response_body = response.read()
        self.latencies[label].append(1000 * (time.perf_counter() - start_time))
        if response.status >= 300 and (response.status, method) != (302, "POST"):
            raise RuntimeError(f"{method} {path} returned status {response.status}")

    def _build_headers(self, path: str) -> dict[str, str]:
        if path.startswith("/floor/"):
            return {"Authorization": f"Token {self._sample_data['baseline_token']}"}
        if path.startswith("/api/"):
            token = self._member["token"]
            return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return {
            "Cookie": f"sessionid={self._member['session_key']}; csrftoken={CSRF_TOKEN}",
            "Content-Type": "application/x-www-form-urlencoded",
            "X-CSRFToken": CSRF_TOKEN,
            "HX-Request": "true",
        }

    def _draw_placeholders(self) -> Placeholders:
        (_, title), (_, second_title) = self._rng.sample(self._sample_data["films"], 2)
        query = " ".join(re.findall(r"\w+", title)[:3])
        return {
            **self._sample_data["placeholders"],
            "id": self._rng.choice(self._unrated_film_ids),
            "list_id": self._member["list_id"],
            "words": quote(query),
            "typo": quote(_add_typo(query)),
            "description": quote(self._rng.choice(DESCRIPTIONS).format(title=query)),
            "favourites": quote(f"{title}\n{second_title}"),
            "genre": self._rng.choice(["Drama", "Comedy", "Action", "Horror", "Romance"]),
            "stars": self._rng.choice([2, 3.5, 4, 4.5, 5]),
            "own_username": self._username,
            "password": self._sample_data["password"],
            "uuid": str(uuid.uuid4()),
            "now": datetime.now(UTC).isoformat(),
        }


def _add_typo(query: str) -> str:
    """Replace the middle character of the longest word of `query`."""
    target_word = max(query.split(" "), key=len)
    index = query.index(target_word) + len(target_word) // 2
    return f"{query[:index]}q{query[index + 1 :]}"
