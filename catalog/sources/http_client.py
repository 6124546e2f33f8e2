"""The only module that sends requests to the sources of films.

The whole site sends each `ExternalService` one API request at a time, identifies itself
and obeys `Retry-After`. `downloads` builds on it for large files.
"""

import json
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import requests
import tenacity
from django.conf import settings
from django.core.cache import cache
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from accounts.models import Member
from catalog.models import OperatorContact
from database.locks import AdvisoryLock

CONNECT_TIMEOUT_SECONDS = 10
API_TIMEOUT_SECONDS = 65  # to read; Wikidata allows a query 60 s
MAX_RESPONSE_BYTES = 20_000_000
CHUNK_BYTES = 1 << 16
MAX_ATTEMPTS = 5
INITIAL_BACKOFF_SECONDS = 2.0  # doubled after each attempt
DEFAULT_RETRY_AFTER_SECONDS = 60  # for a 429 without a valid header
MAX_RETRY_AFTER_SECONDS = 2 * 60  # a job ends rather than wait longer, and resumes afterwards

type Response = requests.Response

# A value of `time.monotonic()`.
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class ServiceError(Exception):
    """A failed request, which must not be repeated before `retry_after_seconds` have passed.

    The message is shown to admins, so it must contain no URL or token.
    """

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class TransientError(ServiceError):
    """A failure that a retry may fix."""


@dataclass(frozen=True)
class ExternalService:
    name: str
    authorization_hint: str  # what an admin can do about a 401 or a 403
    url_setting: str = ""  # the variable to name when the service seems to have moved

    def fetch_bytes(self, url: str, **options: Any) -> bytes | None:
        """Request `url` once, and return the body, or None for a 404.

        `options` go to `requests.request`. With `data` among them, the request is a POST.
        """
        options |= {"contact": get_operator_contact(), "allow_redirects": False}
        lock = AdvisoryLock(f"asking {self.name}")
        with self.translate_network_errors(), lock.hold_exclusive(_get_remaining_seconds()):
            self.check_rate_limit()
            # Bounded, so that a request that has been abandoned at the deadline ends too.
            read_timeout = min(API_TIMEOUT_SECONDS, _get_remaining_seconds())
            if read_timeout <= 0:
                raise TimeoutError
            options["timeout"] = (CONNECT_TIMEOUT_SECONDS, read_timeout)
            response, body = _call_within_deadline(lambda: self._fetch_response(url, options))
            if response.status_code == HTTPStatus.NOT_FOUND:
                return None
            self.check_status(response)
            if self.url_setting and "text/html" in response.headers.get("Content-Type", ""):
                raise ServiceError(f"{self.name} sent a web page instead of data.{self.move_hint}")
            return body

    def fetch_json(self, url: str, **options: Any) -> Any:
        body = self.fetch_bytes(url, **options)
        with self.translate_parse_errors():
            return None if body is None else json.loads(body)

    @contextmanager
    def translate_parse_errors(self) -> Iterator[None]:
        """Raise `TransientError` if the block fails on a malformed response.

        A retry may succeed, because Wikidata truncates its response when a query times out.
        """
        try:
            yield
        except ValueError, LookupError, TypeError, AttributeError:
            raise TransientError(f"{self.name} sent an answer that could not be read.") from None

    @contextmanager
    def translate_network_errors(self) -> Iterator[None]:
        # The original exceptions are not chained, because their text may quote the request.
        try:
            yield
        except requests.Timeout, TimeoutError:
            raise TransientError(f"{self.name} did not answer in time.") from None
        except requests.exceptions.ChunkedEncodingError:
            raise TransientError(f"The connection to {self.name} was cut off.") from None
        except requests.RequestException:
            raise TransientError(f"{self.name} could not be reached.{self.move_hint}") from None

    def _fetch_response(self, url: str, options: dict[str, Any]) -> tuple[Response, bytes]:
        """Return the response and, for a 200, its body. This must not use the database."""
        with send_request(url, **options) as response:
            is_successful = response.status_code == HTTPStatus.OK
            return response, self._read_body(response) if is_successful else b""

    def check_status(self, response: Response) -> None:
        status = response.status_code
        if retry_after := _get_retry_after_seconds(response):
            # In the shared cache, so that other jobs and the admin's pages obey it too.
            cache.set(self._rate_limit_key, time.time() + retry_after, retry_after + 1)
            self.check_rate_limit()
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
            raise TransientError(f"{self.name} is in trouble: it answered {status}.")
        if status in {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN}:
            raise ServiceError(f"{self.name} refused the request. {self.authorization_hint}")
        if status != HTTPStatus.OK:
            raise ServiceError(f"{self.name} answered {status}.{self.move_hint}")

    def _read_body(self, response: Response) -> bytes:
        body = bytearray()
        for chunk in response.iter_content(CHUNK_BYTES):
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise ServiceError(
                    f"{self.name} sent over {MAX_RESPONSE_BYTES:,} bytes, the limit."
                )
        return bytes(body)

    def check_rate_limit(self) -> None:
        """Raise an error if the service's last `Retry-After` has not yet expired."""
        remaining_seconds = cache.get(self._rate_limit_key, 0) - time.time()
        if remaining_seconds <= 0:
            return
        message = f"{self.name} asks for a pause. Try again in {math.ceil(remaining_seconds):,} s."
        if remaining_seconds > MAX_RETRY_AFTER_SECONDS:
            raise ServiceError(message, remaining_seconds)
        raise TransientError(message, remaining_seconds)

    @property
    def move_hint(self) -> str:
        if not self.url_setting:
            return ""
        return f" If it has moved, set {self.url_setting} to its new address."

    @property
    def _rate_limit_key(self) -> str:
        return f"paused:{self.name}"


