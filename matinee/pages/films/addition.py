"""The page on which a member adds a film that the catalogue lacks."""

from http import HTTPStatus
from typing import cast

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.models import Member
from catalog.films.search import MAX_QUERY_LENGTH
from catalog.sources.additions import candidates, film_addition
from catalog.sources.additions.film_addition import AdditionOutcome
from catalog.sources.additions.forms import FilmAdditionForm
from catalog.sources.additions.rate_limits import RateLimitError
from matinee.http.access import require_member
from matinee.pages.common.responses import add_message


@require_member
def add_missing_film(request: HttpRequest) -> HttpResponse:
    """Show the sources' candidates for `q` and the form, or add the posted film."""
    member = cast(Member, request.user)
    query = " ".join(request.GET.get("q", "").replace("\0", "").split())[:MAX_QUERY_LENGTH]
    form = FilmAdditionForm(request.POST or None, initial=candidates.parse_query(query)._asdict())
    status = HTTPStatus.OK
    if form.is_valid():
        try:
            return _submit_film(request, member, form)
        except ValidationError as error:
            form.add_error(None, error)
        except RateLimitError as error:
            form.add_error(None, str(error))
            status = HTTPStatus.TOO_MANY_REQUESTS
    context = {
        "form": form,
        "query": query,
        "search": candidates.search_candidates(member.rater, query),
        "requires_approval": film_addition.requires_approval(member),
    }
    return render(request, "catalogue/add_film.html", context, status=status)


def _submit_film(request: HttpRequest, member: Member, form: FilmAdditionForm) -> HttpResponse:
    stars, watched_on = form.cleaned_data["stars"], form.cleaned_data["watched_on"]
    outcome, film = film_addition.add_film(
        member, form.cleaned_data["candidate"], stars, watched_on
    )
    saved = " and ".join(filter(None, [stars and "rating", watched_on and "viewing"]))
    if film is None:
        kept = f" Your {saved} will join your library when it is added." if saved else ""
        add_message(request, f"The admin has your request.{kept}")
        return redirect("waiting")
    state = (
        "is in the catalogue now"
        if outcome == AdditionOutcome.ADDED
        else "was in the catalogue already"
    )
    add_message(request, f"{film} {state}{f', with your {saved} saved' if saved else ''}.")
    return redirect(film)
