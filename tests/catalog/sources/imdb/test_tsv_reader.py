import gzip

import pytest

from catalog.sources.http_client import ServiceError
from catalog.sources.imdb import tsv_reader
from jobs.progress import ignore_progress

PARSERS = {
    "tconst": tsv_reader.parse_ids,
    "title": tsv_reader.parse_text,
    "score": tsv_reader.parse_decimals,
}
HEADER = "tconst\ttitle\tscore\n"


@pytest.fixture
def read_rows(tmp_path):
    def read_text(text, encoding="utf-8"):
        path = tmp_path / "sample.tsv.gz"
        path.write_bytes(gzip.compress(text.encode(encoding)))
        blocks = tsv_reader.read_blocks(path, PARSERS, ignore_progress)
        return [tuple(row.values()) for block in blocks for row in block.to_pylist()]

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        f'{HEADER}tt0000001\t"Été\t7.5\ntt12345678\tnull\t\\N\n',
        f'{HEADER}tt0000001\t"É\0té\t7.5\n\ntt12345678\tnull\t',
        '\ufefftconst\ttitle\tscore\r\ntt0000001\t"Été\t7.5\r\ntt12345678\tnull\t\\N\r\n\r\n',
        'Score \tnew\ttitle\ttconst\n7.5\tx\t"Été\ttt0000001\n\\N\ty\tnull\ttt12345678\n',
    ],
)
@pytest.mark.parametrize("block_bytes", [1, 1000])
def test_rows_are_read_by_column_name_without_quoting(read_rows, monkeypatch, text, block_bytes):
    monkeypatch.setattr(tsv_reader, "BLOCK_BYTES", block_bytes)

    assert read_rows(text) == [(1, '"Été', 7.5), (12345678, "null", None)]


def test_a_few_malformed_rows_and_values_are_skipped(read_rows, caplog):
    text = f"{HEADER}tt0000001\tShort row\nxx2\tBad id\t5\ntt0000003\tBad score\tDrama\n"

    assert read_rows(text) == [(3, "Bad score", None)]
    assert "3 malformed values in 3 rows" in caplog.text


@pytest.mark.parametrize("line", ["tt0000001\tTitle\t7,5\n", "tt0000001,Title,7.5\n"])
def test_many_malformed_rows_are_an_error(read_rows, line):
    with pytest.raises(ServiceError, match="11 malformed values in 11 rows"):
        read_rows(HEADER + line * 11)


def test_another_encoding_is_an_error(read_rows):
    with pytest.raises(ServiceError, match=r"sample\.tsv\.gz is not tab-separated UTF-8"):
        read_rows(f"{HEADER}tt0000001\tÉté\t7.5\n", "latin-1")
