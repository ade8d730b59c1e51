"""The small picture that stands for a scan in a group report."""

import io

from PIL import Image, ImageOps

from mriseg.report.content import Content
from mriseg.report.pictures import slice_picture

TILE_PIXELS = 128
SIZE = (3 * TILE_PIXELS, TILE_PIXELS)  # always, so that a page can leave room before it loads one


def thumbnail_bytes(content: Content) -> bytes:
    """A JPEG of one slice in each plane, under the tissues."""
    strip = Image.new("RGB", SIZE)
    for place, view in enumerate(content.stills):
        picture = slice_picture(view, content.keys, TILE_PIXELS)
        strip.paste(ImageOps.pad(picture, (TILE_PIXELS, TILE_PIXELS)), (place * TILE_PIXELS, 0))
    encoded = io.BytesIO()
    strip.save(encoded, "jpeg", quality=80)
    return encoded.getvalue()
