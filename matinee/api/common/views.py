"""Base views for each level of access, and helpers that describe operations in OpenAPI."""

from collections.abc import Iterable
from typing import Any, cast

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.permissions import AllowAny, BasePermission, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.models import Device, Rater
from matinee.http.lookups import get_current_rater, get_optional_rater
from recommender.serving.context import RecommendationContext


class IsEditor(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.user.has_module_perms("catalog")


class PublicAPIView(APIView):
    permission_classes: Any = [AllowAny]
    openapi_tag = ""  # set for each route in `matinee.api.urls`

    @property
    def recommendation_context(self) -> RecommendationContext:
        """A new context for the requester. It caches its queries, so keep it in a variable."""
        return RecommendationContext(get_optional_rater(self.request))


class MemberAPIView(PublicAPIView):
    permission_classes = [IsAuthenticated]

    @property
    def rater(self) -> Rater:
        return get_current_rater(self.request)

    @property
    def device(self) -> Device:
        return cast(Device, self.request.auth)


class EditorAPIView(PublicAPIView):
    permission_classes = [IsEditor]


def describe_operation(
    operation_id: str,
    responses: Any = None,
    request_body: Any = None,
    *parameters: Any,
    example: Any = None,
    **schema_options: Any,
) -> Any:
    """Return a decorator that describes a view method in the OpenAPI document.

    Generated clients call the method by `operation_id`, so it must never change. `responses`
    defaults to an empty 204. `example` illustrates `request_body` if there is one, and otherwise
    the response. `schema_options` are passed to `extend_schema`.
    """
    examples = None
    if example:
        examples = [OpenApiExample("Example", example, request_only=bool(request_body))]
    return extend_schema(
        operation_id=operation_id,
        responses=responses or {status.HTTP_204_NO_CONTENT: None},
        request=request_body,
        parameters=list(parameters),
        examples=examples,
        **schema_options,
    )


def build_enum_parameter(name: str, choices: Iterable[object]) -> OpenApiParameter:
    """Describe the path parameter `name`, whose value is one of `choices`."""
    values = [str(choice) for choice in choices]
    return OpenApiParameter(name, str, OpenApiParameter.PATH, enum=values)


def build_empty_response(**headers: str) -> Response:
    return Response(status=status.HTTP_204_NO_CONTENT, headers=headers)
