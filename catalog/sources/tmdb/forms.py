"""The options that an admin can set for TMDB."""

from django import forms

from catalog.films.external_details import get_region_names

MAX_BACKDROP_COUNT = 30_000


def _list_region_choices() -> list[tuple[str, str]]:
    return [("", "None"), *get_region_names().items()]


class TmdbOptionsForm(forms.Form):
    region = forms.ChoiceField(
        label="Country for “Where to watch”",
        choices=_list_region_choices,
        initial="",
        required=False,
    )
    backdrop_count = forms.IntegerField(
        label="Films with a backdrop",
        help_text="Only this many of the best-known films get one, which bounds the disk space.",
        initial=2000,
        min_value=0,
        max_value=MAX_BACKDROP_COUNT,
    )
