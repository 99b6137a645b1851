"""Pictures for pages."""

import io

from PIL import Image


def to_jpeg(image: Image.Image, max_side: int, quality: int = 80) -> bytes:
    """A copy that fits in a square of `max_side`, with none of the file's metadata."""
    small = image.copy()
    small.thumbnail((max_side, max_side))
    small.info.clear()
    buffer = io.BytesIO()
    small.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
