"""HTML: the report, which is one page that needs no network or script, and the card that a notebook shows."""

import math
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from mriseg.report import pictures, svg
from mriseg.report.content import Content, Slice, central_slices

LARGEST_PAGE_BYTES = 1_900_000  # keeps a report under 2 MB
_SLICE_PIXELS = (320, 200, 128, 64)  # along a side; the first is about as many as a screen gives a slice
_CARD_PIXELS = 400


def report_bytes(content: Content) -> bytes:
    """The page, with the sharpest pictures that fit in LARGEST_PAGE_BYTES."""
    for pixels in _SLICE_PIXELS:
        planes = [[_tile(view, content, pixels) for view in row] for row in content.planes]
        page = render("report.html", content=content, planes=planes, **_volume_format(content)).encode()
        if len(page) <= LARGEST_PAGE_BYTES:
            break
    return page


def card_html(content: Content) -> str:
    """A fragment with inline styles only, so that it and the notebook round it leave each other alone."""
    tiles = [
        (view, pictures.data_uri(pictures.slice_picture(view, content.keys, _CARD_PIXELS)))
        for view in central_slices(content.planes)
    ]
    return render("card.html", content=content, tiles=tiles, **_volume_format(content))


def render(template: str, **values: Any) -> str:
    """Every value is escaped. A page extends base.html, which has the style and the footer."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mriseg.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"svg": svg, "pictures": pictures}
    environment.filters["hex"] = pictures.hex_colour
    environment.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
    return environment


def _tile(view: Slice, content: Content, pixels: int) -> dict[str, Any]:
    scans = [pictures.shrunk(pictures.scan_layer(scan), pixels) for scan in view.scans.values()]
    overlays = {
        name: pictures.shrunk(layer, pixels) for name, layer in pictures.overlay_layers(view, content.keys).items()
    }
    tissues = overlays[pictures.TISSUES]
    return {
        "view": view,
        "scans": list(map(pictures.data_uri, scans)),
        "overlays": {name: pictures.data_uri(layer) for name, layer in overlays.items()},
        "pixels": tissues.size,
        "outline": svg.segments_path(pictures.outline(np.asarray(tissues) > 0)),
    }


def _volume_format(content: Content) -> dict[str, Any]:
    """One number of decimals for the whole table, so that it lines up for a person or a mouse."""
    total = sum(tissue.volume_ml for tissue in content.tissues)
    decimals = max(1, 3 - math.floor(math.log10(total)))
    return {"total_ml": total, "ml": lambda volume: f"{volume:.{decimals}f}"}
