"""What the cells of a user's table mean: a missing value, a number or a category."""

import math
import re
import unicodedata
from collections.abc import Iterable

from mriseg.io.refusal import Unusable, naming

_NO_VALUE = ("", "n/a", "na", "#n/a", "nan", "<na>", "n.a.")
_NO_NUMBER = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "none", "null", "missing", "unknown")
_CAPPED_AGES = {"89+": "89", "90+": "90"}  # BIDS and HIPAA hide the ages above these
_CODE = re.compile(r"0[0-9]+")  # 01 and 02 name sites, and measure nothing
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 may be about one, or about a thousand
_NUMBER_WITH = {
    mark: re.compile(
        rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{other} '][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}


def is_blank(cell: str) -> bool:
    return cell.casefold() in _NO_VALUE


def whole_number(cell: str) -> int | None:
    """`7`, and the `7.0` or `7,0` that a spreadsheet or pandas makes of it. Not `7.000`, which may be 7000."""
    found = re.fullmatch(r"([-+]?[0-9]{1,18})([.,]0{1,2})?", _plain(cell))
    return int(found[1]) if found else None


def column_values(title: str, values: Iterable[object]) -> list[float] | list[str | None]:
    """A column for statistics: numbers, with NaN where missing, or else categories, with None.

    Raises InputError if it could be either, or if one of its cells could be read in two ways.
    """
    cells = ["" if value is None else str(value).strip() for value in values]
    with naming(f"column `{title}`"):
        return _numbers(cells) if _holds_numbers(cells) else _categories(cells)


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).casefold().replace("\N{MINUS SIGN}", "-")
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").removeprefix("'")
    return _CAPPED_AGES.get(text, text)


def _is_missing(cell: str) -> bool:
    return is_blank(cell) or cell.casefold() in _NO_NUMBER


def _decimal_marks(cell: str) -> list[str]:
    """Those with which the cell is a number."""
    return [mark for mark, pattern in _NUMBER_WITH.items() if pattern.fullmatch(_plain(cell))]


def _holds_numbers(cells: list[str]) -> bool:
    known = [cell for cell in dict.fromkeys(cells) if not _is_missing(cell)]
    words = [cell for cell in known if not _decimal_marks(cell)]
    if words and len(known) > 2 and len(words) <= len(known) / 2:
        remedy = "make it a number or n/a, or start every value with a letter if they are categories"
        raise Unusable(f"has {words[0]!r} among numbers", remedy)
    is_coded = any(map(_CODE.fullmatch, known)) and all(cell.isdecimal() for cell in known)
    return bool(known) and not words and not is_coded


def _numbers(cells: list[str]) -> list[float]:
    # A cell such as 71,5 shows which mark the column uses for its decimals.
    shown = {marks[0] for cell in cells if len(marks := _decimal_marks(cell)) == 1}
    return [math.nan if _is_missing(cell) else _number(cell, shown) for cell in cells]


def _number(cell: str, shown: set[str]) -> float:
    text, mark = _plain(cell), _decimal_marks(cell)[0]
    if _EITHER_WAY.fullmatch(text):
        typed = "," if "," in text else "."
        if (shown or {"."}) != {typed}:
            remedy = "write the column with a decimal point, and with no mark between thousands"
            raise Unusable(f"has {cell!r}, which may hold decimals or thousands", remedy)
        mark = typed
    return float(re.sub(rf"[^-+0-9e{mark}]", "", text).replace(",", "."))


def _categories(cells: list[str]) -> list[str | None]:
    names = [None if is_blank(cell) else " ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        if (other := spellings.setdefault(_plain(name).rstrip("."), name)) != name:
            raise Unusable(f"has both {other!r} and {name!r}", "spell them alike, or more clearly apart")
    return names
