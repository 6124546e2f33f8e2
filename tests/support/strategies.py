"""Hypothesis strategies for malformed input."""

from hypothesis import strategies as st

_EDGE_CASE_VALUES = [
    *("Heat", "Amélie", "Solaris", "Up (2009)", "Matrix, The (1999)", "東京物語", "ǅ", "ß", "İ"),
    *("", " ", "\0", "\n", '"', "'", "\\", "%", "_", "|", ",", ";", "(", ")", "=1+1", "<b>"),
    *("0", "-1", "4.5", "8/10", "★★½", "²", "٣", "nan", "inf", "1e999", "9" * 5000, "1995"),
    *("2024-02-30", "2024-05-01", "01/02/2003", "0001-01-01T00:00+23:59", "9999-12-31", "99:59"),
    *("2024-05-01T10:00+17:00", "tt0113277", "tt0", "949", "2147483648", "東" * 300, "ﷺ" * 100),
]
# Edge cases of the parsers, alone and concatenated, and arbitrary text.
edge_case_texts = st.one_of(
    st.sampled_from(_EDGE_CASE_VALUES),
    st.lists(st.sampled_from(_EDGE_CASE_VALUES), max_size=3).map(" ".join),
    st.text(max_size=20),
)
json_values = st.one_of(
    edge_case_texts,
    st.sampled_from([None, True, 0, 7, 4.5, 10**30, "\ud800", [], {}, [[]], {"a": 1}]),
)


@st.composite
def corrupted_files(draw, original_files):
    """Draw one of `original_files` with a range of bytes overwritten, inserted or deleted."""
    data = draw(st.sampled_from(original_files))
    start = draw(st.integers(0, len(data)))
    length = draw(st.sampled_from([1, 2, 4, 0, 50, 10**6]))
    patch = draw(st.binary(min_size=min(length, 4), max_size=4))
    return data[:start] + patch + data[start + length :]
