import gzip
import io
import json

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Dataset, get_current_year
from catalog.films import records, search
from catalog.films.credits import PersonReference
from catalog.films.writing.source_writes import write_source_records
from catalog.importing import workflow
from catalog.importing.films import csv_export
from catalog.library import actions
from catalog.models import CatalogImport, Collection, Film, Genre, Person, Tag
from jobs.progress import ignore_progress
from matinee.services import film_merge
from recommender.models import Preferences
from recommender.training import snapshot_loader
from tests.support.histories import (
    build_workbook,
    import_history_file,
    run_import_step,
    summarize_library,
)

SAMPLE_FILE = (
    "Our shelf;;;;\n\nFILM ;Year;Director;Genre;Runtime\n"
    "Un cœur en hiver;1992;Claude Sautet;drama, Romance;1h 45m\n"
    "Heat;1995;Michael Mann;;\n"
    "Up;2009;;;\n"
    "Solaris;;;;\n"
    ";1999;Nobody;;\n"
    "un coeur en hiver;1992;;;\n"
).encode("cp1252")


@pytest.fixture
def import_catalog(films, tmp_path):
    """Return a function that runs the command on `content`, and returns its report rows."""

    def run_command(content, *options):
        (tmp_path / "films").write_bytes(content.encode() if isinstance(content, str) else content)
        stdout = io.StringIO()
        call_command("import_catalog", tmp_path / "films", "--json", *options, stdout=stdout)
        return [json.loads(line) for line in stdout.getvalue().splitlines()]

    return run_command


def dump_catalog():
    return (
        records.read_film_records(Film.objects.all()),
        Person.objects.count(),
        Genre.objects.count(),
    )


def undo_import():
    return run_import_step(workflow.undo_import, CatalogImport.objects.get())


def read_record(title):
    (record,) = records.read_film_records(Film.objects.filter(title=title)).values()
    return record


def test_dry_run_reports_each_line_and_stores_nothing(import_catalog):
    before = dump_catalog()
    rows = import_catalog(SAMPLE_FILE, "--dry-run")
    assert [(row["line"], row["outcome"], row.get("changes")) for row in rows] == [
        (4, "new", None),
        (5, "matched", ["directors"]),
        (6, "matched", None),
        (7, "ambiguous", None),
        (8, "invalid", None),
        (9, "skipped", None),
    ]
    assert (dump_catalog(), CatalogImport.objects.count()) == (before, 0)


def test_import_adds_and_updates_films_and_ignores_blank_cells(import_catalog, films):
    Film.objects.update(runtime=170)
    films["Heat (1995)"].genres.create(name="Drama")
    import_catalog(gzip.compress(SAMPLE_FILE))
    new_film, heat = read_record("Un cœur en hiver"), read_record("Heat")
    assert (new_film["runtime"], new_film["genres"]) == (105, ["Drama", "Romance"])
    assert (heat["runtime"], heat["genres"]) == (170, ["Drama"])
    assert heat["directors"] == ["Michael Mann"]
    assert search.search_films(Film.objects.all(), "coeur").films.get().year == 1992
    assert "sautet" in Person.objects.get(name="Claude Sautet").search_text
    changed = Film.objects.filter(updated_at__gt=films["Up (2009)"].updated_at)
    assert {film.title for film in changed} == {"Heat", "Un cœur en hiver"}


def test_repeated_import_changes_nothing(import_catalog):
    import_catalog(SAMPLE_FILE)
    before = dump_catalog(), list(Film.objects.order_by("id").values("updated_at"))
    assert not any(
        row.get("changes") or row["outcome"] == "new" for row in import_catalog(SAMPLE_FILE)
    )
    assert (dump_catalog(), list(Film.objects.order_by("id").values("updated_at"))) == before


def test_only_an_id_renames_a_film_and_another_id_creates_one(import_catalog):
    import_catalog("Title,Year,IMDb\nHEAT!,1996,\nAlien 1,1979,tt0078748\nUp,2009,tt7777777\n")
    assert read_record("Heat")["year"] == 1995
    assert read_record("Alien 1")["tmdb_id"] == 348
    assert Film.objects.filter(title="Up").count() == 2


def test_strongest_match_claims_the_film(import_catalog):
    rows = import_catalog("Title,Year,Runtime\nHeat,1996,90\nHeat,1995,170\n")
    assert [row["outcome"] for row in rows] == ["new", "matched"]


