"""OUT/report.html, from the rows of the table and the results' summaries."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from mriseg.api.outputs import REPORT_ENDING, THUMBNAIL_ENDING
from mriseg.cohort.group_methods import differences_of, methods_of
from mriseg.cohort.out_folder import REPORT_NAME
from mriseg.errors import InputError
from mriseg.io.names import one_line
from mriseg.io.results.finding import SUMMARY_ENDING
from mriseg.io.results.summary import Summary
from mriseg.io.tables.cells import column_values, is_blank
from mriseg.io.whole_file import write_whole
from mriseg.measures.volumes import DEFINITIONS
from mriseg.report.group_content import Entry, GroupContent, Ratings
from mriseg.report.group_page import group_report_bytes

Row = dict[str, Any]

_VOLUME_ENDING = "_ml"
_SIDES = ("_left_ml", "_right_ml")  # they would only repeat their totals
_TISSUES = ("CSF", "GM", "WM")
_MISSING = (None, "", "n/a")
_LAST_OWN_COLUMN = "labels_id"  # the volumes of --classes and the user's columns follow it
_LEADING_COLUMNS = ("age", "group", "diagnosis", "sex", "site")  # what volumes are most often plotted against
_MOST_STUDY_COLUMNS = 16
_PLOTTED_STRUCTURES = ("Hippocampus", "Amygdala", "Thalamus", "Caudate", "Putamen", "Pallidum", "Cerebral-Cortex")


def write_group_report(
    out: Path, rows: list[Row], results: list[Path | None], summaries: list[Summary | None], ratings: Ratings
) -> None:
    """`rows` are those of volumes.tsv, the user's cells as text. `results` has the path of each one's summary."""
    content = GroupContent(
        entries=list(map(_entry, rows, _names(rows), _starts(out, results))),
        measures=_measures(rows),
        further=_further_measures(rows, summaries),
        study=_study_columns(rows),
        kinds=differences_of(summaries),
        endings=(REPORT_ENDING, THUMBNAIL_ENDING),
        ratings=ratings,
        methods=methods_of(rows, results, summaries),
    )
    write_whole(out / REPORT_NAME, group_report_bytes(content))


def _starts(out: Path, results: Sequence[Path | None]) -> list[str | None]:
    return [path.relative_to(out).as_posix().removesuffix(SUMMARY_ENDING) if path else None for path in results]


def _names(rows: Sequence[Row]) -> list[str]:
    """The person and the visit. Several scans of one visit are told apart by their images, or else their results."""
    names = [" · ".join(filter(None, (_text(row, "subject"), _text(row, "session")))) for row in rows]
    for column in ("images", "result"):
        counts = Counter(names)
        names = [
            " · ".join(filter(None, [name, _text(row, column).rpartition("/")[2]])) if counts[name] > 1 else name
            for name, row in zip(names, rows, strict=True)
        ]
    return names


def _entry(row: Row, name: str, start: str | None) -> Entry:
    failure = "" if row["status"] == "ok" else ": ".join(filter(None, [_text(row, "status"), _text(row, "reason")]))
    if failure or start is None:
        return Entry(name, failure, _text(row, "flags"))
    return Entry(name, "", _text(row, "flags"), start, row["labels_id"], quote(os.fsencode(start)))


def _measures(rows: list[Row]) -> dict[str, np.ndarray]:
    """By heading: the volumes, and grey matter's share, which shows a misplaced border whatever the head's size."""
    volumes = {
        column.removesuffix(_VOLUME_ENDING): _numbers(rows, column)
        for column in rows[0]
        if column.endswith(_VOLUME_ENDING) and not column.endswith(_SIDES) and _is_measured(column, rows)
    }
    measures = {f"{_heading(name)} (mL)": values for name, values in volumes.items()}
    if {"GM", "WM"} <= volumes.keys():
        with np.errstate(invalid="ignore"):
            measures["GM (% of brain)"] = 100 * volumes["GM"] / (volumes["GM"] + volumes["WM"])
    return _known(measures)


def _further_measures(rows: list[Row], summaries: Sequence[Summary | None]) -> dict[str, np.ndarray]:
    def both_sides(summary: Summary | None, name: str) -> float:
        found = [summary and summary.structures.get(f"{side}-{name}") for side in ("Left", "Right")]
        return sum(math.nan if not entry or entry.volume_ml is None else entry.volume_ml for entry in found)

    structures = {
        f"{_heading(name.lower())}, both sides (mL)": np.array([both_sides(summary, name) for summary in summaries])
        for name in _PLOTTED_STRUCTURES
    }
    others = [
        column
        for column in rows[0]
        if not column.endswith(_VOLUME_ENDING) and any(type(row[column]) in (int, float) for row in rows)
    ]
    return _known(structures | {column: _numbers(rows, column) for column in others})


def _study_columns(rows: list[Row]) -> dict[str, list[float] | list[str | None]]:
    columns = list(rows[0])
    theirs = [
        column
        for column in columns[columns.index(_LAST_OWN_COLUMN) + 1 :]
        if any(isinstance(row[column], str) for row in rows)
    ]

    def rank(column: str) -> list[bool]:
        words = re.findall("[a-z]+", column.casefold())
        return [word not in words for word in _LEADING_COLUMNS]

    def values(column: str) -> list[float] | list[str | None]:
        cells = [_text(row, column) for row in rows]
        try:
            return column_values(column, cells)
        except InputError:  # a cell that could be read in two ways is shown as it was typed
            return [None if is_blank(cell) else cell for cell in cells]

    return {one_line(column): values(column) for column in sorted(theirs, key=rank)[:_MOST_STUDY_COLUMNS]}


def _known(measures: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {heading: values for heading, values in measures.items() if np.isfinite(values).any()}


def _is_measured(column: str, rows: list[Row]) -> bool:
    """The volumes of `--classes` have no fixed names, but are numbers, where a user's `alcohol_ml` is text."""
    is_ours = column in DEFINITIONS or column.removesuffix(_VOLUME_ENDING) in _TISSUES
    return is_ours or any(isinstance(row[column], int | float) for row in rows)


def _heading(name: str) -> str:
    return {"icv": "ICV", "etiv": "eTIV"}.get(name) or re.sub("[_-]", " ", one_line(name[:1].upper() + name[1:]))


def _numbers(rows: Sequence[Row], column: str) -> np.ndarray:
    return np.array([row.get(column) if row["status"] == "ok" else None for row in rows], float)


def _text(row: Row, column: str) -> str:
    return "" if (value := row.get(column)) in _MISSING else one_line(str(value))