@contextmanager
def limit_total_time(timeout_seconds: float) -> Iterator[None]:
    """Make the block's API calls raise `TransientError` once `timeout_seconds` have passed.

    The time includes the wait for each service's lock. An enclosing, earlier deadline still holds.
    """
    with _deadline.set(min(_deadline.get(), time.monotonic() + timeout_seconds)):
        yield


def call_with_retries[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` with `arguments`, up to `MAX_ATTEMPTS` times on a `TransientError`.

    This sleeps between attempts, so use it only in jobs. A page calls once and shows the error.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(MAX_ATTEMPTS)
        | tenacity.stop_before_delay(_get_remaining_seconds()),
        wait=_compute_retry_delay,
        reraise=True,
    )
    return retrying(function, *arguments)


def get_operator_contact() -> str:
    """Return the address at which a service can reach this site's operator, or ""."""
    saved_addresses = OperatorContact.objects.values_list("address", flat=True)
    if contact := settings.CONTACT or saved_addresses.first() or settings.PUBLIC_URL:
        return str(contact)
    admins = Member.objects.filter_admins().exclude(email="").order_by("id")
    return admins.values_list("email", flat=True).first() or ""


def send_request(
    url: str, contact: str = "", headers: dict[str, str] | None = None, **options: Any
) -> Response:
    user_agent = f"Matinee ({contact or 'self-hosted'}) {requests.utils.default_user_agent()}"
    return requests.request(
        "POST" if "data" in options else "GET",
        url,
        # As bytes, because `contact` may have characters outside Latin-1.
        headers={"User-Agent": user_agent.encode(), **(headers or {})},
        stream=True,
        **options,
    )


def _get_remaining_seconds() -> float:
    return _deadline.get() - time.monotonic()


def _call_within_deadline[Result](function: Callable[[], Result]) -> Result:
    """Call `function`, and raise `TimeoutError` at the deadline of `limit_total_time`."""
    remaining_seconds = _get_remaining_seconds()
    if remaining_seconds == math.inf:
        return function()
    # A thread, because socket timeouts limit neither a DNS lookup nor a slowly sent response.
    executor = ThreadPoolExecutor(max_workers=1)
    future = executor.submit(function)
    executor.shutdown(wait=False)
    return future.result(remaining_seconds)


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error.retry_after_seconds or tenacity.wait_exponential(INITIAL_BACKOFF_SECONDS)(state)


def _get_retry_after_seconds(response: Response) -> float:
    if response.ok:
        return 0
    try:
        return Retry().parse_retry_after(response.headers["Retry-After"])
    except KeyError, InvalidHeader:
        is_rate_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
        return DEFAULT_RETRY_AFTER_SECONDS if is_rate_limited else 0
