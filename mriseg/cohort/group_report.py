"""OUT/report.html, from the rows of the table. It opens no result, so it is quick for any number of them."""

import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from mriseg.api.outputs import REPORT_ENDING, THUMBNAIL_ENDING
from mriseg.io.names import one_line
from mriseg.io.results.finding import SUMMARY_ENDING
from mriseg.io.whole_file import write_whole
from mriseg.measures.volumes import DEFINITIONS
from mriseg.report.group_page import Entry, group_report_bytes

Row = dict[str, Any]

REPORT_NAME = "report.html"
_VOLUME_ENDING = "_ml"
_SIDES = ("_left_ml", "_right_ml")  # they would only repeat their totals
_CAPTIONED = ("CSF", "GM", "WM")
_MISSING = (None, "", "n/a")


def write_group_report(out: Path, rows: list[Row], results: list[Path | None]) -> None:
    """`rows` are those of volumes.tsv, the user's cells as text; `results` has each one's summary, or None."""
    entries = [_entry(out, row, summary) for row, summary in zip(rows, results, strict=True)]
    write_whole(out / REPORT_NAME, group_report_bytes(entries, _measures(rows)))


def _entry(out: Path, row: Row, summary: Path | None) -> Entry:
    failure = "" if row["status"] == "ok" else ": ".join(filter(None, [_text(row, "status"), _text(row, "reason")]))
    name = " · ".join(filter(None, (_text(row, column) for column in ("subject", "session"))))
    if failure or summary is None:
        return Entry(name, failure, _text(row, "flags"), "", "", "")
    start = os.path.relpath(summary, out).removesuffix(SUMMARY_ENDING).replace(os.sep, "/")
    report, thumbnail = (quote(os.fsencode(start + ending)) for ending in (REPORT_ENDING, THUMBNAIL_ENDING))
    volumes = {tissue: _volume(row, tissue + _VOLUME_ENDING) for tissue in _CAPTIONED}
    caption = ", ".join(f"{tissue} {volume:.4g}" for tissue, volume in volumes.items() if not math.isnan(volume))
    stem = one_line(summary.name.removesuffix(SUMMARY_ENDING))  # it tells apart the runs of one visit
    caption = " · ".join(filter(None, [stem if stem != name else "", caption and f"{caption} mL"]))
    return Entry(name or stem, "", _text(row, "flags"), caption, report, thumbnail)


def _measures(rows: list[Row]) -> dict[str, np.ndarray]:
    """By heading: the volumes, and grey matter's share, which shows a misplaced border whatever the head's size."""
    columns = dict.fromkeys(column for row in rows for column in row)
    volumes = {
        column.removesuffix(_VOLUME_ENDING): np.array([_volume(row, column) for row in rows])
        for column in columns
        if column.endswith(_VOLUME_ENDING) and not column.endswith(_SIDES) and _is_measured(column, rows)
    }
    measures = {f"{_heading(name)} (mL)": values for name, values in volumes.items()}
    if {"GM", "WM"} <= volumes.keys():
        with np.errstate(invalid="ignore"):
            measures["GM (% of brain)"] = 100 * volumes["GM"] / (volumes["GM"] + volumes["WM"])
    return {heading: values for heading, values in measures.items() if np.isfinite(values).any()}


def _is_measured(column: str, rows: list[Row]) -> bool:
    """The volumes of `--classes` have no fixed names, but are numbers, where a user's `alcohol_ml` is text."""
    is_ours = column in DEFINITIONS or column.removesuffix(_VOLUME_ENDING) in _CAPTIONED
    return is_ours or any(isinstance(row.get(column), int | float) for row in rows)


def _heading(name: str) -> str:
    return {"icv": "ICV", "etiv": "eTIV"}.get(name) or one_line(name[:1].upper() + name[1:]).replace("_", " ")


def _volume(row: Row, column: str) -> float:
    try:
        volume = float(row[column])
    except (KeyError, TypeError, ValueError):
        return math.nan
    return volume if row["status"] == "ok" and 0 <= volume < math.inf else math.nan


def _text(row: Row, column: str) -> str:
    value = row.get(column)
    if value in _MISSING:
        return ""
    return one_line(" ".join(value) if isinstance(value, list) else str(value))