def test_new_film_listed_with_and_without_an_id_is_created_once(import_catalog):
    rows = import_catalog(
        "Title,Year,IMDb\nAftersun,2022,\nAftersun,2022,imdb.com/title/tt19770238/\n"
    )
    assert [row["outcome"] for row in rows] == ["skipped", "new"]


def test_workbook_columns_can_be_mapped(import_catalog):
    content = build_workbook(["Werk", "Name", "Von"], [1917, "A donor", "Sam Mendes"])
    with pytest.raises(CommandError, match="does not have"):
        import_catalog(content, "--column", "Opus=title")
    import_catalog(content, "--column", "Werk=title", "--column", "von=directors")
    assert read_record("1917")["directors"] == ["Sam Mendes"]
    with pytest.raises(CommandError, match="line 1: no column is named Title"):
        import_catalog("Werk,Von\n1917,Sam Mendes")


def test_undo_restores_the_catalog(import_catalog):
    before = dump_catalog()
    import_catalog(SAMPLE_FILE)
    assert undo_import().state == "undone"
    assert dump_catalog() == before


def list_names():
    return {row.name for model in (Genre, Tag, Person) for row in model.objects.all()}


def test_undo_deletes_only_the_names_that_the_import_created(import_catalog):
    Genre.objects.create(name="Noir")
    Tag.objects.create(name="heist")
    Person.objects.create(name="Michael Mann")
    import_catalog(
        "Title,Year,Genres,Tags,Director,Cast\n"
        "Heat,1995,Noir|Crime,heist|diner,Michael Mann,Al Pacino\n"
        "Thief,1981,Noir,heist,Michael Mann,James Caan\n"
    )
    undo_import()
    assert list_names() == {"Noir", "heist", "Michael Mann"}


def test_undo_keeps_created_names_that_were_renamed_or_are_in_use(import_catalog, films, member):
    import_catalog("Title,Genres,Director\nThief,Noir|Crime|Drama,\nHeat,,M. Mann\n")
    films["Heat (1995)"].credits.all().delete()
    Person.objects.update(name="Michael Mann")
    films["Heat (1995)"].genres.add(Genre.objects.get(name="Crime"))
    preferences = Preferences.objects.create(rater=member.rater)
    preferences.left_out_genres.add(Genre.objects.get(name="Noir"))
    undo_import()
    assert list_names() == {"Noir", "Crime", "Michael Mann"}


def test_undo_of_an_import_without_recorded_names_deletes_no_name(import_catalog):
    Genre.objects.create(name="Noir")
    import_catalog("Title,Genres\nThief,Noir\n")
    CatalogImport.objects.update(created_name_ids={})  # as the migration leaves a released import
    undo_import()
    assert not Film.objects.filter(title="Thief").exists()
    assert list_names() == {"Noir"}


def test_undo_keeps_later_edits_and_rated_films(import_catalog, member):
    import_catalog("Title,Year,Runtime,Language\nHeat,1995,170,English\nAftersun,2022,,\n")
    Film.objects.filter(title="Heat").update(runtime=171)
    actions.rate_film(member.rater, Film.objects.get(title="Aftersun"), 5)
    assert "were edited: 1" in undo_import().note
    assert (read_record("Heat")["runtime"], read_record("Heat")["language"]) == (171, "")
    assert summarize_library(member.rater) == {"ratings": ["Aftersun 5.0"]}


def test_imported_film_resolves_pending_entries(import_catalog, member):
    import_history_file(member.rater, "Title,Year,Rating\nAftersun,2022,5")
    import_catalog("Title,Year\nAftersun,2022")
    assert summarize_library(member.rater) == {"ratings": ["Aftersun 5.0"]}


def test_only_recent_imported_films_count_as_new_additions(import_catalog):
    import_catalog(f"Title,Year\nOld,1950\nUndated,\nFresh,{get_current_year()}\n")
    snapshot_films = snapshot_loader.load_snapshot().films
    backfilled_films = Film.objects.filter(
        pk__in=snapshot_films.ids[snapshot_films.added_at == 0].tolist()
    )
    assert {film.title for film in backfilled_films} == {"Old", "Undated"}


