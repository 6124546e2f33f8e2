from typing import Any

from django import forms
from django.db import transaction

from accounts.forms import TimeZoneField
from catalog.models import Webhook


class WebhookForm(forms.ModelForm):
    time_zone = TimeZoneField()  # the member's

    class Meta:
        model = Webhook
        fields = ["jellyfin_name", "plex_name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["time_zone"] = self.instance.rater.time_zone

    def clean(self) -> None:
        super().clean()
        has_username = self.cleaned_data.get("jellyfin_name") or self.cleaned_data.get("plex_name")
        if not self.errors and not has_username:
            raise forms.ValidationError("Give your name in Jellyfin, in Plex, or in both.")

    @transaction.atomic
    def save_settings(self) -> None:
        """Save only the form's fields, so that a concurrently revoked secret is not restored."""
        rater = self.instance.rater
        rater.set_time_zone(self.cleaned_data["time_zone"])
        names = {field: self.cleaned_data[field] for field in self.Meta.fields}
        Webhook.objects.update_or_create(rater=rater, defaults=names)
