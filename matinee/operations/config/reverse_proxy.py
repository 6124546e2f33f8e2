"""Apply the X-Forwarded-For and X-Forwarded-Proto headers of trusted reverse proxies only."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from ipaddress import ip_address, ip_network
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


def trust_forwarded_headers(
    application: WSGIApplication, proxy_networks: Sequence[str]
) -> WSGIApplication:
    """Wrap `application` so that peers in `proxy_networks` set the client address and scheme."""
    networks = [ip_network(network) for network in proxy_networks]

    @lru_cache
    def is_trusted_proxy(address: str) -> bool:
        return bool(address) and any(ip_address(address) in network for network in networks)

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if is_trusted_proxy(environ["REMOTE_ADDR"]):
            # The proxy appended the last address. The client controls any earlier ones.
            client_address = environ.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
            if client_address:
                environ["REMOTE_ADDR"] = client_address
            if environ.get("HTTP_X_FORWARDED_PROTO") == "https":
                environ["wsgi.url_scheme"] = "https"
        return application(environ, start_response)

    return handle_request if networks else application
