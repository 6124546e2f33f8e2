from django import forms

from catalog.models import SourceState
from catalog.sources.base import Source
from jobs.progress import ProgressTracker


class MovieLensOptionsForm(forms.Form):
    max_ratings = forms.IntegerField(
        label="Maximum ratings",
        initial=750_000,
        min_value=10_000,
        max_value=10_000_000,
        help_text="Up to a million, training fits in 2 GB and five minutes on two cores.",
    )


class MovieLensSource(Source):
    name = "movielens"
    title = "MovieLens 32M"
    description = (
        "Ratings up to October 2023 by a sample of its most recently active people, from which "
        "the site learns who likes newer films. It downloads about 240 MB, once."
    )
    terms = (
        "For research purposes: commercial or revenue-bearing use needs permission from GroupLens. "
        "By GroupLens at the University of Minnesota, neither of which endorses this site. "
        "Cite Harper and Konstan, “The MovieLens Datasets: History and Context” (2015)."
    )
    terms_url = "https://files.grouplens.org/datasets/movielens/ml-32m-README.html"
    refresh_interval = None  # ml-32m is a fixed release
    options_form_class = MovieLensOptionsForm

    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        from catalog.sources.movielens.sample_update import update_sample

        return update_sample(state, self.get_options(state)["max_ratings"], progress)

    def remove_data(self) -> None:
        from catalog.sources.movielens.sample_update import remove_sample

        remove_sample(self.name)
