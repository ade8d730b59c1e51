"""When the visits were, and the rates of change that follow."""

import math
from collections.abc import Sequence
from datetime import date

import numpy as np

from mriseg.errors import InputError
from mriseg.io.results.change_summary import ByName
from mriseg.io.tables.cells import column_values
from mriseg.io.tables.dates import column_dates

DAYS_IN_YEAR = 365.25
_LONGEST_YEARS = 130

Dates = Sequence[str | date] | None
Ages = Sequence[float | str] | None


def years_of(dates: Dates, ages: Ages, n_visits: int) -> list[float] | None:
    """Since the first visit."""
    if dates is not None and ages is not None:
        raise InputError("both dates and ages were given; give one or the other.")
    given, kind = (ages, "ages") if dates is None else (dates, "dates")
    if given is None:
        return None
    values: Sequence[object] = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if len(values) != n_visits:
        raise InputError(f"{len(values)} {kind} were given for {n_visits} visits; give one for each, in their order.")
    times = years_in(kind, values, are_dates=dates is not None)
    if not (np.isfinite(times).all() and np.ptp(times) <= _LONGEST_YEARS):
        raise InputError(f"the {kind} lack a value or span more than a lifetime; give them all, with ages in years.")
    return [time - times[0] for time in times]


def years_in(title: str, values: Sequence[object], *, are_dates: bool) -> list[float]:
    """A column of dates or of numbers as numbers, with NaN where one is missing."""
    if are_dates:
        return [math.nan if day is None else day.toordinal() / DAYS_IN_YEAR for day in column_dates(title, values)]
    numbers = column_values(title, values)
    if words := [value for value in numbers if isinstance(value, str) and not value.isdecimal()]:
        raise InputError(f"{title}: {words[0]!r} is not a number; give it without a unit.")
    return [math.nan if value is None else float(value) for value in numbers]


def per_year(changes: ByName, years: float | None) -> ByName | None:
    if not years:
        return None
    return {name: None if change is None else rounded_percent(change / years) for name, change in changes.items()}


def slopes(changes: Sequence[ByName], years: Sequence[float] | None) -> ByName | None:
    """The least-squares line through every visit's percent change."""
    if years is None or not np.ptp(years):
        return None
    weights = (np.array(years) - np.mean(years)) / (len(years) * np.var(years))
    lines = {name: [change[name] for change in changes] for name in changes[0]}
    return {name: None if None in line else rounded_percent(weights @ np.array(line)) for name, line in lines.items()}


def rounded_percent(percent: float) -> float:
    return round(float(percent), 4) + 0.0  # which is never -0.0
