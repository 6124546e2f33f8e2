from datetime import timedelta

from django import forms

from catalog.films.attribution import IMDB_ACKNOWLEDGEMENT
from catalog.films.writing.source_removal import remove_source
from catalog.models import SourceState
from catalog.sources.base import Source
from catalog.sources.imdb.titles import SOURCE_NAME
from jobs.progress import ProgressTracker


class ImdbOptionsForm(forms.Form):
    min_votes = forms.IntegerField(
        label="Minimum votes",
        initial=1000,
        min_value=10,
        max_value=10_000_000,
        help_text="Films of this year and last year need a tenth as many. "
        "A film that a member asks for needs none.",
    )


class ImdbSource(Source):
    name = SOURCE_NAME
    title = "IMDb"
    description = (
        "Films up to today, with their genres, directors, writers, cast, votes and scores. "
        "Each update downloads about 2 GB."
    )
    terms = (
        f"For personal, non-commercial use only, and not to be republished. {IMDB_ACKNOWLEDGEMENT}"
    )
    terms_url = "https://developer.imdb.com/non-commercial-datasets/"
    refresh_interval = timedelta(days=3)
    options_form_class = ImdbOptionsForm
    is_default = True

    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        from catalog.sources.imdb.catalog_update import update_catalog  # it imports pyarrow

        return update_catalog(state, self.get_options(state)["min_votes"], progress)

    def remove_data(self) -> None:
        remove_source(self.name)
