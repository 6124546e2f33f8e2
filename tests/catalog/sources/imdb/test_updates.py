import os
import subprocess
import sys

from django.utils import timezone

from benchmarks.imdb_files import generate_imdb_files
from catalog.films.records import read_film_records
from catalog.models import Film, Person, Rating
from catalog.sources.imdb import extracts, film_records
from catalog.sources.imdb.source import ImdbSource
from catalog.sources.imdb.title_index import search_titles
from jobs.progress import ignore_progress
from tests.support.histories import import_history_file

DEFAULT_TITLES = {"The Lighthouse Keeper", '"Unclosed Quote', "NA"}


def get_titles():
    return set(Film.objects.values_list("title", flat=True))


def get_credit_names(imdb_id):
    people = Film.objects.get(imdb_id=imdb_id).people
    return {role: [person.name for person in people[role]] for role in people}


def test_an_update_adds_films_with_their_details(run_update, monkeypatch):
    monkeypatch.setattr(film_records, "CHUNK_TITLE_COUNT", 2)

    assert run_update() == "3 films added, 0 updated, 0 removed."

    assert get_titles() == DEFAULT_TITLES
    [record] = read_film_records(Film.objects.filter(imdb_id="tt0000001")).values()
    expected_values = {
        "year": 2001,
        "runtime": 122,
        "votes": 90000,
        "score": 8.3,
        "genres": ["Children", "Comedy"],
        "other_titles": ["Le gardien du phare", "Keeper of the Light", "Beacon", "Light Tower"],
    }
    assert {field: record[field] for field in expected_values} == expected_values
    assert get_credit_names("tt0000001") == {
        "director": ['Ida "Doc" Lund', "Sam Reed"],
        "writer": ["Omar Aziz", 'Ida "Doc" Lund'],
        "cast": ["Zoé Marchand", "Sam Reed"],
    }
    namesakes = Person.objects.filter(name="Sam Reed")
    assert {person.imdb_id for person in namesakes} == {"nm0000001", "nm10000005"}


def test_a_copy_may_lack_the_optional_files(host, run_update):
    del host.texts["title.akas"], host.texts["title.crew"]

    run_update()

    assert Film.objects.get(imdb_id="tt0000001").other_titles == ["Le gardien du phare"]
    assert get_credit_names("tt0000001")["director"] == ['Ida "Doc" Lund']


def test_recent_films_need_fewer_votes_and_broadcasts_are_omitted(host, run_update):
    year = timezone.localdate().year
    titles = [
        ("Recent", year, 100, "movie", "Drama"),
        ("Recent and obscure", year, 99, "movie", "Drama"),
        ("No longer recent", year - 2, 999, "movie", "Drama"),
        ("Television film", 1990, 5000, "tvMovie", ""),
        ("Cartoon", 1990, 5000, "short", "Animation,Music,Short"),
        ("Video sequel", 1990, 5000, "video", "Musical,Short"),
        ("Stand-up", 1990, 5000, "tvSpecial", "Comedy"),
        ("Music video", 1990, 5000, "video", "Music,Short"),
        ("Wrestling", 1990, 5000, "tvSpecial", "Action,Sport"),
        ("Game", 1990, 5000, "videoGame", "Action"),
    ]
    for index, title in enumerate(titles):
        host.add_title(f"tt200000{index}", *title)

    run_update()

    expected_titles = {"Recent", "Television film", "Cartoon", "Video sequel", "Stand-up"}
    assert get_titles() == DEFAULT_TITLES | expected_titles


def test_the_catalogues_own_entries_are_completed_whatever_their_votes(run_update):
    series = Film.objects.create(title="Long War", year=2001, imdb_id="tt0000004")
    film_without_id = Film.objects.create(title="Obscure", year=1980)

    run_update()

    series.refresh_from_db()
    film_without_id.refresh_from_db()
    assert (series.kind, series.votes) == (Film.Kind.SERIES, 50000)
    assert (film_without_id.kind, film_without_id.imdb_id) == (Film.Kind.FILM, "tt0000003")
    assert Film.objects.count() == 5


