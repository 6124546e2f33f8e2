"""The page of a director, a writer or an actor."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import get_text_list

from catalog.films.people import get_person_films_or_404, get_person_profile
from catalog.models import Credit, Person
from matinee.http.access import allow_anyone
from matinee.http.lookups import get_optional_rater
from matinee.pages.common.film_listing import build_film_list_context

OCCUPATIONS_BY_ROLE = {
    Credit.Role.DIRECTOR: "director",
    Credit.Role.WRITER: "writer",
    Credit.Role.CAST: "actor",
}


@allow_anyone
def show_person(request: HttpRequest, person_id: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=person_id)
    films = get_person_films_or_404(person)
    profile = get_person_profile(person, films, get_optional_rater(request))
    context = build_film_list_context(request, films) | profile._asdict()
    occupations = [name for role, name in OCCUPATIONS_BY_ROLE.items() if role in profile.roles]
    context["occupations"] = get_text_list(occupations, "and")
    return render(request, "catalogue/person.html", context)
