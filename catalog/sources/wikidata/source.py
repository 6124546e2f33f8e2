"""The Wikidata connector."""

from django import forms

from catalog.models import SourceState
from catalog.sources.base import Source
from catalog.sources.wikidata import refresh
from jobs.progress import ProgressTracker


class WikidataOptionsForm(forms.Form):
    min_sitelinks = forms.IntegerField(
        label="Minimum sitelinks",
        help_text="While IMDb is off, add films with pages on this many Wikimedia sites.",
        initial=10,
        min_value=1,
        max_value=100,
    )
    min_recent_sitelinks = forms.IntegerField(
        label="Minimum for recent films",
        help_text="The same, for films released in the last two years or not yet released.",
        initial=3,
        min_value=1,
        max_value=100,
    )


class WikidataSource(Source):
    name = refresh.SOURCE_NAME
    title = "Wikidata"
    description = (
        "Countries, languages, series, release dates and links to Wikipedia and TMDB. "
        "Without IMDb, it also brings the films themselves, with their genres and credits."
    )
    terms = "In the public domain (CC0). Each request includes this site's contact details."
    terms_url = "https://www.wikidata.org/wiki/Wikidata:Licensing"
    options_form_class = WikidataOptionsForm
    is_default = True
    requires_contact = True

    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        return refresh.refresh_catalog(state, progress, **self.get_options(state))

    def remove_data(self) -> None:
        refresh.remove_data()
