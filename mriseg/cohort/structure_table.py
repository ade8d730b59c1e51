"""structures.tsv and its dictionary: the rows of volumes.tsv, with a column for each structure, lobe and parcel."""

from collections.abc import Sequence
from pathlib import Path

from mriseg.cohort.out_folder import STRUCTURES_TABLE
from mriseg.cohort.table import Row, definition_of, write_with_dictionary
from mriseg.io.results.summary import Summary

_SHARED_COLUMNS = ("subject", "session", "status", "edited", "flag_codes", "etiv_ml", "result")
_THICKNESS = "_thickness_mm"


def write_structure_table(out: Path, rows: Sequence[Row], summaries: Sequence[Summary | None]) -> None:
    """`summaries` has each row's, or None. Without structures there is no table, but an old one is updated."""
    found = [_volumes(summary) | _thicknesses(summary) if summary else {} for summary in summaries]
    meanings = {column: meaning for volumes in found for column, (_, meaning) in volumes.items()}
    if not (meanings or (out / STRUCTURES_TABLE).exists()):
        return
    table = [
        {name: row[name] for name in _SHARED_COLUMNS}
        | {column: volumes[column][0] if column in volumes else None for column in meanings}
        for row, volumes in zip(rows, found, strict=True)
    ]
    dictionary = {name: definition_of(name, ()) for name in _SHARED_COLUMNS}
    dictionary |= {
        column: {"Description": meaning, "Units": "mm" if column.endswith(_THICKNESS) else "mL"}
        for column, meaning in meanings.items()
    }
    write_with_dictionary(out, STRUCTURES_TABLE, table, dictionary)


def _thicknesses(summary: Summary) -> dict[str, tuple[float | None, str]]:
    parts = summary.cortical_parts() if summary.settings.thickness else {}
    meaning = "The mean thickness of this part of the cortex, over its area."
    return {name + _THICKNESS: (part.thickness_mm, meaning) for name, part in parts.items()}


def _volumes(summary: Summary) -> dict[str, tuple[float | None, str]]:
    """By column, the volume and what it means."""
    summed = "summed over partial-volume fractions"
    found = {
        name: (entry.volume_ml, f"The structure with label {entry.label} in desc-structures_dseg, {summed}.")
        for name, entry in summary.structures.items()
    }
    for name, lobe in summary.lobes.items():
        found[name] = lobe.volume_ml, "The cerebral cortex of this lobe: the sum of its parcels."
    for name, parcel in summary.parcels.items():
        found[name] = parcel.volume_ml, f"The cortex with label {parcel.label} in desc-cortex_dseg, {summed}."
    # An atlas may call a structure anything, even what a shared column is called.
    return {f"{name}{'_structure' * (f'{name}_ml' in _SHARED_COLUMNS)}_ml": entry for name, entry in found.items()}
