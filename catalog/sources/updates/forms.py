"""The forms that enable sources."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator, validate_email

from catalog.models import OperatorContact
from catalog.sources import http_client
from catalog.sources.base import Source
from catalog.sources.updates import registry


def validate_contact(address: str) -> None:
    validator = URLValidator(["http", "https"]) if "://" in address else validate_email
    try:
        validator(address)
    except ValidationError:
        raise ValidationError("Enter an e-mail address, or an http or https URL.") from None


class ContactForm(forms.Form):
    contact = forms.CharField(
        label="Your e-mail address or URL",
        help_text="Wikidata and Wikipedia require one, to reach you if your site causes trouble.",
        max_length=200,
        validators=[validate_contact],
        error_messages={"required": "Enter an e-mail address or URL."},
    )

    def save(self) -> None:
        if address := self.cleaned_data.get("contact"):
            OperatorContact.objects.update_or_create(pk=1, defaults={"address": address})


class DefaultSourcesForm(ContactForm):
    """ "Get today's films": a choice among the default sources, and contact details if needed."""

    sources = forms.MultipleChoiceField(
        choices=lambda: [(source.name, source.title) for source in registry.list_default_sources()],
        error_messages={"required": "Choose at least one source."},
    )
    starter = forms.BooleanField(required=False, initial=True)
    embeddings = forms.BooleanField(required=False, initial=True)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if http_client.get_operator_contact():
            del self.fields["contact"]
        else:
            is_needed = any(source.requires_contact for source in self.chosen_sources)
            self.fields["contact"].required = self.is_bound and is_needed
        self.use_required_attribute = False  # it depends on the chosen sources

    @property
    def default_sources(self) -> list[Source]:
        return registry.list_default_sources()

    @property
    def chosen_sources(self) -> list[Source]:
        if not self.is_bound:
            return self.default_sources
        names = self.fields["sources"].widget.value_from_datadict(self.data, {}, "sources")
        return [source for source in self.default_sources if source.name in names]
