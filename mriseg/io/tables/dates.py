"""A column of dates, as BIDS, people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from mriseg.io.refusal import Unusable, naming
from mriseg.io.tables.cells import is_blank

_TIME_OF_DAY = re.compile(r"[t ,]+[0-9]{1,2}:[0-9]{2}.*$")
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|([12][0-9]{3})([0-9]{2})([0-9]{2})(?:\.0)?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4})")
_SERIAL = re.compile(r"([1-6][0-9]{4})([.,][0-9]+)?")  # a spreadsheet's count of days, when a cell loses its format
_SERIAL_ZERO = date(1899, 12, 30).toordinal()
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NO_DATE = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "none", "nat", "unknown", "missing")
_REMEDY = "write dates as 2024-03-31"


def column_dates(title: str, values: Iterable[object]) -> list[date | None]:
    """None where a cell is empty. Raises InputError for one that is no date, or if day and month may be swapped."""
    typed = ["" if value is None else str(value).strip().removeprefix("'") for value in values]
    cells = [_TIME_OF_DAY.sub("", unicodedata.normalize("NFKC", cell).casefold()) for cell in typed]
    with naming(title):
        day_first = _is_day_first(cells)
        dates = [_date(cell, day_first) for cell in cells]
        for text, cell, found in zip(typed, cells, dates, strict=True):
            if found is None and not (is_blank(cell) or cell in _NO_DATE):
                raise Unusable(f"{text!r} is not a date", _REMEDY)
    return dates


def _is_day_first(cells: list[str]) -> bool:
    """A day above 12 anywhere in the column tells, and so do points between the numbers."""
    found = [match for cell in cells if (match := _YEAR_LAST.fullmatch(cell)) and int(match[1]) != int(match[3])]
    day_first = any(int(match[1]) > len(_MONTHS) or match[2] == "." for match in found)
    month_first = any(int(match[3]) > len(_MONTHS) for match in found)
    if found and day_first == month_first:
        raise Unusable(f"{found[0][0]!r} may give the day or the month first", _REMEDY)
    return day_first


def _date(cell: str, day_first: bool) -> date | None:
    with suppress(ValueError, OverflowError):
        if match := _YEAR_FIRST.fullmatch(cell):
            return date(*(int(part) for part in match.groups() if part))
        if match := _YEAR_LAST.fullmatch(cell):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            return date(int(match[4]), int(month), int(day))
        if match := _SERIAL.fullmatch(cell):
            return date.fromordinal(_SERIAL_ZERO + int(match[1]))
        [name], (day, year) = re.findall(r"[a-z]{3,}", cell), sorted(re.findall(r"[0-9]+", cell), key=len)
        if len(year) == 4:
            return date(int(year), _MONTHS.index(name[:3]) + 1, int(day))
    return None
