"""What a worker does with one scan. Its result goes to disk, and nothing large goes back to the parent."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mriseg.api.outputs import save_result
from mriseg.api.remeasuring import with_labels
from mriseg.api.result import load, read_result
from mriseg.api.segmentation import segment
from mriseg.cohort.execution.messages import collected_warnings
from mriseg.cohort.hand_edits import hand_edits_of, measure_edits
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.records import (
    UNFINISHED,
    Record,
    has_same_inputs,
    is_current,
    read_record,
    record_of,
    summary_path,
    write_record,
)
from mriseg.cohort.settings import Settings
from mriseg.errors import InputError
from mriseg.io.results.maps import LABELS, STRUCTURES, file_name
from mriseg.io.results.regions import Regions
from mriseg.io.results.store import finish_interrupted
from mriseg.io.whole_file import writing_to

_HELD_BACK = "It keeps its earlier settings, as its labels were corrected by hand; --overwrite starts afresh."


def update_scan(out: Path, settings: Settings, overwrite: bool, scan: CohortScan) -> None:
    """Measure edited labels, or else segment if need be, in any edited mask. `overwrite` starts afresh."""
    if overwrite:
        return _segment_scan(out, settings, scan, overwrite=True)
    with collected_warnings(), writing_to(out):
        finish_interrupted(summary := summary_path(out, scan))
        settings = settings.for_scan(out, scan)
        record, edits = read_record(out, scan), hand_edits_of(out, scan)
        same_inputs = record is not None and has_same_inputs(out, scan, record)
        if edits.labels and not edits.mask_is_new:
            measure_edits(out, scan, settings.options["threads"])
        edited = edits.labels and load(summary).typed_summary.edited
        same_brain = same_inputs and not edits.mask_is_new
        stays = same_brain and (edited or is_current(out, scan, settings.digest))
        if stays and record and record.settings != UNFINISHED:
            warnings = [warning for warning in record.warnings if warning != _HELD_BACK]
            warnings += [_HELD_BACK] * (record.settings != settings.digest)
            mark = hand_edits_of(out, scan).labels
            return write_record(out, scan, replace(record, failure=None, warnings=warnings, labels=mark))
        regions = _regions_of(summary) if same_brain else None
    if edited:
        raise InputError(
            "its labels were corrected by hand, but its mask or images have changed too; "
            f"move {file_name(scan.stem, LABELS)}, and any edited {file_name(scan.stem, STRUCTURES)}, "
            "elsewhere to have it segmented again."
        )
    # A mask that was drawn on other images says nothing of these.
    outdated = record is not None and record.contents and not same_inputs
    return _segment_scan(out, settings, scan, overwrite=False, mask=None if outdated else edits.mask, regions=regions)


def _regions_of(summary: Path) -> Regions | None:
    with suppress(InputError):  # a damaged result is what is being redone
        return read_result(summary).stored_regions()
    return None


def _segment_scan(
    out: Path,
    settings: Settings,
    scan: CohortScan,
    *,
    overwrite: bool,
    mask: Path | None = None,
    regions: Regions | None = None,
) -> None:
    if not scan.images:
        raise InputError("its row names no image; fill one in, or remove the row.")
    record, options = record_of(scan, settings.digest), settings.options
    with collected_warnings() as warnings, writing_to(out):
        result = segment(scan.images, **{**options, **replace(scan, mask=mask or scan.mask).keywords})
        result = replace(result, stem=scan.stem)
        if regions:
            result = with_labels(result, result.maps[LABELS].stored(), file_name(scan.stem, LABELS), regions)
        # After a crash the record must vouch for no result, yet still tell which images a mask was drawn on.
        if earlier := read_record(out, scan):
            write_record(out, scan, Record(UNFINISHED, earlier.stamps, earlier.contents))
        save_result(
            result, out / scan.folder, overwrite=True, keep_unreplaced=not overwrite, threads=options["threads"]
        )
        write_record(out, scan, replace(record, warnings=warnings))
