import io

from PIL import Image


def create_image_bytes(image_format="PNG", size=(20, 30), **save_options):
    buffer = io.BytesIO()
    Image.new("RGB", size, "teal").save(buffer, image_format, **save_options)
    return buffer.getvalue()
