"""A cohort's scans by person, in the order of their visits, and when each was."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mriseg.api.visit_times import DAYS_IN_YEAR, years_in
from mriseg.cohort.inputs.entry import CohortScan, kept_apart, natural_order, safe_stem, some_of
from mriseg.io.tables.sheet import read_sheet
from mriseg.log import log

_DATE_TITLES = re.compile(r"acqtime|(scan|mri|acq|acquisition|exam|study|visit|session)?date|dateof(scan|mri|visit)")
# Each with its unit in years, the most exact first.
_TIME_TITLES = [
    (re.compile(rf"(age(in)?)?{unit}((since|from)(baseline|bl))?"), years)
    for unit, years in (("days", 1 / DAYS_IN_YEAR), ("weeks", 7 / DAYS_IN_YEAR), ("months", 1 / 12), ("years", 1.0))
] + [(re.compile(r"age(at(scan|mri|visit|session))?|(scan|visit)age"), 1.0)]
_FIRST_SESSIONS = re.compile(r"(ses-)?(screening|sc|baseline|base|bl|pre|before|initial)[^a-z]*")


@dataclass(frozen=True)
class Person:
    """`years` has each scan's time from some zero, or is None if any is unknown."""

    stem: str
    scans: tuple[CohortScan, ...]
    years: tuple[float, ...] | None

    @property
    def subject(self) -> str:
        return self.scans[0].subject

    def with_only(self, kept: Sequence[CohortScan]) -> "Person":
        years = self.years and tuple(time for scan, time in zip(self.scans, self.years, strict=True) if scan in kept)
        return Person(self.stem, tuple(scan for scan in self.scans if scan in kept), years)


def people_of(scans: Sequence[CohortScan]) -> list[Person]:
    """Each person's times come from the first column that has them all, and in which they differ."""
    groups: dict[str, list[CohortScan]] = defaultdict(list)
    for scan in scans:
        groups[scan.subject.removeprefix("sub-")].append(scan)
    columns = [dict(zip(scans, column, strict=True)) for column in _time_columns(scans)]
    named = kept_apart([CohortScan(subject, "", safe_stem(f"sub-{subject}"), ()) for subject in groups], Path())
    people = []
    for name, own in zip(named, groups.values(), strict=True):
        lines = ([column[scan] for scan in own] for column in columns)
        line = next((line for line in lines if not any(map(math.isnan, line)) and len(set(line)) > 1), None)
        times = dict(zip(own, line or [0.0] * len(own), strict=True))
        ordered = sorted(own, key=lambda scan: (times[scan], _session_order(scan.session)))
        people.append(Person(name.stem, tuple(ordered), tuple(times[scan] for scan in ordered) if line else None))
    return people


def warn_of_times(people: Sequence[Person]) -> None:
    followed = [person for person in people if len(person.scans) > 1]
    if not followed:
        log.warning("Nobody has more than one scan to compare; BIDS's ses- folders or a `session` column tell visits.")
    if undated := [person.subject for person in followed if person.years is None]:
        log.warning(f"Without a date or an age at each visit, these get no rate per year: {some_of(undated)}.")
    if rough := [person.subject for person in followed if person.years and not any(time % 1 for time in person.years)]:
        log.warning(f"These have times in whole years, which makes their rates rough: {some_of(rough)}.")


def _session_order(session: str) -> tuple[bool, list[str | int]]:
    """`pre` comes before `post`, and `baseline` before `6months`."""
    return not _FIRST_SESSIONS.fullmatch(session.casefold()), natural_order(session)


def _time_columns(scans: Sequence[CohortScan]) -> Iterator[list[float]]:
    """In years, with NaN where unknown: dates first, and ages last."""
    titles = dict.fromkeys(title for scan in scans for title, _ in scan.extra)
    plain = {title: re.sub(r"[\W_]", "", title.casefold()) for title in titles}

    def column(title: str, are_dates: bool) -> list[float]:
        return years_in(title, [dict(scan.extra).get(title) for scan in scans], are_dates=are_dates)

    yield from (column(title, True) for title in titles if _DATE_TITLES.fullmatch(plain[title]))
    yield years_in("acq_time", list(map(_acquisition_time, scans)), are_dates=True)
    for pattern, years in _TIME_TITLES:
        for title in filter(lambda title: pattern.fullmatch(plain[title]), titles):
            yield [value * years for value in column(title, False)]


def _acquisition_time(scan: CohortScan) -> str | None:
    """From BIDS's scans.tsv, in the folder of the visit."""
    if not (scan.bids_folder and scan.session):
        return None
    path = scan.images[0].parents[1] / f"sub-{scan.subject}_ses-{scan.session}_scans.tsv"
    if not path.is_file():
        return None
    sheet = read_sheet(path, ["filename"])
    names, times = sheet.key("filename"), sheet.key("acq_time")
    own = (
        row for row in sheet.rows.values() if (image := sheet.path(row[names])) and image.name == scan.images[0].name
    )
    return next((row[times] for row in own), None) if times else None