def test_requested_films_are_added_without_another_download(host, run_update, member):
    host.add_title("tt2000001", "Twin", 1991, 40)
    host.add_title("tt2000002", "Twin", 1990, 30)
    host.add_title("tt2000003", "Twin", 1990, 5)
    host.add_title("tt2000004", "Unrated", 1960, None, "short")
    run_update()
    history = "Title,Year,imdbID,Rating\nTwin,1990,,4\nUnrated,,tt2000004,3\nWar,,tt0000004,5\n"
    import_history_file(member.rater, history)
    host.pop_requests()

    assert run_update().startswith("2 films added")

    new_films = Film.objects.exclude(title__in=DEFAULT_TITLES)
    assert {film.imdb_id for film in new_films} == {"tt2000002", "tt2000004"}
    assert host.pop_requests() == ["title.ratings.tsv.gz 304"]


def test_a_request_that_needs_approval_adds_no_film(host, run_update, member, settings):
    settings.FILM_APPROVAL = True
    host.add_title("tt2000001", "Twin", 1991, 40)
    import_history_file(member.rater, "Title,Year,imdbID,Rating\nTwin,1991,tt2000001,4\n")
    run_update()
    assert not Film.objects.filter(title="Twin").exists()


def test_an_unchanged_source_costs_one_conditional_request(host, run_update):
    run_update()
    host.pop_requests()

    assert run_update() == "Nothing has changed."
    assert host.pop_requests() == ["title.ratings.tsv.gz 304"]


def test_a_film_that_arrives_during_an_update_is_completed_by_the_next(run_update):
    def create_film_after_saving(label, steps):
        yield from steps
        if label == "Saving films":
            Film.objects.create(title="Obscure", imdb_id="tt0000003")

    run_update(create_film_after_saving)
    run_update()

    assert Film.objects.get(title="Obscure").votes == 999


def test_a_refresh_corrects_values_and_leaves_no_downloads(host, run_update):
    run_update()
    download_directory = ImdbSource().download_directory
    first_paths = set(download_directory.rglob("*"))
    host.replace_text("title.basics", "|122|", "|124|")

    assert run_update() == "0 films added, 1 updated, 0 removed."

    assert Film.objects.get(imdb_id="tt0000001").runtime == 124
    assert set(download_directory.rglob("*")) == first_paths
    assert not list(download_directory.rglob("*.gz*"))


def test_a_higher_threshold_removes_only_untouched_films(host, run_update, member):
    run_update(min_votes=500)
    Rating.objects.create(rater=member.rater, film=Film.objects.get(title="Obscure"), stars=4)
    host.pop_requests()

    assert run_update(min_votes=5000).endswith("2 removed.")

    assert get_titles() == {"The Lighthouse Keeper", "Obscure"}
    assert host.pop_requests() == ["title.ratings.tsv.gz 304"]
    assert run_update(min_votes=5000) == "Nothing has changed."


def test_the_index_finds_films_below_the_threshold(host, run_update):
    assert search_titles("obscure") == []
    host.add_title("tt2000001", "Obscure Objects", 2005, 5000)
    host.add_title("tt2000002", "Upcoming", timezone.localdate().year + 1, None)
    run_update()

    expected_titles_by_query = {
        "obscure": ["Obscure", "Obscure Objects"],
        "OBSC": ["Obscure Objects", "Obscure"],
        "le gardien": ["The Lighthouse Keeper"],
        "upcoming": ["Upcoming"],
        "tt0000003": ["Obscure"],
        **{query: [] for query in ("long war", "pilot", "after dark", "", "%", "'")},
    }
    for query, expected_titles in expected_titles_by_query.items():
        assert [record["title"] for record in search_titles(query)] == expected_titles
    assert [record["imdb_id"] for record in search_titles("obscure", 1981)] == ["tt0000003"]


def test_the_benchmarks_files_are_readable(tmp_path, caplog):
    generate_imdb_files(tmp_path, title_count=3000)

    for file in extracts.FILES:
        file.write_extract(tmp_path / f"{file.name}.tsv.gz", tmp_path, ignore_progress)
        assert file.count_rows(tmp_path) > 100
    assert not caplog.records


def test_an_idle_site_does_not_import_pyarrow():
    code = (
        "import sys, django; django.setup(); "
        "import matinee.urls, catalog.tasks, catalog.sources.imdb.title_index; "
        "sys.exit('pyarrow' in sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"DJANGO_SETTINGS_MODULE": "matinee.settings"},
        check=True,
    )
