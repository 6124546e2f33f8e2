"""Sample films, files in the formats of real exports, and helpers that import them."""

import io
import json
import zipfile

import xlsxwriter
from celery import current_app

import catalog.tasks  # noqa: F401  (registers the tasks that `run_catalog_jobs` runs)
from catalog.importing import workflow
from catalog.importing.uploads import ImportFile
from catalog.models import Film, HistoryImport
from catalog.models.library import SHELF_MODELS
from jobs.models import Job

SAMPLE_FILMS = [
    ("Alien", 1979, "tt0078748", 348),
    ("Amélie", 2001, "tt0211915", 194),
    ("Heat", 1995, "tt0113277", 949),
    ("Mad Max: Fury Road", 2015, "tt1392190", 76341),
    ("Solaris", 1972, "tt0069293", 593),
    ("Solaris", 2002, "tt0307479", 2103),
    ("Up", 2009, "tt1049413", 14160),
]
LETTERBOXD_RATINGS_HEADER = "Date,Name,Year,Letterboxd URI,Rating\n"
LETTERBOXD_DIARY_HEADER = "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date\n"
LETTERBOXD_FILMS_HEADER = "Date,Name,Year,Letterboxd URI\n"
LETTERBOXD_LIST = (
    "Letterboxd list export v7\nDate,Name,Tags,URL,Description\n"
    '2024-02-01,Sundays,,u,"Slow,\nand long"\n\nPosition,Name,Year,URL,Description\n'
    "1,Up,2009,u,\n2,Alien,1979,u,\n3,Aftersun,2022,u,\n"
)


def create_sample_films():
    """Create `SAMPLE_FILMS`, and return them keyed like "Heat (1995)"."""
    films = [
        Film.objects.create(title=title, year=year, imdb_id=imdb_id, tmdb_id=tmdb_id)
        for title, year, imdb_id, tmdb_id in SAMPLE_FILMS
    ]
    return {str(film): film for film in films}


def build_zip(contents_by_name):
    """Return a zip of `contents_by_name`. Content other than text or bytes is written as JSON."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents_by_name.items():
            data = content if isinstance(content, str | bytes) else json.dumps(content)
            archive.writestr(name, data)
    return buffer.getvalue()


def build_workbook(*rows, sheet_name=None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy"}) as workbook:
        sheet = workbook.add_worksheet(sheet_name)
        for row_index, row in enumerate(rows):
            sheet.write_row(row_index, 0, row)
    return buffer.getvalue()


def build_letterboxd_zip():
    return build_zip(
        {
            "profile.csv": "Date Joined,Username,Name\n2020-01-01,someone,Some One\n",
            "watched.csv": LETTERBOXD_FILMS_HEADER
            + "2024-05-02,Alien,1979,u\n2024-05-02,Heat,1995,u\n",
            "ratings.csv": LETTERBOXD_RATINGS_HEADER
            + "2024-05-09,Alien,1979,u,4.5\n2024-06-01,Aftersun,2022,u,5\n",
            "diary.csv": LETTERBOXD_DIARY_HEADER
            + "2024-05-02,Alien,1979,u,3,,,2024-05-01\n2024-07-10,Alien,1979,u,2,Yes,,2024-07-09\n",
            "reviews.csv": "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Review,Tags,Watched Date\n"
            '2024-05-02,Alien,1979,u,3,,"<i>Cold</i> &amp; ""wet""",,2024-05-01\n',
            "watchlist.csv": LETTERBOXD_FILMS_HEADER + "2024-06-01,Up,2009,u\n",
            "lists/sundays.csv": LETTERBOXD_LIST,
            "deleted/diary.csv": LETTERBOXD_DIARY_HEADER
            + "2024-03-02,Amélie,2001,u,1,,,2024-03-01\n",
            "__MACOSX/._ratings.csv": b"\0\5",
        }
    )


def build_import_file(content, name="export.csv"):
    return ImportFile(name, content.encode() if isinstance(content, str) else content)


def run_catalog_jobs():
    """Run the queued catalogue jobs in this process, and assert that none failed."""
    while job := Job.objects.filter(state="queued", task__startswith="catalog.").last():
        current_app.tasks[job.task](job.pk)
    assert not Job.objects.filter(state="failed").values_list("note")


def run_import_step(request_step, run, *arguments):
    """Call `request_step`, a function of `workflow`, run its job, and return `run` refreshed."""
    request_step(run, *arguments)
    run_catalog_jobs()
    run.refresh_from_db()
    return run


def preview_history(rater, content, name="export.csv"):
    run = workflow.start_import(HistoryImport, build_import_file(content, name), rater=rater)
    return run_import_step(workflow.retry_import, run)


def import_history_file(rater, content, name="export.csv"):
    run = run_import_step(workflow.confirm_import, preview_history(rater, content, name))
    assert run.state == "done", run.note
    return run


def summarize_library(rater):
    """Return the non-empty shelves of `rater` as strings like "Heat 4.0", and their lists."""
    value_fields = {"ratings": "stars", "seen": "watched_on", "reviews": "text"}
    summary = {}
    for shelf, model in SHELF_MODELS.items():
        for row in model.objects.filter(rater=rater):
            value = getattr(row, value_fields[shelf]) if shelf in value_fields else ""
            summary.setdefault(shelf, []).append(f"{row.film.title} {value}".strip())
    summary = {shelf: sorted(descriptions) for shelf, descriptions in summary.items()}
    for film_list in rater.lists.all():
        summary[film_list.name] = [entry.film.title for entry in film_list.entries.all()]
    return summary
