"""The form with which a member adds a film. The page and the API both validate with it."""

from typing import Any

from django import forms
from django.core.validators import MaxValueValidator

from accounts.models import get_current_year
from catalog.importing.tables import cells
from catalog.library.validators import validate_viewing_date
from catalog.models.films import MAX_TITLE_LENGTH
from catalog.models.library import HALF_STARS
from catalog.sources.additions import candidates
from catalog.sources.additions.candidates import Candidate


class FilmAdditionForm(forms.Form):
    candidate = forms.CharField(required=False)
    title = forms.CharField(required=False, max_length=MAX_TITLE_LENGTH)
    year = forms.IntegerField(required=False, min_value=candidates.MIN_YEAR)
    imdb_id = forms.CharField(label="IMDb link (optional)", required=False, max_length=500)
    stars = forms.TypedChoiceField(
        label="Your rating",
        required=False,
        coerce=float,
        empty_value=None,
        choices=[("", "No rating"), *((str(float(n)), f"★ {n:g}") for n in reversed(HALF_STARS))],
    )
    watched_on = forms.DateField(
        required=False,
        input_formats=["%Y-%m-%d"],
        validators=[validate_viewing_date],
        widget=forms.DateInput({"type": "date"}),
    )

    def clean_candidate(self) -> Candidate | None:
        token = self.cleaned_data["candidate"]
        return candidates.parse_token(token) if token else None

    def clean_title(self) -> str:
        try:
            return cells.clean_title(self.cleaned_data["title"])
        except ValueError as error:
            raise forms.ValidationError(f"This is not a title: {error}.", "invalid") from None

    def clean_year(self) -> int | None:
        year: int | None = self.cleaned_data["year"]
        if year:
            MaxValueValidator(get_current_year() + candidates.MAX_YEARS_AHEAD)(year)
        return year

    def clean_imdb_id(self) -> str:
        text = self.cleaned_data["imdb_id"]
        imdb_id = candidates.find_imdb_id(text)
        if text and not imdb_id:
            raise forms.ValidationError("An IMDb link has an id such as tt0133093.", "invalid")
        return imdb_id

    def clean(self) -> dict[str, Any]:
        """Set `candidate` to the typed film, unless the member has chosen one."""
        values = self.cleaned_data
        if not self.errors and not values["candidate"]:
            typed = candidates.parse_query(values["title"])
            title = values["title"] if values["year"] and not typed.imdb_id else typed.title
            imdb_id = values["imdb_id"] or typed.imdb_id
            year = values["year"] or typed.year
            values["candidate"] = Candidate(title, year, imdb_id)
            for name, value in (("title", title), ("year", year)):
                if not (value or imdb_id):
                    message = f"Give the {name} of the film."
                    self.add_error(name, forms.ValidationError(message, "required"))
        return values