def test_export_escapes_formulas_and_round_trips(import_catalog):
    edge_case_record = {
        "title": "=1+1",
        "year": 2020,
        "other_titles": ["Either|Or", "'=2"],
        "series": "@home",
        "language": "-x",
        "countries": ["Korea, South"],
        "tags": ["slow; long"],
        "cast": ["Robert Downey, Jr.", "Zoë"],
        "summary": '+1 for "this",\nand that',
    }
    records.create_films([edge_case_record])
    before = sorted(records.read_film_records(Film.objects.all()).values(), key=str)
    exported = "".join(csv_export.iter_catalog_csv(Film.objects.all()))
    assert "\n'=1+1,2020" in exported
    assert not any(
        row.get("changes") or row["outcome"] != "matched" for row in import_catalog(exported)
    )
    Film.objects.all().delete()
    import_catalog(exported)
    assert sorted(records.read_film_records(Film.objects.all()).values(), key=str) == before


def test_compound_title_is_split(import_catalog):
    import_catalog(
        'Title,Year,IMDb\n"Matrix, The (Neo)",1999,tt0133093\n"Postman, The (Postino, Il)",1994,\n'
    )
    other_titles = dict(Film.objects.values_list("title", "other_titles"))
    assert (other_titles["The Matrix"], other_titles["The Postman"]) == (["Neo"], ["Il Postino"])


def test_undo_keeps_new_films_that_are_merge_targets_curated_or_edited(import_catalog, films):
    import_catalog(
        "Title,Year\nTarget,2020\nCurated,2020\nEdited,2020\nHidden,2020\nUntouched,2020\n"
    )
    new_films = {film.title: film for film in Film.objects.filter(year=2020)}
    film_merge.merge_duplicate_film(
        Film.objects.create(title="Target").pk, new_films["Target"].pk, ignore_progress
    )
    Collection.objects.create(title="Ours").entries.create(film=new_films["Curated"])
    Film.objects.filter(title="Edited").update(summary="By hand.")
    Film.objects.filter(title="Hidden").update(status="hidden")
    undo_import()
    assert new_films.keys() - {film.title for film in Film.objects.all()} == {"Untouched"}


def test_scores_in_imdb_and_tmdb_columns_are_not_read_as_ids(import_catalog):
    rows = import_catalog("Title,Year,IMDb,TMDB\nHeat,1995,8.5,7\nOne,2020,7,7\nTwo,2020,7,81%\n")
    assert [row["outcome"] for row in rows] == ["matched", "new", "new"]
    assert (read_record("One")["imdb_id"], read_record("One")["tmdb_id"]) == ("", None)


def test_original_title_is_added_and_tv_series_are_skipped(import_catalog):
    Film.objects.filter(title="Amélie").update(other_titles=["Amelie from Montmartre"])
    rows = import_catalog(
        "Const,Title,Original Title,Title Type,Year\ntt0211915,Amélie,Le destin,Movie,2001\n"
        "tt0113277,Heat,Heat,Movie,1995\ntt0903747,Breaking Bad,Breaking Bad,TV Series,2008\n"
    )
    assert [row["outcome"] for row in rows] == ["matched", "matched", "skipped"]
    assert read_record("Amélie")["other_titles"] == ["Amelie from Montmartre", "Le destin"]
    assert read_record("Heat")["other_titles"] == []


@pytest.mark.parametrize(
    "row", ["Heat,1995,tt0078748", "Heat,,tt0078748", "Solaris,2002,tt0069293"]
)
def test_conflicting_id_and_title_change_nothing(import_catalog, row):
    before = dump_catalog()
    assert import_catalog(f"Title,Year,IMDb id\n{row}")[0]["outcome"] == "ambiguous"
    assert dump_catalog() == before


def test_genres_and_people_are_split_on_any_separator(import_catalog):
    Genre.objects.create(name="Sci-Fi")
    import_catalog(
        "Title,Genre,Director\nAlien,Horror/Sci-Fi,Joel Coen & Ethan Coen\n"
        "Up,Science Fiction,Simon & Garfunkel\nHeat,Cops/Robbers|,A Band and Its Friends|\n"
    )
    film_records = map(read_record, ["Alien", "Up", "Heat"])
    assert [(record["genres"], record["directors"]) for record in film_records] == [
        (["Horror", "Sci-Fi"], ["Joel Coen", "Ethan Coen"]),
        (["Sci-Fi"], ["Simon & Garfunkel"]),
        (["Cops/Robbers"], ["A Band and Its Friends"]),
    ]
    exported = "".join(csv_export.iter_catalog_csv(Film.objects.all()))
    assert not any(row.get("changes") for row in import_catalog(exported))


