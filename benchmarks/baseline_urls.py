"""The site's URLs plus the baseline endpoint: DRF's token authentication and one indexed query."""

from django.urls import path
from rest_framework.authentication import TokenAuthentication
from rest_framework.decorators import api_view, authentication_classes, permission_classes
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.models import Film
from matinee import urls


@api_view()
@authentication_classes([TokenAuthentication])
@permission_classes([IsAuthenticated])
def get_baseline_film(request: Request) -> Response:
    return Response(Film.objects.values("id", "title").get(pk=1))


urlpatterns = [path("floor/", get_baseline_film), *urls.urlpatterns]
