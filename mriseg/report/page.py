"""HTML: the report, which is one page that needs no network, and the card that a notebook shows."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from mriseg import __version__
from mriseg.report import pictures, svg
from mriseg.report.content import Content, Slice
from mriseg.report.scripts import SCAN_SCRIPT, script_of
from mriseg.report.viewer import viewer_of

LARGEST_VIEWER_BYTES = 3_600_000  # keeps a report under 4 MB
MOST_VOXELS = 2_000_000  # of a brain that is shown whole, which any is at 1 mm
THINNED_VOXELS = 1_500_000  # of a finer one
_TEMPLATES = Path(__file__).parent / "templates"
_STILL_PIXELS, _CARD_PIXELS = 256, 400


def report_bytes(content: Content) -> bytes:
    """The page, with as many of the voxels as fit."""
    volumes, reasons = content.volumes, content.reasons()
    if (count := np.count_nonzero(volumes.labels)) > MOST_VOXELS:
        volumes = volumes.thinned(THINNED_VOXELS / count)
    while (viewer := viewer_of(content, volumes, reasons)).size > LARGEST_VIEWER_BYTES:
        volumes = volumes.thinned(0.85 * LARGEST_VIEWER_BYTES / viewer.size)
    page = render(
        "report.html",
        content=content,
        stills=_stills(content, _STILL_PIXELS),
        lattice=volumes.lattice,
        data=viewer.data,
        blocks=viewer.blocks,
        script=script_of(SCAN_SCRIPT),
        **_volume_format(content),
    )
    return page.encode(errors="replace")  # JSON can hold half of a character


def card_html(content: Content) -> str:
    """A fragment with inline styles only, so that it and the notebook round it leave each other alone."""
    return render("card.html", content=content, tiles=_stills(content, _CARD_PIXELS), **_volume_format(content))


def render(template: str, **values: Any) -> str:
    """Every value is escaped. A page extends base.html, which has the style and the footer."""
    return _environment().get_template(template).render(values)


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling takes longer than rendering, so the code is kept as Python keeps its own: if the folder allows."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=_CompiledTemplates(str(_TEMPLATES.with_name("__pycache__")), f"%s.{__version__}.jinja"),
    )
    environment.globals |= {"svg": svg, "pictures": pictures, "style": _style}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["hex"] = pictures.hex_colour
    environment.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
    return environment


def _style(name: str) -> Markup:
    """A style sheet, which need not be compiled as a template."""
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _stills(content: Content, height: int) -> list[tuple[Slice, str]]:
    return [(view, pictures.data_uri(pictures.slice_picture(view, content.keys, height))) for view in content.stills]


def _volume_format(content: Content) -> dict[str, Any]:
    """One number of decimals for the whole table, so that it lines up for a person or a mouse."""
    total = sum(tissue.volume_ml for tissue in content.tissues)
    decimals = max(1, 3 - math.floor(math.log10(total)))
    return {"total_ml": total, "ml": lambda volume: f"{volume:.{decimals}f}"}
