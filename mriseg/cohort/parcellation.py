"""A user's parcellation in a cohort: measuring each result in it, and regions.tsv."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mriseg.api.measuring import measure
from mriseg.cohort.execution.messages import collected_warnings
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.out_folder import REGIONS_TABLE, lock
from mriseg.cohort.records import summary_path
from mriseg.cohort.table import Row, definition_of, write_with_dictionary
from mriseg.errors import InputError
from mriseg.io.paths import absolute
from mriseg.io.results.regions import read_parcellation
from mriseg.io.results.summary import RegionTable, Summary
from mriseg.io.whole_file import writing_to

_SHARED_COLUMNS = ("subject", "session", "result")
_OWN_COLUMNS = {
    "parcellation": "The name of the file that the regions came from.",
    "index": "The region's label in that file.",
    "name": "The region's name, from the table beside that file.",
}


@dataclass(frozen=True)
class Parcellation:
    path: Path
    space: str | None
    sha256: str
    names: Mapping[int, str | None]

    @classmethod
    def of(cls, source: str | os.PathLike[str] | None, space: str | None) -> "Parcellation | None":
        """A bad file is refused here, and not once for each scan."""
        if source is None:
            if space:
                raise InputError("a space was given for regions, but no regions; add --regions FILE.")
            return None
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"A {type(source).__name__} cannot be a cohort's regions; save it, and give its path.")
        volume, names = read_parcellation(source, space)
        return cls(absolute(source), space, volume.sha256, names)

    def gave(self, table: RegionTable | None) -> bool:
        """Whether a result's regions are these already."""
        if table is None or table.sha256 != self.sha256 or self.space not in (None, table.space):
            return False
        return {row.index: row.name for row in table.table} == self.names


def measure_regions(out: Path, parcellation: Parcellation, threads: int, scan: CohortScan) -> None:
    with collected_warnings(), writing_to(out), lock(out, f"scans/{scan.stem}"):
        measure(summary_path(out, scan), regions=parcellation.path, regions_space=parcellation.space, threads=threads)


def write_regions_table(out: Path, rows: Sequence[Row], summaries: Sequence[Summary | None]) -> None:
    """A row for each region of each scan. Without regions there is no table, but an old one is updated."""
    tables = [summary.regions if summary else None for summary in summaries]
    if not (any(tables) or (out / REGIONS_TABLE).exists()):
        return
    volumes = dict.fromkeys(column for table in tables if table for region in table.table for column in region.volumes)
    lines: list[Row] = []
    for row, table in zip(rows, tables, strict=True):
        blank = {name: row[name] for name in _SHARED_COLUMNS} | dict.fromkeys(_OWN_COLUMNS) | volumes
        if table is None:
            lines.append(blank)
            continue
        for region in table.table:
            lines.append(
                {**blank, "parcellation": table.file, "index": region.index, "name": region.name, **region.volumes}
            )
    dictionary = {name: definition_of(name, ()) for name in _SHARED_COLUMNS}
    dictionary |= {name: {"Description": meaning} for name, meaning in _OWN_COLUMNS.items()}
    meaning = "This class in the region, summed over partial-volume fractions."
    dictionary |= {name: {"Description": meaning, "Units": "mL"} for name in volumes}
    write_with_dictionary(out, REGIONS_TABLE, lines, dictionary)
