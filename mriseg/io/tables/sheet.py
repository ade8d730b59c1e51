"""Reads a CSV or TSV table as a spreadsheet saves it, or a person types it. Every cell stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PureWindowsPath

from mriseg.io.paths import absolute
from mriseg.io.refusal import Unusable, naming, require_content
from mriseg.io.tables.cells import is_blank

_DELIMITERS = "\t,;|"
_MOST_TITLE_ROWS = 20
_DITTO_MARKS = ('"', "''", '-"-', "\N{DITTO MARK}", "\N{LEFT DOUBLE QUOTATION MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}")
_INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\x1a"))  # from pasting, or DOS
_SAVE_AGAIN = "save it as CSV UTF-8"


@dataclass(frozen=True)
class Sheet:
    file: Path
    titles: dict[str, str]  # as typed, by key
    rows: dict[int, dict[str, str]]  # by line number, then by key

    def key(self, *names: str) -> str:
        """The key of the first of these columns that the table has, however it is punctuated; empty if none."""
        exact = [name for name in names if name in self.titles]
        near = [key for name in names for key in self.titles if _letters(key) == _letters(name)]
        return next(iter(exact + near), "")

    def path(self, cell: str) -> Path | None:
        """The file that a cell names, counted from the table's folder. Windows's backslashes work everywhere."""
        if is_blank(cell):
            return None
        path = Path(PureWindowsPath(cell.strip('"')).as_posix())
        return absolute(self.file.parent / (path.expanduser() if path.parts[:1] == ("~",) else path))


def key_of(title: str) -> str:
    """Column names match whatever their case and spacing."""
    return "_".join(unicodedata.normalize("NFC", title).casefold().split())


def read_sheet(
    path: Path, landmarks: Collection[str], kind: str = "table", key: Callable[[str], str] = key_of
) -> Sheet:
    """The table whose header is the first row with one of the keys `landmarks`. Titles above it are passed over."""
    with naming(path.name):
        require_content(path, "the table")
        try:
            text = path.read_text(encoding="utf-8-sig").translate(_INVISIBLE)
        except UnicodeError:
            raise Unusable(f"is not a {kind} in UTF-8 text", _SAVE_AGAIN) from None
        start, delimiter = _find_header(text, landmarks, kind)
        (_, header), *body = _rows(io.StringIO(text).readlines(), start, delimiter)
        keys = list(map(key, header))
        if repeated := [title for title, key in zip(header, keys, strict=True) if key and keys.count(key) > 1]:
            raise Unusable(f"has two columns called `{repeated[0]}`", "rename one")
        rows: dict[int, dict[str, str]] = {}
        above: dict[str, str] = {}
        for line, cells in body:
            if any(cells[len(keys) :]):
                raise Unusable(f"line {line} has more cells than the header", f"quote any cell with a {delimiter!r}")
            row = dict(zip(keys, [*cells, *[""] * len(keys)], strict=False))
            row.pop("", None)  # a column with no name, such as the row numbers of pandas and R
            if any(row.values()) and cells != header:
                rows[line] = above = _without_dittos(row, above, line)
    return Sheet(absolute(path), {key: title for key, title in zip(keys, header, strict=True) if key}, rows)


def _letters(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _find_header(text: str, landmarks: Collection[str], kind: str) -> tuple[int, str]:
    """The header's line, from 0, and the delimiter that parts it into the most columns."""
    wanted = set(map(_letters, landmarks))
    found = [
        (len(cells), -index, delimiter)
        for index, line in enumerate(islice(io.StringIO(text), _MOST_TITLE_ROWS))
        for delimiter in _DELIMITERS
        if wanted & set(map(_letters, cells := line.split(delimiter)))
    ]
    if not found:
        raise Unusable(
            f"has no column called `{next(iter(landmarks))}`", f"name the {kind}'s columns in its first line"
        )
    _, index, delimiter = max(found, key=lambda header: (header[0] > 1, header[1], header[0]))
    return -index, delimiter


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row from the line `start` on, with the number of the line that it begins in."""
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    n_delimiters = max(lines[start].count(delimiter), 1)
    while (first := start + reader.line_num) < len(lines):
        unpaired = [cell.strip() for cell in lines[first].split(delimiter) if cell.count('"') % 2]
        if unpaired[:1] == ['"']:
            raise Unusable(
                f'line {first + 1} has a lone ", which may be a ditto mark or open a quote', "type the value"
            )
        try:
            cells = next(reader)
        except csv.Error as error:
            raise Unusable(
                f"line {first + 1} cannot be read ({error})", f"close its quotes, or {_SAVE_AGAIN}"
            ) from None
        # A note may span lines, but not lines that are each a whole row.
        spanned = lines[first : start + reader.line_num]
        if sum(line.count(delimiter) >= n_delimiters for line in spanned) > 1:
            raise Unusable(f"line {first + 1} opens a quote that takes in the next row", "close it, or remove it")
        yield first + 1, [cell.strip() for cell in cells]


def _without_dittos(row: dict[str, str], above: dict[str, str], line: int) -> dict[str, str]:
    repeated = {key: above.get(key, "") for key, cell in row.items() if cell in _DITTO_MARKS}
    if not all(repeated.values()):
        raise Unusable(f"line {line} has a ditto mark with nothing above it", "type the value")
    return row | repeated
