import pytest

from recommender.engine.search.story_text import MAX_LABEL_COUNT, extract_story_text, parse_summary

ENCYCLOPEDIA_SUMMARY = (
    "Low Tide is a 1984 American satirical comedy film directed by Ann B. Reyes and starring Tom "
    "Okafor, Lena Brandt and Joe Marsh. It follows lighthouse keeper Ivo Kask, who hides a walrus "
    "in New Jersey. The film was released in May and grossed $3 million worldwide."
)


def test_credits_and_release_details_are_removed():
    assert parse_summary(ENCYCLOPEDIA_SUMMARY) == (
        "satirical comedy",
        "lighthouse keeper Ivo Kask, who hides a walrus in New Jersey.",
    )


@pytest.mark.parametrize(
    "remainder",
    [
        " film about a keeper who hides a walrus, written and directed by Ann Reyes.",
        " film. It stars Tom Okafor as a keeper who hides a walrus.",
        " directed by Ann Reyes. The film tells the story of a keeper who hides a walrus.",
    ],
)
def test_story_is_kept_from_a_sentence_with_credits(remainder):
    film_type, story = parse_summary(f"Low Tide is a 1984 comedy{remainder}")
    assert film_type == "comedy"
    assert story.removeprefix("about ") == "a keeper who hides a walrus."


def test_plot_summary_is_kept_whole():
    plot = "An actor is released from prison, and directs a film about his mother."
    assert parse_summary(plot) == ("", plot)


def test_embedded_text_omits_characters_and_keeps_the_setting():
    text = extract_story_text("Low Tide (Marée basse)", ENCYCLOPEDIA_SUMMARY, ["Comedy"], ["sea"])
    assert "Kask" not in text
    assert text.endswith("hides a walrus in New Jersey. Low Tide. satirical comedy, sea")


def test_film_without_a_summary_has_its_title_and_labels():
    text = extract_story_text("Low Tide", "", ["Drama", "Comedy"], ["sea"])
    assert text == "Low Tide. comedy, drama, sea"


def test_embedded_text_has_a_bounded_number_of_tags():
    text = extract_story_text("Low Tide", "", tags=[f"tag{index}" for index in range(500)])
    assert text.count("tag") == MAX_LABEL_COUNT
