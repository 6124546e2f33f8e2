"""Bearer token authentication for the API."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from knox.auth import TokenAuthentication
from knox.crypto import hash_token
from rest_framework.exceptions import AuthenticationFailed

from accounts.authentication import get_device_by_digest


class DeviceTokenAuthentication(TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> Any:
        """Look up `token` by its digest alone, because tokens are unsalted and never expire."""
        if token.isalnum() and (device := get_device_by_digest(hash_token(token.decode()))):
            return self.validate_user(device)
        raise AuthenticationFailed("Invalid token.")


class DeviceTokenScheme(OpenApiAuthenticationExtension):
    target_class = DeviceTokenAuthentication
    name = "deviceToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
