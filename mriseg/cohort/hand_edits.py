"""The hand edits that have been made to a scan's result in OUT."""

from dataclasses import dataclass, replace
from pathlib import Path

from mriseg.api.measuring import measure
from mriseg.cohort.execution.messages import without_own_paths
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.out_folder import lock
from mriseg.cohort.records import UNFINISHED, Record, is_current, read_record, summary_path, write_record
from mriseg.errors import InputError, MrisegError
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.results.destination import recorded_files
from mriseg.io.results.finding import read_file_table
from mriseg.io.results.maps import CORTEX, LABELS, LESIONS, MASK, STRUCTURES, file_name
from mriseg.io.results.store import finish_interrupted, has_edits, is_edited
from mriseg.io.results.summary import read_summary

_NEW_MASK = "its mask was edited after it was segmented; run the participant level for it."


@dataclass(frozen=True)
class HandEdits:
    labels: str = ""  # a mark that changes when edited labels or structures, or what the summary makes of them, change
    mask: Path | None = None  # the result's mask, if the user has ever edited it
    mask_is_new: bool = False  # whether the result has yet to be made from that mask


def hand_edits_of(out: Path, scan: CohortScan) -> HandEdits:
    path = summary_path(out, scan)
    labels, mask = (path.with_name(file_name(scan.stem, key)) for key in (LABELS, MASK))
    try:
        hashes, supplied = recorded_files(read_file_table(path))
        measured = _measured_edit(path)
        edited = has_edits(labels, hashes, measured_as_edited=measured is not None)
        others = (path.with_name(file_name(scan.stem, key)) for key in (STRUCTURES, CORTEX, LESIONS))
        changed = [labels] * edited + [other for other in others if other.name in hashes and is_edited(other, hashes)]
        mask_is_new = is_edited(mask, hashes)
    except InputError:  # no result to correct; saving a new one keeps any file that it finds in its way
        return HandEdits()
    mark = f"{sha256_of(changed)} {measured}" if changed else ""
    in_use = mask.name in supplied and mask.is_file()
    return HandEdits(mark, mask if mask_is_new or in_use else None, mask_is_new)


def _measured_edit(summary: Path) -> str | None:
    """The hash of the edited labels that were last measured. A damaged summary must not hide an edit of their file."""
    try:
        return read_summary(summary).edited_sha256
    except InputError:
        return None


def is_due(out: Path, scan: CohortScan, settings: str) -> bool:
    """Whether the scan must be segmented, or its result measured again."""
    record = read_record(out, scan)
    if record is None or record.failure or not is_current(out, scan, settings):
        return True
    edits = hand_edits_of(out, scan)
    return edits.mask_is_new or edits.labels != record.labels


def measure_edits(out: Path, scan: CohortScan, threads: int | None) -> None:
    """One job at a time, since each that shares OUT takes up every scan's edits for the table."""
    with lock(out, f"scans/{scan.stem}"):
        measure(summary_path(out, scan), threads=threads)


def record_after_edits(out: Path, scan: CohortScan) -> Record | None:
    """The record for the table, once edited labels are measured. An edit that cannot be followed is a failure."""
    record = read_record(out, scan)
    if record is None or record.failure or record.settings == UNFINISHED:
        return record
    try:
        if not summary_path(out, scan).exists():
            finish_interrupted(summary_path(out, scan))
        edits = hand_edits_of(out, scan)
        if edits.mask_is_new:
            return replace(record, failure=_NEW_MASK)
        if edits.labels != record.labels:
            measure_edits(out, scan, threads=None)
            if read_record(out, scan) == record:  # or else another job has written a newer one
                write_record(out, scan, replace(record, labels=hand_edits_of(out, scan).labels))
    except MrisegError as error:
        return replace(record, failure=without_own_paths(str(error), out))
    return record
