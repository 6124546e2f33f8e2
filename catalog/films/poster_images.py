"""Validate posters and re-encode them as JPEG, so that uploaded bytes are never served."""

import io
import secrets
import struct
from typing import Any

from django import forms
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile
from PIL import ExifTags, Image, ImageOps

MAX_POSTER_BYTES = 10_000_000
MAX_POSTER_PIXELS = 25_000_000
MAX_STORED_DIMENSIONS = (500, 750)  # width and height in pixels
MAX_BACKDROP_DIMENSIONS = (780, 780)
JPEG_QUALITY = 85

_DECODER_ERRORS = (OSError, ValueError, SyntaxError, struct.error)  # all raised by Pillow
_TOO_MANY_BYTES = f"The image is over {MAX_POSTER_BYTES // 10**6} MB, the limit."
_TOO_MANY_PIXELS = f"The image has over {MAX_POSTER_PIXELS // 10**6} million pixels, the limit."


class InvalidImageError(Exception):
    """The data is not an acceptable image. The message is shown to the user."""


def reencode_poster(data: bytes, max_dimensions: tuple[int, int] = MAX_STORED_DIMENSIONS) -> bytes:
    """Return the image in `data` as a JPEG: EXIF rotation applied, downscaled, metadata removed."""
    try:
        with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP"]) as source:
            if source.width * source.height > MAX_POSTER_PIXELS:
                raise InvalidImageError(_TOO_MANY_PIXELS)
            image = source.convert("RGB")
            orientation = source.getexif().get(ExifTags.Base.Orientation)
    except Image.DecompressionBombError:
        raise InvalidImageError(_TOO_MANY_PIXELS) from None
    except _DECODER_ERRORS:
        raise InvalidImageError("This is no JPEG, PNG or WebP image, or it is damaged.") from None

    image.info.clear()  # otherwise Pillow copies the comment, and fails on malformed EXIF data
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    image.thumbnail(max_dimensions)
    output = io.BytesIO()
    image.save(output, "JPEG", quality=JPEG_QUALITY)
    return output.getvalue()


class PosterField(forms.FileField):
    """A file field that cleans an upload to a re-encoded JPEG with a random name."""

    def clean(self, data: Any, initial: Any = None) -> Any:
        upload = super().clean(data, initial)
        if not isinstance(upload, UploadedFile):
            return upload  # the poster is unchanged or cleared
        content = upload.read(MAX_POSTER_BYTES + 1)
        if len(content) > MAX_POSTER_BYTES:
            raise forms.ValidationError(_TOO_MANY_BYTES)
        try:
            return ContentFile(reencode_poster(content), f"{secrets.token_hex(12)}.jpg")
        except InvalidImageError as error:
            raise forms.ValidationError(str(error)) from error
