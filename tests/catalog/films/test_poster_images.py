import io

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from PIL import ExifTags, Image

from catalog.films import poster_images
from tests.support.images import create_image_bytes
from tests.support.strategies import corrupted_files


def clean_upload(data):
    return poster_images.PosterField().clean(SimpleUploadedFile("at my house.jpg", data))


def test_poster_is_rotated_downscaled_and_stripped_of_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "private"
    metadata = dict.fromkeys(["comment", "xmp", "icc_profile"], b"private")
    poster = clean_upload(
        create_image_bytes("JPEG", (1500, 1000), exif=exif, **metadata) + b"<script>private"
    )
    assert "house" not in poster.name
    data = poster.read()
    assert b"private" not in data
    assert Image.open(io.BytesIO(data)).size == (500, 750)


@pytest.mark.parametrize(
    ("create_data", "expected_message"),
    [
        (lambda: create_image_bytes() + bytes(poster_images.MAX_POSTER_BYTES), "over 10 MB"),
        (lambda: create_image_bytes(size=(5001, 5000), compress_level=1), "over 25 million pixels"),
        (lambda: create_image_bytes("GIF"), "no JPEG, PNG or WebP"),
        (lambda: b"<svg onload='alert(1)'/>", "no JPEG, PNG or WebP"),
        (lambda: create_image_bytes()[:50], "damaged"),
    ],
)
def test_invalid_upload_is_rejected_with_reason(create_data, expected_message):
    with pytest.raises(ValidationError, match=expected_message):
        clean_upload(create_data())


@given(
    corrupted_files([create_image_bytes(image_format) for image_format in ("JPEG", "PNG", "WEBP")])
)
def test_corrupted_image_is_reencoded_or_rejected(data):
    try:
        poster = clean_upload(data)
    except ValidationError:
        return
    assert Image.open(poster).format == "JPEG"
