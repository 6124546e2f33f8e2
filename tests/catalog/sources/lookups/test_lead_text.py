import pytest

from catalog.sources.wikipedia.lead_text import MAX_SUMMARY_LENGTH, build_summary

DEFINITION = "Tidewater is a 1972 American drama film directed by Ida Marsh."
CAST = "It stars " + ", ".join(f"Actor Number{number}" for number in range(36)) + "."
STORY = "The film follows a ferry pilot stranded by a storm. She must reach her son before dawn."
RECEPTION = "Tidewater premiered in Venice and grossed $4.5 million. It won two awards."


@pytest.mark.parametrize(
    "lead",
    [
        f"{DEFINITION} {STORY}\n{RECEPTION}",
        f"{DEFINITION} {CAST} {STORY}\n{RECEPTION}",
        f"{DEFINITION}\n\n{STORY} {RECEPTION}",
        f"{DEFINITION}\n{RECEPTION}\n{STORY}",
    ],
    ids=["first paragraph", "after a long cast", "second paragraph", "third paragraph"],
)
def test_summary_keeps_the_story_wherever_the_lead_has_it(lead):
    assert build_summary(lead) == f"{DEFINITION} {STORY}"


def test_plot_paragraph_needs_no_cue():
    plot = "A ferry pilot is stranded by a storm."
    assert build_summary(f"{DEFINITION}\n{plot}\n{RECEPTION}") == f"{DEFINITION} {plot}"


def test_long_story_ends_at_a_sentence_boundary():
    sentence = "She meets Dr. J. R. Vale of St. Ives again."
    summary = build_summary(f"{DEFINITION} {STORY} {f'{sentence} ' * 40}")
    assert summary.endswith(sentence)
    assert MAX_SUMMARY_LENGTH - len(sentence) <= len(summary) <= MAX_SUMMARY_LENGTH


def test_punctuation_in_the_title_does_not_end_the_definition():
    definition = "Ahoy! The Return is a 1972 film directed by Ida Marsh."
    assert build_summary(f"{definition} {CAST} {STORY}") == f"{definition} {STORY}"


@pytest.mark.parametrize(
    ("lead", "expected"),
    [
        ("Marée ( ) is a  film.\x00", "Marée is a film."),
        ("Marée (; French for tide) is a film.", "Marée (French for tide) is a film."),
        (" \n", ""),
        ("x" * 5000, "x" * (2 * MAX_SUMMARY_LENGTH - 1) + "…"),
    ],
    ids=["empty parentheses", "removed pronunciation", "blank", "no sentence boundary"],
)
def test_malformed_lead_is_cleaned(lead, expected):
    assert build_summary(lead) == expected
