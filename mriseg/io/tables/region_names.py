"""The names of a parcellation's labels, from the BIDS lookup table beside it."""

from pathlib import Path

from mriseg.io.names import one_line, split_extension
from mriseg.io.refusal import Unusable, naming
from mriseg.io.tables.cells import whole_number
from mriseg.io.tables.sheet import read_sheet

_SHARING_A_TABLE = ("sub-", "ses-", "tpl-", "space-", "res-")  # images that differ only in these are numbered alike


def read_region_names(image: Path) -> dict[int, str]:
    """Empty if there is no table."""
    if (table := table_beside(image)) is None:
        return {}
    sheet = read_sheet(table, ["index"], "lookup table")
    index_key, name_key = sheet.key("index"), sheet.key("name")
    names: dict[int, str] = {}
    with naming(table.name):
        if not name_key:
            raise Unusable("has no column called `name`", "a lookup table needs `index` and `name`")
        for line, row in sheet.rows.items():
            index, name = whole_number(row[index_key]), one_line(row[name_key])
            if index is None:
                raise Unusable(f"line {line} has the index {row[index_key]!r}", "give a whole number, in digits alone")
            if names.setdefault(index, name) != name:
                raise Unusable(f"line {line} gives index {index} a second name", "keep one")
    return names


def table_beside(image: Path) -> Path | None:
    """The table of the image's own name, or else the most specific one that it inherits."""
    base = split_extension(image.name)[0]
    if (own := image.with_name(f"{base}.tsv")).exists():
        return own
    parts = set(base.split("_"))
    needed = {part for part in parts if not part.startswith(_SHARING_A_TABLE)}
    tables = [
        table
        for table in sorted(image.parent.glob("*dseg.tsv"))
        if table.stem == "dseg" or needed <= set(table.stem.split("_")) <= parts
    ]
    return max(tables, key=lambda table: table.stem.count("_"), default=None)
