"""volumes.tsv and its data dictionary, built from the results that are on disk."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mriseg.atlas.atlas import TISSUES
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.out_folder import DICTIONARIES, TABLE, keeping_edits
from mriseg.cohort.records import UNFINISHED, Record, summary_path
from mriseg.errors import InputError
from mriseg.io.results.summary import Summary, read_summary
from mriseg.io.tables.cells import is_blank
from mriseg.io.tables.tsv_writer import NUMBER, cell_text, tsv_text
from mriseg.io.whole_file import write_whole
from mriseg.measures.checks.image_quality import QUALITY
from mriseg.measures.volumes import DEFINITIONS

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]  # None where the table has n/a

OK, FAILED, PENDING = "ok", "failed", "pending"
_MAIN_MEASURES = ("brain_ml", "icv_ml", "ventricles_ml", "atypical_ml")
_COLUMNS = {
    "subject": "The person, as the input names them; for BIDS, without sub-.",
    "session": "The visit, as the input names it; for BIDS, without ses-.",
    "status": f"{OK}, {FAILED}, or {PENDING} for a scan that has not been segmented yet.",
    "CSF_ml": "Cerebrospinal fluid inside the brain mask, summed over partial-volume fractions.",
    "GM_ml": "Grey matter, summed over partial-volume fractions.",
    "WM_ml": "White matter, summed over partial-volume fractions.",
    **{name: DEFINITIONS[name] for name in _MAIN_MEASURES},
    "stripped": "Whether the scan came without its skull.",
    "edited": "Whether the labels were corrected by hand.",
    "flags": "Reasons to look at the result before using it.",
    "flag_codes": "A short code for each of the flags, in their order and parted by spaces.",
    "reason": "Why the scan has no volumes.",
    **DEFINITIONS,
    **QUALITY,
    "contrasts": "The contrasts that were used, joined by +. Compare only scans that have the same ones.",
    "lesions_seen_in": "The contrasts that lesions were found on, joined by +, or `given`. Loads differ with them.",
    "images": "The names of the images that were used, joined by +.",
    "warnings": "What mriseg noticed while it read and wrote the scan's files.",
    "result": "The start of the result's file names, counted from this folder.",
}
_YES_OR_NO = ("stripped", "edited")


def rows_of(out: Path, records: Mapping[CohortScan, Record | None]) -> list[Row]:
    """mriseg's volumes are numbers. The user's cells are text, whatever their titles, and never share a column."""
    rows = _with_all_columns([_row_of(out, scan, record) for scan, record in records.items()])
    taken, titles = set(rows[0]), {}
    for given in dict.fromkeys(title for scan in records for title, _ in scan.extra):
        title = given
        while title in taken:
            title = f"input_{title}"
        taken.add(title)
        titles[given] = title
    for row, scan in zip(rows, records, strict=True):
        for given, cell in scan.extra:
            title = titles[given]
            while title in row:  # the input has two columns of this title
                title = f"input_{title}"
            row[title] = cell or None
    return _with_all_columns(rows)


def _row_of(out: Path, scan: CohortScan, record: Record | None) -> Row:
    """The volumes come from the summary as it is now, so that later corrections show."""
    row: Row = dict.fromkeys(_COLUMNS)
    row |= {"subject": scan.subject, "session": scan.session or None}
    row |= {"images": " + ".join(image.name for image in scan.images) or None}
    if record is None or (record.settings == UNFINISHED and not record.failure):
        row |= {"status": PENDING, "reason": "has not been segmented yet."}
    elif record.failure:
        row |= {"status": FAILED, "reason": record.failure}
    else:
        try:
            row |= _measured(read_summary(summary_path(out, scan)))
        except InputError:
            row |= {"status": FAILED, "reason": "its summary is lost or damaged; run again with --overwrite."}
        else:
            row |= {"status": OK, "warnings": " ".join(record.warnings) or None}
            row |= {"result": (scan.folder / scan.stem).as_posix()}
    return row


def _measured(summary: Summary) -> Row:
    classes = summary.tissues
    volumes = {f"{name}_ml": entry.volume_ml for name, entry in classes.items()}
    for tissue in TISSUES:  # with --classes, several classes may share one tissue
        if parts := [entry.volume_ml for entry in classes.values() if entry.tissue == tissue]:
            volumes[f"{tissue}_ml"] = round(sum(parts), 9)
    return {
        **volumes,
        **summary.measures,
        **{name: summary.quality.get(name) for name in QUALITY},
        "stripped": summary.stripped,
        "edited": summary.edited,
        "flags": " ".join(summary.flags) or None,
        "flag_codes": " ".join(summary.flag_codes) or None,
        "contrasts": "+".join(entry.contrast for entry in summary.inputs),
        "lesions_seen_in": summary.lesions and ("+".join(summary.lesions.seen_in) or "given"),
    }


def _with_all_columns(rows: Sequence[Row]) -> list[Row]:
    blank = dict.fromkeys(name for row in rows for name in row)
    return [blank | row for row in rows]


def write_table(out: Path, rows: Sequence[Row]) -> None:
    write_with_dictionary(
        out, TABLE, rows, {name: definition_of(name, (row[name] for row in rows)) for name in rows[0]}
    )


def write_with_dictionary(out: Path, table: str, rows: Sequence[Row], columns: Mapping[str, dict[str, str]]) -> None:
    dictionary = json.dumps({cell_text(name): entry for name, entry in columns.items()}, indent=2)
    for name, text in ((DICTIONARIES[table], f"{dictionary}\n"), (table, tsv_text(rows))):
        with keeping_edits(out, name) as path:
            write_whole(path, text.encode())


def definition_of(name: str, values: Iterable[object]) -> dict[str, str]:
    if name in _COLUMNS:
        return {"Description": _COLUMNS[name]} | ({"Units": "mL"} if name.endswith("_ml") else {})
    if any(isinstance(value, int | float) for value in values):
        return {"Description": "One class that --classes found; each scan's summary describes it.", "Units": "mL"}
    return {"Description": "Carried through from the input."}


def data_frame(rows: Sequence[Row]) -> "pd.DataFrame":
    """Identifiers stay text. A column of the user's becomes numbers only if every value is plainly one."""
    import pandas as pd

    def column(name: str, values: list[Any]) -> "pd.Series":
        if name in _YES_OR_NO:
            return pd.Series(values, dtype="boolean")
        if name == "lesion_count":
            return pd.Series(values, dtype="Int64")
        if name in _COLUMNS:
            return pd.Series(values, dtype=float if name.endswith("_ml") or name in QUALITY else None)
        known = [None if value is None or is_blank(str(value)) else value for value in values]
        if all(value is None or NUMBER.fullmatch(str(value)) for value in known):
            return pd.to_numeric(pd.Series(known))
        return pd.Series([None if value == "n/a" else value for value in values])

    return pd.DataFrame({name: column(name, [row[name] for row in rows]) for name in rows[0]})
