from pathlib import Path

import pytest

from catalog.films.browsing.filters import FilmFilter
from catalog.films.queries.parser import parse_query
from catalog.models import Film, Person
from tests.support.datasets import create_film

GENRES = [
    *("Action", "Adventure", "Animation", "Biography", "Comedy", "Crime", "Documentary", "Drama"),
    *("Family", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Sport", "Thriller", "War"),
    "Western",
]
COUNTRIES = [
    *("France", "Germany", "West Germany", "Hong Kong", "India", "Italy", "Japan"),
    *("South Korea", "Sweden", "United Kingdom", "United States", "USA"),
]
WISHES = dict(
    line.split(" | ") for line in Path(__file__).with_name("wishes.txt").read_text().splitlines()
)
PLOTS = [
    "a French girl in 1930s Shanghai",
    "during the Korean War",
    "a war veteran with no money",
    "a horror writer",
    "a horror movie director",
    "a man who lives like a king",
    "a man with no family",
    "boy meets girl",
    "an alien meets a king",
    "two friends make a horror movie",
    "man makes documentary about his father",
    "In 1985, a teenager travels back in time",
    "Before 1914, two students share a flat",
    "A short, fat man robs a bank",
    "a tale of love, war and adventure",
    "a singer from the 80s",
    "a pianist escapes from France",
    "she must find the bomb in under two hours",
    "a waitress falls in love with Tom Hanks",
    "an unseen killer",
    "a series of murders",
    "an old man and the sea",
    "the horror of war",
    "slow, sad and beautiful",
    "a landing on June 6, 1944",
    "Alabama; 1969: a death brings two families together",
    "Fast bikes, big action, and a race to the sea",
    "french horror writer",
    "Berlin, 1945",
    "a cook lives in Kowloon, Hong Kong",
    "a boy argues with Ryan",
    "a vampire stalks a woman, causing untold horror in its wake",
    "千と千尋",
]


@pytest.fixture
def full_catalog(db):
    heat = create_film(
        "Heat", *GENRES, year=1995, runtime=170, score=8.3, votes=9, countries=COUNTRIES
    )
    films = [
        create_film("Alien", "Horror", year=1979, language="French"),
        create_film("Jaws", "Thriller", year=1975, runtime=124),
        create_film("The Good, the Bad and the Ugly", year=1966),
    ]
    for title in ("A King", "Boy", "Girl", "Snow Day", "Snow White", "Dead Snow"):
        create_film(title, year=2020)
    create_film("The Wire", kind=Film.Kind.SERIES)
    for name in ("Tom Hanks", "Meg Ryan", "Akira Kurosawa", "Brittany Snow"):
        person = Person.objects.create(name=name)
        for film in (heat, *films[:2]):
            film.credits.create(person=person, role="cast")


def summarize_query(text):
    query = parse_query(text)
    return {
        *(f"{name}={value}" for item in query.constraints for name, value in item.parameters),
        *(f"like={film.title}" for film in query.reference_films),
        *(f"{'+' if item.sign > 0 else '-'}{item.text}" for item in query.modifiers),
    }


def test_wishes_are_parsed_into_valid_filter_parameters(full_catalog):
    actual = {text: summarize_query(text) for text in WISHES}
    assert actual == {text: set(expected.split("; ")) for text, expected in WISHES.items()}
    for text in WISHES:
        parameters = parse_query(text).filter_parameters
        assert set(parameters) <= set(FilmFilter.base_filters), text
        assert FilmFilter(parameters).is_valid(), text


def test_plots_state_no_constraint_and_remain_whole(full_catalog):
    actual = {text: (summarize_query(text), parse_query(text).remaining_text) for text in PLOTS}
    assert actual == {text: (set(), text) for text in PLOTS}


def test_subject_of_a_request_states_no_constraint(full_catalog):
    expected = {
        "korean war movie": {"genre=War"},
        "cold war thriller": {"genre=Thriller"},
        "a modern-day musical": {"genre=Musical"},
        "italian mafia film": set(),
        "a comedy set in the 80s": {"genre=Comedy"},
        "a drama about a band from the 70s": {"genre=Drama"},
        "a comedy about a French chef": {"genre=Comedy"},
        "a film with snow": set(),
        "I would like a comedy": {"genre=Comedy"},
    }
    assert {text: summarize_query(text) for text in expected} == expected


def test_removing_a_constraint_keeps_the_rest_of_the_query(full_catalog):
    for text in [*WISHES, "korean thriller about revenge", "a funny comedy with robots"]:
        query = parse_query(text)
        for removed in query.constraints:
            reduced = parse_query(removed.text_without)
            expected = [item.parameters for item in query.constraints if item != removed]
            assert [item.parameters for item in reduced.constraints] == expected, removed
            added_words = set(reduced.remaining_text.split()) - set(query.remaining_text.split())
            assert added_words <= {"film"}, removed
            assert reduced.reference_films == query.reference_films, removed


def test_constraints_have_a_label_a_source_and_a_text_without_them(full_catalog):
    query = parse_query("Korean thriller about revenge, under two hours, no horror")
    assert query.remaining_text == "revenge"
    assert [(item.label, item.source_text, item.text_without) for item in query.constraints] == [
        ("Korean", "Korean", "thriller about revenge, under two hours, no horror"),
        ("Thriller", "thriller", "Korean film about revenge, under two hours, no horror"),
        ("Up to 119 min", "under two hours", "Korean thriller about revenge, no horror"),
        ("Not Horror", "no horror", "Korean thriller about revenge, under two hours"),
    ]


def test_filter_applies_the_strictest_of_repeated_bounds(full_catalog):
    query = parse_query("thriller, under three hours, 130 minutes max")
    assert [film.title for film in FilmFilter(query.filter_parameters).result.films] == ["Jaws"]


def test_constraints_without_catalog_data_are_reported_and_not_applied(db):
    create_film("Heat", "Thriller", year=1995)
    query = parse_query("korean thriller with Tom Hanks, under two hours, no horror")
    assert dict(query.filter_parameters) == {"genre": ["Thriller"]}
    labels = [item.label for item in query.unavailable_constraints]
    assert labels == ["Korean", "With Tom Hanks", "Up to 119 min", "Not Horror"]
    assert query.remaining_text == "korean with Tom Hanks"


def test_modifier_names_its_genre(full_catalog):
    (modifier,) = parse_query("like Heat but funnier").modifiers
    assert (modifier.text, modifier.sign, modifier.genre) == ("funny", 1, "Comedy")


def test_wish_weight_decreases_from_a_mood_to_a_remembered_film(full_catalog):
    texts = [
        "slow, sad and beautiful",
        "movies about a boxer who gets a shot",
        "time loop",
        "a boxer gets a shot at the title",
        "the one where a boxer gets a shot",
    ]
    weights = [parse_query(text).wish_weight for text in texts]
    assert weights == sorted(set(weights), reverse=True)
    assert (weights[0], weights[-1]) == (1, 0)
    assert parse_query("90s comedy about a wedding").wish_weight == weights[2]


def test_malformed_text_yields_valid_parameters(full_catalog):
    fragments = ["", "like", "no", "with", "by", "from", "(", "meets", "0 minutes", "٣ hours", "²"]
    fragments += ["over 99", "before 1900", "9999", "more", "or", "comedy", "like Heat,", "0+"]
    for first in fragments:
        for second in fragments:
            assert FilmFilter(parse_query(f"{first} {second}").filter_parameters).is_valid()
