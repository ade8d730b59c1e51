"""A finished cohort's tables as one, and which scans are left out of an analysis, with the reason."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mriseg.atlas.harvard_oxford import PARCELS
from mriseg.cohort.out_folder import STRUCTURES_TABLE, TABLE
from mriseg.cohort.ratings import read_ratings
from mriseg.cohort.table import FAILED, OK, PENDING
from mriseg.errors import InputError
from mriseg.io.names import one_line
from mriseg.io.tables.cells import column_values, is_blank
from mriseg.io.tables.sheet import key_of, read_sheet

FAMILIES = ("structures", "lobes", "parcels", "lobe_thickness", "parcel_thickness")
_VOLUME, _THICKNESS = "_ml", "_thickness_mm"
_RATINGS = "qc.tsv"
_WORDS = {"status": (OK, FAILED, PENDING), "qc": ("pass", "fail", "stale", "")}
_GATHER = "run `mriseg cohort INPUT OUT group` to write the tables again"


@dataclass(eq=False)
class Study:
    """Rows are scans, numbered as in volumes.tsv. Every cell is text.

    Attributes
    ----------
    regional : the columns that came from structures.tsv
    left_out : the first reason that was found for each scan, by row
    """

    out: Path
    cells: pd.DataFrame
    regional: list[str]
    left_out: dict[int, str]

    @classmethod
    def read(cls, out: Path) -> "Study":
        """Scans that failed, or are rated `fail`, are left out from the start. No file changes."""
        if not (out / TABLE).exists():
            raise InputError(one_line(f"{out}: has no {TABLE}; run `mriseg cohort INPUT OUT` first, and give its OUT."))
        cells, regional = _read(out / TABLE), []
        if (out / STRUCTURES_TABLE).exists():
            structures = _read(out / STRUCTURES_TABLE)
            regional = [title for title in structures if title not in cells]
            by_result = structures[~structures["result"].map(is_blank)].set_index("result")[regional]
            cells = cells.join(by_result, on="result").fillna("")
        study = cls(out, cells, regional, {})
        for row, scan in cells.iterrows():
            if scan["status"] != OK:
                study.leave_out([row], ": ".join(filter(None, [scan["status"], _text(scan, "reason")])).rstrip("."))
        for row, note in _rated_fail(out / _RATINGS, cells).items():
            study.leave_out([row], f"rated fail ({note})" if note else "rated fail")
        return study

    @property
    def kept(self) -> pd.DataFrame:
        return self.cells.drop(index=list(self.left_out))

    def leave_out(self, rows: Iterable[int], reason: str) -> None:
        self.left_out = dict.fromkeys(rows, reason) | self.left_out

    def title(self, typed: str) -> str:
        """The column of this name, whatever its case."""
        if found := _matching(typed, self.cells):
            return found
        titles = {key_of(title): title for title in self.cells}
        if near := difflib.get_close_matches(key_of(typed), titles, 3, 0.7):
            remedy = f"did you mean {' or '.join(f'`{titles[key]}`' for key in near)}?"
        elif "thickness" in typed:
            remedy = "run `mriseg cohort` with --thickness."
        else:
            remedy = f"add it to participants.tsv or the manifest, and {_GATHER}."
        raise InputError(one_line(f"`{typed}` is not a column of {TABLE} or {STRUCTURES_TABLE}; {remedy}"))

    def has(self, typed: str) -> bool:
        return bool(_matching(typed, self.cells))

    def values(self, title: str) -> pd.Series:
        """Of the kept scans: numbers or categories."""
        cells = self.kept[title]
        return cells if title == "subject" else pd.Series(column_values(title, cells), cells.index)

    def family(self, name: str) -> list[str]:
        """The columns that one of FAMILIES stands for."""
        ending = _THICKNESS if name.endswith("thickness") else _VOLUME
        parcels = {parcel.name for parcel in PARCELS}

        def kind(part: str) -> str:
            return "parcel" if part in parcels else "lobe" if part.endswith("-Lobe") else "structure"

        found = [
            each for each in self.regional if each.endswith(ending) and name.startswith(kind(each[: -len(ending)]))
        ]
        if not found:
            needed = "--thickness" if ending == _THICKNESS else "an atlas that names them"
            raise InputError(f"{STRUCTURES_TABLE} has no columns of `{name}`; run `mriseg cohort` with {needed}.")
        return found

    def name_of(self, row: int) -> str:
        scan = self.cells.loc[row]
        session = _text(scan, "session")
        return one_line(f"{scan['subject']}, session {session}" if session else scan["subject"])

    def account(self) -> str:
        """Who is in the analysis, who is not and why, and whose rating no longer holds."""
        kept = self.kept
        lines = [f"{len(kept)} of {len(self.cells)} scans are used, from {kept['subject'].nunique()} people."]
        lines += [f"Left out {self.name_of(row)}: {one_line(why)}." for row, why in sorted(self.left_out.items())]
        stale = [row for row, scan in kept.iterrows() if _is_stale(scan)]
        lines += [f"Kept {self.name_of(row)}, but its rating is of earlier labels; rate it again." for row in stale]
        return "\n".join(lines)


def _read(path: Path) -> pd.DataFrame:
    # By exact titles, since a user's `Status` may stand beside mriseg's `status`.
    sheet = read_sheet(path, ["subject"], key=str)
    cells = pd.DataFrame(sheet.rows.values(), columns=list(sheet.titles))
    for own in ("subject", "status", "result", "session", "reason", "qc", "qc_note", "labels_id"):
        cells = cells.rename(columns={_matching(own, cells): own})
    if missing := {"subject", "status", "result"} - set(cells):
        raise InputError(f"{path.name}: has no column called `{min(missing)}`; {_GATHER}.")
    results = cells["result"][~cells["result"].map(is_blank)]
    if results.duplicated().any():
        raise InputError(one_line(f"{path.name}: has two rows for {results[results.duplicated()].iloc[0]}; {_GATHER}."))
    cells = cells[(cells["status"] != "") | (cells["result"] != "")]  # a spreadsheet's row of totals has neither
    for title in _WORDS.keys() & set(cells):
        cells[title] = [_one_of(_WORDS[title], cell, f"{path.name}: its `{title}`") for cell in cells[title]]
    return cells


def _one_of(words: Sequence[str], cell: str, place: str) -> str:
    word = "" if is_blank(cell) else unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
    if word not in words:
        raise InputError(one_line(f"{place} has {cell!r}; write one of {', '.join(filter(None, words))}."))
    return word


def _matching(typed: str, titles: Collection[str]) -> str:
    alike = [title for title in titles if key_of(title) == key_of(typed)]
    return typed if typed in alike else alike[0] if len(alike) == 1 else ""


def _text(cells: Mapping[str, str], title: str) -> str:
    return "" if is_blank(cell := cells.get(title, "")) else cell


def _is_stale(scan: Mapping[str, str]) -> bool:
    return _text(scan, "qc") == "stale"


def _rated_fail(path: Path, cells: pd.DataFrame) -> dict[int, str]:
    """The notes, by row. The file of ratings comes before the table, which may have been written before it."""
    ratings = read_ratings(path, cells["result"].tolist()) if path.exists() else {}
    failed = {}
    for row, scan in cells.iterrows():
        verdict, note = _text(scan, "qc"), _text(scan, "qc_note")
        rating = ratings.get(scan["result"])
        if rating and rating.qc:
            is_current = rating.labels_id == _text(scan, "labels_id") if rating.labels_id else not _is_stale(scan)
            verdict, note = (rating.qc, rating.note) if is_current else (verdict, note)
        if verdict == "fail":
            failed[row] = note
    return failed
