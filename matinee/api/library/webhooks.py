"""The settings, secret and delivery log of a member's Jellyfin and Plex webhooks."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.models import Delivery, Webhook
from catalog.sources.webhooks import credentials, delivery_log
from catalog.sources.webhooks.forms import WebhookForm
from matinee.api.common.errors import ConflictError
from matinee.api.common.pagination import build_list_response, build_page_serializer
from matinee.api.common.validation import StrictSerializer, validate_body, validate_form
from matinee.api.common.views import MemberAPIView, build_empty_response, describe_operation


class WebhookSettingsSerializer(StrictSerializer, serializers.ModelSerializer):
    time_zone = serializers.CharField(
        source="rater.zone", max_length=100, help_text="The same value as in `me/`."
    )

    class Meta:
        model = Webhook
        fields = [*WebhookForm.Meta.fields, "time_zone", "issued_at"]


class WebhookAddressesSerializer(serializers.Serializer):
    jellyfin = serializers.URLField()
    plex = serializers.URLField()


class LoggedDeliverySerializer(serializers.ModelSerializer):
    movie_id = serializers.IntegerField(source="film_id", allow_null=True)

    class Meta:
        model = Delivery
        fields = ["server", "event", "title", "movie_id", "result", "note", "times", "received_at"]


class WebhookSettingsView(MemberAPIView):
    @describe_operation("get_webhook", WebhookSettingsSerializer)
    def get(self, request: Request) -> Response:
        return Response(WebhookSettingsSerializer(credentials.get_webhook(self.rater)).data)

    @describe_operation(
        "set_webhook",
        WebhookSettingsSerializer,
        WebhookSettingsSerializer,
        example={"jellyfin_name": "viewer", "time_zone": "Europe/Paris"},
    )
    def put(self, request: Request) -> Response:
        """Set the member's username in Jellyfin, in Plex, or in both."""
        body = validate_body(WebhookSettingsSerializer, request)
        body["time_zone"] = body.pop("rater")["zone"]
        form = WebhookForm(body, instance=credentials.get_webhook(self.rater))
        validate_form(form)
        form.save_settings()
        return self.get(request)


class WebhookSecretView(MemberAPIView):
    @describe_operation("issue_webhook_secret", WebhookAddressesSerializer)
    def post(self, request: Request) -> Response:
        """Issue new webhook URLs and revoke any earlier ones. They cannot be retrieved again."""
        if not credentials.get_webhook(self.rater).pk:
            raise ConflictError("First give your name in Jellyfin or Plex.", "refused")
        urls = credentials.build_webhook_urls(request, credentials.issue_secret(self.rater))
        return Response({server.value: url for server, url in urls.items()})

    @describe_operation("revoke_webhook_secret")
    def delete(self, request: Request) -> Response:
        credentials.revoke_secret(self.rater)
        return build_empty_response()


class WebhookDeliveryListView(MemberAPIView):
    @describe_operation("list_webhook_deliveries", build_page_serializer(LoggedDeliverySerializer))
    def get(self, request: Request) -> Response:
        deliveries = delivery_log.get_deliveries(self.rater)
        return build_list_response(LoggedDeliverySerializer, deliveries)
