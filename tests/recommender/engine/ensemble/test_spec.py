import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender.engine.ensemble.spec import EnsembleComponent, EnsembleSpec, EnsembleSpecError
from recommender.engine.methods import METHODS


def test_weights_are_normalized_and_aliases_are_expanded():
    spec = EnsembleSpec.parse_text(" 2*KNN + item_knn(threshold=0.2, similarity='pearson')*2 ")
    assert spec.shares == {
        EnsembleComponent("user_knn"): 0.25,
        EnsembleComponent("item_knn"): 0.25,
        EnsembleComponent("item_knn", (("similarity", "pearson"), ("threshold", 0.2))): 0.5,
    }


def test_public_option_names_are_stable():
    options = {key: list(method.options) for key, method in METHODS.items() if method.options}
    assert options == {
        "member_ridge": ["alpha", "features"],
        "film_ridge": ["alpha"],
        "user_knn": ["similarity", "threshold", "neighbours"],
        "item_knn": ["similarity", "threshold", "neighbours"],
        "clusters": ["clusters"],
        "svd": ["factors", "penalty"],
        "nmf": ["factors"],
        "als": ["factors", "penalty"],
    }


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "Cannot read"),
        ("magic", "no method named magic. There are: blend, bayesian"),
        ("als - svd", "Cannot read “als - svd”"),
        ("0*als", "above zero"),
        ("1e999*als", "above zero"),
        ("als(3)", "Cannot read"),
        ("als(depth=3)", "no option depth. It has: factors, penalty"),
        ("knn(threshold=1)", "It has: none"),
        ("als(factors=2.5)", "a whole number from 1 to 256"),
        ("user_knn(threshold=-1)", "a number from 0 to 1"),
        ("user_knn(similarity=jaccard)", "cosine or pearson"),
        ("__import__('os').getcwd()", "Cannot read"),
        ("(" * 301, "300 characters"),
        ("+".join(f"svd(factors={count})" for count in range(1, 10)), "8 methods"),
    ],
)
def test_invalid_spec_raises_a_specific_error(text, expected_message):
    with pytest.raises(EnsembleSpecError, match=expected_message):
        EnsembleSpec.parse_text(text)


@given(st.lists(st.sampled_from([*"()+*=,-.\0'é", "als", "knn", "2", "factors", "**", " "])))
def test_arbitrary_text_parses_or_raises_a_spec_error(tokens):
    try:
        spec = EnsembleSpec.parse_text("".join(tokens))
    except EnsembleSpecError:
        return
    assert sum(spec.shares.values()) == pytest.approx(1)
