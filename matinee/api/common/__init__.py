"""Base views, validation, pagination, errors and OpenAPI support for all endpoints."""
