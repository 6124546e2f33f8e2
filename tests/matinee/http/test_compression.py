import gzip

from matinee.http.compression import MIN_FAST_COMPRESSION_BYTES


def test_large_response_is_compressed_with_random_padding(client, db):
    uncompressed = client.get("/api/v1/schema/")
    responses = [client.get("/api/v1/schema/", HTTP_ACCEPT_ENCODING="gzip") for _ in range(4)]
    compressed = responses[0]

    assert gzip.decompress(compressed.content) == uncompressed.content
    assert int(compressed["Content-Length"]) == len(compressed.content)
    assert len(compressed.content) < len(uncompressed.content) / 4
    assert compressed["ETag"] == f"W/{uncompressed['ETag']}"
    assert "Accept-Encoding" in compressed["Vary"]
    assert len({len(response.content) for response in responses}) > 1  # mitigates BREACH


def test_large_response_is_not_compressed_for_a_client_without_gzip(client, db):
    response = client.get("/api/v1/schema/", HTTP_ACCEPT_ENCODING="identity")
    assert len(response.content) > MIN_FAST_COMPRESSION_BYTES
    assert "Content-Encoding" not in response
    assert "Accept-Encoding" in response["Vary"]