def test_votes_score_and_writers_are_read_and_exported(import_catalog):
    rows = import_catalog(
        "Title,Votes,Score,Writers\n"
        'Heat,"750,000",8.3,Michael Mann\nUp,0,83%,\nAlien,many,,\nAmélie,,11,\n'
    )
    assert [row["outcome"] for row in rows] == ["matched", "matched", "invalid", "invalid"]
    exported = "".join(csv_export.iter_catalog_csv(Film.objects.all()))
    assert ",Michael Mann,750000,8.3" in exported
    assert ",,0,8.3" in exported


def test_imported_values_outrank_a_source_until_they_are_undone(import_catalog, films):
    def refresh_heat(value):
        record = {"id": films["Heat (1995)"].pk, "runtime": value, "votes": value}
        write_source_records("imdb", [record], may_create=False)
        return read_record("Heat")["runtime"], read_record("Heat")["votes"]

    refresh_heat(170)
    import_catalog("Title,Year,Runtime,Votes\nHeat,1995,171,170\nThief,1981,,\n")
    thief = {"title": "Thief", "year": 1981, "runtime": 123, "other_titles": ["Violent Streets"]}
    assert write_source_records("imdb", [thief], may_create=True).updated_count == 1
    assert refresh_heat(172) == (171, 172)
    undo_import()
    assert refresh_heat(173) == (173, 173)
    assert not Film.objects.filter(title="Thief").exists()


def list_cast_ids(title):
    return list(Film.objects.get(title=title).credits.values_list("person", flat=True))


def test_namesakes_stay_themselves_through_an_edit_and_its_undo(import_catalog, films):
    _, namesake = (Person.objects.create(name="Tom Noonan") for _ in range(2))
    films["Heat (1995)"].credits.create(person=namesake, role="cast")
    import_catalog("Title,Cast\nHeat,Al Pacino|Tom Noonan\n")
    assert list_cast_ids("Heat")[1] == namesake.pk
    CatalogImport.objects.all().delete()
    import_catalog("Title,Cast\nHeat,Al Pacino\n")
    undo_import()
    assert list_cast_ids("Heat")[1] == namesake.pk


def test_export_distinguishes_namesakes_on_another_site(import_catalog):
    people = [PersonReference("Steve McQueen", imdb_id) for imdb_id in ("nm0000537", "nm2588606")]
    records.create_films([{"title": person.imdb_id, "cast": [person]} for person in people])
    exported = "".join(csv_export.iter_catalog_csv(Film.objects.all()))
    Film.objects.all().delete()
    Person.objects.all().delete()
    import_catalog(exported)
    assert set(Person.objects.values_list("name", "imdb_id", "credits__film__title")) == {
        (person.name, person.imdb_id, person.imdb_id) for person in people
    }


@pytest.mark.parametrize(
    ("other_rows", "expected_ids"),
    [
        ("Alien,1979,tt0078748,9\nAmélie,2001,tt0211915,9\n", {"tt7777777"}),
        ("Alien,1979,tt0078748,9\nHeat,1995,tt0113277,\n", {"tt7777777"}),
        ("Alien,1979,tt0078748,9\nHeat,1995,tt0113277,9\n", {"tt0113277", "tt7777777"}),
        ("", {"tt0113277", "tt7777777"}),
    ],
    ids=["unlisted", "listed without votes", "listed with votes", "partial file"],
)
def test_only_a_complete_file_corrects_a_stale_id(import_catalog, other_rows, expected_ids):
    dataset = Dataset.objects.create(name="starter")
    for film in Film.objects.filter(title__in=["Heat", "Alien", "Amélie"]):
        film.sources.create(dataset=dataset, source_id=film.pk)
    before = dump_catalog()
    import_catalog(f"Title,Year,IMDb id,Votes\nHeat,1995,tt7777777,9\n{other_rows}")
    assert {film.imdb_id for film in Film.objects.filter(title="Heat")} == expected_ids
    undo_import()
    assert dump_catalog() == before
