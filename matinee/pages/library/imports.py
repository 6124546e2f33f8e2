"""The pages of a member's history imports and pending entries."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from catalog.films import cards
from catalog.importing import reports, workflow
from catalog.importing.forms import UploadForm
from catalog.importing.history import corrections, import_review, match_answers, pending_entries
from catalog.importing.history.corrections import Correction, CorrectionAction
from catalog.importing.tables.column_mapping import get_ignored_headings, is_column_question
from catalog.models import HistoryImport
from catalog.models.imports import ImportState
from matinee.http.access import require_member
from matinee.http.lookups import get_current_rater
from matinee.pages.common.film_picker import build_film_picker
from matinee.pages.common.responses import add_message
from matinee.pages.films.browse import SearchForm
from matinee.pages.library.shelves import build_library_context

IMPORTS_PER_PAGE = 20
_MAX_ID_DIGITS = 18  # fits a bigint


@require_member
def upload_history(request: HttpRequest) -> HttpResponse:
    """Show the upload form and the member's imports, or start an import of the posted file."""
    rater = get_current_rater(request)
    form = UploadForm(request.POST or None, request.FILES or None)
    if run := form.start_import(HistoryImport, rater=rater):
        return redirect(run)
    page = Paginator(rater.imports.all(), IMPORTS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "imports/upload.html", {"form": form, "page": page})


@require_member
def review_import(request: HttpRequest, import_id: int) -> HttpResponse:
    """Show an import in its current state, or apply the posted corrections and step.

    The page is one form, which its navigation submits too, so that no answer is lost.
    """
    run = _get_own_import_or_404(request, import_id)
    if request.method != "POST":
        return render(request, "imports/detail.html", _build_import_context(request, run))

    step = request.POST.get("step", "")
    try:
        posted_corrections = {} if step in {"undo", "discard"} else _parse_corrections(request.POST)
        corrections.apply_corrections(run, posted_corrections)
    except ValidationError as error:
        messages.error(request, error.message)
        return redirect(run)
    if step:
        workflow.request_step(run, step, request.POST.dict())
        return redirect("imports" if step == "discard" else run)

    if posted_corrections:
        add_message(request, "Your answers are saved.")
    parameters = _build_page_parameters(request, run)
    if entry_id := _parse_id(request.POST.get("correct", "")):
        return redirect(reverse("import_entry", args=[run.pk, entry_id], query=parameters))
    fragment = "doubts" if posted_corrections and "implicit" in request.POST else "rows"
    return redirect(reverse("import", args=[run.pk], query=parameters, fragment=fragment))


@require_member
def show_entry_correction(request: HttpRequest, import_id: int, entry_id: int) -> HttpResponse:
    """Show a film picker for one entry. It posts to `review_import`."""
    run = _get_own_import_or_404(request, import_id)
    entry = get_object_or_404(run.entries, pk=entry_id)
    if not entry.is_correctable:
        raise Http404
    original_match = entry.original_match or {}
    suggested_ids = [*entry.candidates, *original_match.get("candidates", [])]
    picker = build_film_picker(request, entry.title or entry.imdb_id, suggested_ids)
    answers = match_answers.get_active_answers(run.rater, run.pk).filter(key=entry.key)
    answer = match_answers.AnswerIndex(answers).find_answer(entry)
    other_entries = run.entries.filter(key=entry.key).exclude(watched_on=entry.watched_on)
    context = {
        "run": run,
        "entry": entry,
        "film": entry.film_id and cards.get_cards_by_id([entry.film_id], None).get(entry.film_id),
        "picker": picker,
        "field_name": f"entry-{entry.pk}",
        "can_reset": answer and answer.run_id == run.pk,
        "has_other_dates": entry.watched_on and other_entries.exists(),
        "return_url": reverse(
            "import", args=[run.pk], query=picker.other_parameters, fragment="rows"
        ),
    }
    return render(request, "imports/correction.html", context)


@require_member
def show_import_progress(request: HttpRequest, import_id: int) -> HttpResponse:
    """Answer htmx's polling, and make it reload the page once the job has ended."""
    run = _get_own_import_or_404(request, import_id)
    if run.is_working:
        return render(request, "imports/detail.html#progress", {"run": run})
    return HttpResponseClientRefresh()


@require_member
def list_pending_films(request: HttpRequest) -> HttpResponse:
    """List the films that the member has pending entries for, or delete one film's entries."""
    rater = get_current_rater(request)
    if request.method == "POST":
        entry_id = _parse_id(request.POST.get("forget", ""))
        if entry_id and (title := pending_entries.delete_pending_film(rater, entry_id)):
            add_message(request, f"{title} is forgotten.")
        return redirect(request.get_full_path())

    paginator = Paginator(pending_entries.get_pending_films(rater), reports.ROWS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    context = build_library_context(request, "pending", rater) | {
        "title": "Not in the catalogue",
        "page": page,
        "entries_by_film": pending_entries.get_pending_entries_by_film(rater, list(page)),
    }
    return render(request, "imports/pending_entries.html", context)


def _get_own_import_or_404(request: HttpRequest, import_id: int) -> HistoryImport:
    return get_object_or_404(get_current_rater(request).imports, pk=import_id)


def _build_import_context(request: HttpRequest, run: HistoryImport) -> dict[str, Any]:
    for question in run.questions:
        if request.GET.get(question["name"]) in dict(question["choices"]):
            question["answer"] = request.GET[question["name"]]  # selected, but not yet previewed
    questions = [question for question in run.questions if len(question["choices"]) > 1]
    context: dict[str, Any] = {
        "run": run,
        "questions": [question for question in questions if not is_column_question(question)],
        "columns": [question for question in questions if is_column_question(question)],
        "ignored_headings": get_ignored_headings(run.questions),
    }
    if run.state in {ImportState.READY, ImportState.DONE}:
        search_form = SearchForm(request.GET)
        query = search_form.cleaned_data["q"] if search_form.is_valid() else ""
        context |= {
            "query": query,
            "report": import_review.build_history_report(run, request.GET, query),
            "ambiguous_matches": import_review.get_ambiguous_matches(run),
            "max_ambiguous_matches": import_review.MAX_AMBIGUOUS_MATCHES,
        }
    return context


def _build_page_parameters(request: HttpRequest, run: HistoryImport) -> dict[str, Any]:
    """Return the query of the page to show next: its rows, and the answers not yet previewed."""
    parameters = request.GET.dict()
    for question in run.questions:
        name = question["name"]
        if name in request.POST:
            parameters.pop(name, None)
            if request.POST[name] != question["answer"]:
                parameters[name] = request.POST[name]
    if request.POST.get("q", "") != request.POST.get("shown_query", ""):
        parameters |= {"q": request.POST.get("q", ""), "page": "1"}
    return parameters


def _parse_corrections(form_data: QueryDict) -> dict[int, Correction]:
    """Parse each "entry-ID" field of `form_data`: a film id, an action, or "" for no film."""
    corrections_by_id = {}
    for field_name in form_data:
        if entry_id := _parse_id(field_name.removeprefix("entry-")):
            value = form_data.get(field_name, "")
            action = CorrectionAction(value if value in CorrectionAction else "match")
            is_single_date = "is_single_date" in form_data
            corrections_by_id[entry_id] = Correction(_parse_id(value), action, is_single_date)
    return corrections_by_id


def _parse_id(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= _MAX_ID_DIGITS else None
