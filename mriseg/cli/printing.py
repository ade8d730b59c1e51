"""How the commands show numbers and sentences."""

import logging
import math
import shutil
import sys
import textwrap
from collections.abc import Mapping
from typing import Any

_WIDEST_LINE = 100
_NARROWEST_TEXT = 20
_MOST_ASKED_FOR = ("Hippocampus", "Amygdala", "Thalamus", "Caudate", "Putamen", "Pallidum")


def format_volume(millilitres: float | None) -> str:
    """To a tenth, or to three figures where that is finer, as it is for a mouse. Never with an exponent."""
    if millilitres is None:
        return "n/a"
    decimals = max(1, 2 - math.floor(math.log10(millilitres))) if millilitres > 0 else 1
    return f"{millilitres:.{decimals}f}"


def tell_of_lesions(summary: Mapping[str, Any]) -> None:
    if lesions := summary["lesions"]:
        count, load = summary["measures"]["lesion_count"], format_volume(summary["measures"]["lesion_ml"])
        source = f"seen on {' and '.join(lesions['seen_in'])}" if lesions["seen_in"] else "as given"
        logging.getLogger("mriseg").info(f"White-matter lesions, {source}: {count}, of {load} mL in all")


def tell_of_structures(volumes_ml: Mapping[str, float | None], stem: str) -> None:
    """With the progress, since scripts read the lines of standard output."""
    log, pairs = logging.getLogger("mriseg"), []
    for name in _MOST_ASKED_FOR:
        if volumes_ml.keys() >= set(sides := (f"Left-{name}", f"Right-{name}")):
            pairs.append(f"{name.lower()} {' / '.join(format_volume(volumes_ml[side]) for side in sides)}")
    if pairs:
        log.info(f"Left / right, in mL: {', '.join(pairs)}")
    if volumes_ml:
        log.info(f"{stem}_report.html has the volumes of all {len(volumes_ml)} structures")


def print_entry(heading: str, text: str) -> None:
    """Wrapped for a terminal; on one line for a file or a pipe, so that grep finds all of it."""
    if not sys.stdout.isatty():
        print(heading + text)
        return
    width = max(min(shutil.get_terminal_size().columns, _WIDEST_LINE), len(heading) + _NARROWEST_TEXT)
    print(textwrap.fill(text, width, initial_indent=heading, subsequent_indent=" " * len(heading)))
