"""Tab-separated tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from mriseg.io.names import one_line

NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")  # 007 is a name


def tsv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """Every row has the first one's keys, in its order."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(map(cell_text, rows[0]))
    writer.writerows(map(cell_text, row.values()) for row in rows)
    return text.getvalue()


def cell_text(value: object) -> str:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    if value is None or isinstance(value, bool):
        return {None: "n/a", True: "true", False: "false"}[value]
    text = one_line(str(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text) else text
