"""Joins the rows of participants.tsv and of the sessions files to the scans of a BIDS data set."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mriseg.cohort.inputs.entry import CohortScan, some_of
from mriseg.io.refusal import Unusable, naming
from mriseg.io.tables.cells import is_blank
from mriseg.io.tables.sheet import Sheet, read_sheet
from mriseg.log import log

Visit = tuple[str, str]  # the subject and the session, which is empty if there is none
Cells = dict[str, str]  # by column key

_PERSON_KEYS = ("participant_id", "participant", "subject_id", "subject")
_SESSION_KEYS = ("session_id", "session", "ses", "visit_id", "visit")


class _Labels:
    """The labels of some `sub-` or `ses-` folders, to be found as people type them: `1` and `Sub-01` are `01`."""

    def __init__(self, prefix: str, labels: Iterable[str]) -> None:
        self.prefix = prefix
        self._alike: dict[str, list[str]] = defaultdict(list)
        for label in labels:
            self._alike[self._loose(f"{prefix}-{label}")].append(label)

    def _loose(self, text: str) -> str:
        text = re.sub(rf"^{self.prefix}[\W_]*(?=.)|(?<=[0-9])[.,]0$", "", text.casefold())
        return " ".join(word.lstrip("0") or "0" for word in re.findall(r"[0-9]+|[^\W0-9_]+", text))

    def find(self, cell: str, line: int) -> str | None:
        # The label may itself start like the prefix, as that of ses-session1 does.
        alike = self._alike.get(self._loose(f"{self.prefix}-{cell}")) or self._alike.get(self._loose(cell), [])
        if (exact := cell.removeprefix(f"{self.prefix}-")) in alike:
            return exact
        if len(alike) > 1:
            choices = " or ".join(f"{self.prefix}-{label}" for label in sorted(alike))
            raise Unusable(f"line {line} has {cell!r}, which may be {choices}", "spell it as the folder is")
        return alike[0] if alike else None


def with_covariates(root: Path, scans: Sequence[CohortScan]) -> list[CohortScan]:
    """Every scan gains every column. A visit's own value comes before its person's."""
    sessions: dict[str, set[str]] = defaultdict(set)
    for scan in scans:
        sessions[scan.subject].add(scan.session)
    join = _Join(root, sessions)
    join.add(root / "participants.tsv", None)
    for subject in sessions:
        join.add(root / f"sub-{subject}" / f"sub-{subject}_sessions.tsv", subject)
    if join.unused:
        log.warning(f"These rows match no scan: {some_of(join.unused)}.")
    if join.repeated:
        log.warning(f"These rows repeat an earlier one: {some_of(join.repeated)}.")
    if join.lacking:
        log.warning(f"These scans have no row: {some_of(join.lacking)}.")
    return [replace(scan, extra=join.columns_of((scan.subject, scan.session))) for scan in scans]


class _Join:
    """The cells that the tables so far give to each visit, and what in them did not fit."""

    def __init__(self, root: Path, sessions: Mapping[str, Collection[str]]) -> None:
        self._sessions = sessions
        # Folders without a scan count too, or the row of sub-1 would go to sub-01.
        self._people = _Labels("sub", _folders(root, "sub-"))
        self._visits = {subject: _Labels("ses", _folders(root / f"sub-{subject}", "ses-")) for subject in sessions}
        self._titles: dict[str, str] = {}
        self._cells: dict[Visit, Cells] = defaultdict(dict)
        self.unused: list[str] = []
        self.repeated: list[str] = []
        self.lacking: list[str] = []

    def columns_of(self, visit: Visit) -> tuple[tuple[str, str], ...]:
        return tuple((title, self._cells[visit].get(key, "")) for key, title in self._titles.items())

    def add(self, path: Path, owner: str | None) -> None:
        """`owner` is the subject whose sessions file it is."""
        if not os.path.lexists(path):
            return
        sheet = read_sheet(path, _SESSION_KEYS if owner else _PERSON_KEYS)
        with naming(path.name):
            person_key = "" if owner else sheet.key(*_PERSON_KEYS)
            subjects = {line: owner or self._people.find(row[person_key], line) for line, row in sheet.rows.items()}
            session_key = sheet.key(*_SESSION_KEYS) if owner else self._session_key(sheet, subjects)
            keys = [key for key in sheet.titles if key not in (person_key, session_key)]
            rows: dict[Visit, tuple[int, Cells]] = {}
            for line, row in sheet.rows.items():
                place = f"{path.name} line {line} ({' '.join(filter(None, map(row.get, (person_key, session_key))))})"
                visit = self._visit_of(subjects[line], row.get(session_key, ""), line)
                if visit is None or (owner and is_blank(row[session_key])):
                    self.unused.append(place)
                    continue
                cells = {key: row[key] for key in keys}
                earlier, its_cells = rows.setdefault(visit, (line, cells))
                if its_cells != cells:
                    remedy = "keep one, or give each the `session_id` of its visit's folder"
                    raise Unusable(f"lines {earlier} and {line} differ, and both are for {_name(visit)}", remedy)
                if earlier != line:
                    self.repeated.append(place)
        # A column of sessions other than BIDS's own is also the user's data.
        if not owner and session_key not in ("", "session_id"):
            keys = [key for key in sheet.titles if key != person_key]
        self._titles |= {key: self._titles.get(key, sheet.titles[key]) for key in keys}
        for subject in [owner] if owner else self._sessions:
            for session in sorted(self._sessions[subject]):
                lines = [rows[visit][0] for visit in ((subject, ""), (subject, session)) if visit in rows]
                if not lines:
                    self.lacking.append(f"{_name((subject, session))} in {path.name}")
                self._cells[subject, session] |= _merged([sheet.rows[line] for line in lines], keys)

    def _session_key(self, sheet: Sheet, subjects: Mapping[int, str | None]) -> str:
        """A `session` that holds `morning` does not say which visit a row is for."""
        if key := sheet.key("session_id"):
            return key
        key = sheet.key(*_SESSION_KEYS)
        people = [subject for subject in subjects.values() if subject]
        names_a_folder = bool(key) and any(
            self._visits[subject].find(sheet.rows[line][key], line)
            for line, subject in subjects.items()
            if subject in self._visits
        )
        return key if names_a_folder or len(set(people)) < len(people) else ""

    def _visit_of(self, subject: str | None, cell: str, line: int) -> Visit | None:
        """With an empty session if the row is for all of a person's scans."""
        if subject is None or subject not in self._sessions:
            return None
        if is_blank(cell) or not any(self._sessions[subject]):
            return subject, ""
        session = self._visits[subject].find(cell, line)
        return (subject, session) if session is not None and session in self._sessions[subject] else None


def _merged(rows: Sequence[Cells], keys: Sequence[str]) -> Cells:
    """A later row's blank leaves an earlier row's value."""
    cells: Cells = {}
    for row in rows:
        cells |= {key: row[key] for key in keys if key not in cells or not is_blank(row[key])}
    return cells


def _folders(parent: Path, prefix: str) -> list[str]:
    return [path.name.removeprefix(prefix) for path in parent.glob(f"{prefix}*") if path.is_dir()]


def _name(visit: Visit) -> str:
    subject, session = visit
    return f"sub-{subject} ses-{session}" if session else f"sub-{subject}"
