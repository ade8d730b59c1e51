"""Measuring a saved result again: after its labels were corrected by hand, or by region."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from mriseg.api.files import REPORT_ENDING, THUMBNAIL_ENDING, result_files
from mriseg.api.regions import REGIONS, REGIONS_TABLE_ENDING, place_regions, region_files
from mriseg.api.remeasuring import mask_complaint, with_labels
from mriseg.api.result import Result, read_result
from mriseg.api.subject import log
from mriseg.errors import InputError
from mriseg.io import Source, find_result, nifti_bytes, read_labels
from mriseg.io.results.edited_labels import read_edited
from mriseg.io.results.maps import LABELS, MASK, file_name
from mriseg.io.results.store import finish_interrupted, revise, was_interrupted
from mriseg.parallel import using_threads

_FOLLOWING_THE_LABELS = ("_probseg.nii.gz", "_description.md", REPORT_ENDING, THUMBNAIL_ENDING)
_FOLLOWING_THE_REGIONS = (REPORT_ENDING,)  # its methods paragraph tells of them


def measure(
    result: str | os.PathLike[str],
    *,
    labels: Source | None = None,
    regions: Source | None = None,
    regions_space: str | None = None,
    threads: int | None = None,
) -> Result:
    """Bring a saved result's fractions, volumes and report up to date with its labels, in place, and return it.

    A voxel whose label was changed counts as pure tissue, and the rest keep their fractions. An edited mask is
    refused, since only `segment` can follow it.

    Parameters
    ----------
    result
        A folder with one result, or any file of a result.
    labels
        Corrected labels, to take the place of STEM_dseg.nii.gz. By default that file, as it is now.
    regions
        A parcellation. Each region's volumes go to STEM_regions.tsv and to `summary["regions"]["table"]`.
    regions_space
        "scan" or "MNI". By default it is told from the parcellation, if it can be.
    """
    if not isinstance(result, str | os.PathLike):
        raise InputError(f"A {type(result).__name__} cannot be measured; save the result, and give its folder.")
    if regions_space and regions is None:
        raise InputError("a space was given for regions, but no regions; add --regions FILE.")
    for notice in finish_interrupted(result):
        log.warning(notice)
    folder, saved = find_result(result)[0], read_result(result)
    own = folder / file_name(saved.stem, LABELS)
    unfinished = was_interrupted(folder, saved.stem)
    changed = unfinished or not own.exists() or saved.was_changed(LABELS) or saved.was_changed(MASK)
    if labels is None and regions is None and not changed:
        return saved
    source = own if labels is None else labels
    with using_threads(threads):
        current = read_edited(source, saved.model, saved.grid)
        if complaint := mask_complaint(saved, current):
            raise InputError(complaint)
        placed = saved.stored_regions() if regions is None else place_regions(regions, regions_space, saved, current)
        name = Path(source).name if isinstance(source, str | os.PathLike) else "The label image"
        updated = with_labels(saved, current, name, placed)
        files = region_files(updated, placed)
        if unfinished or updated.summary["edited_sha256"] != saved.summary["edited_sha256"]:
            files |= _redrawn(updated, _FOLLOWING_THE_LABELS)
        elif updated.summary["regions"] != saved.summary["regions"]:
            files |= _redrawn(updated, _FOLLOWING_THE_REGIONS)
        if not _holds(own, current):
            files[own.name] = nifti_bytes(saved.grid, current, labels=True)
    if files or updated.summary != saved.summary:
        changes = dict.fromkeys([file_name(saved.stem, REGIONS), saved.stem + REGIONS_TABLE_ENDING]) | files
        sources = [regions] if isinstance(regions, str | os.PathLike) else []
        for notice in revise(folder, saved.stem, changes, saved.summary, updated.summary, inputs=sources):
            log.warning(notice)
    return read_result(result)


def _redrawn(result: Result, endings: tuple[str, ...]) -> dict[str, bytes]:
    evidence = (*result.evidence(), result.warp)
    files = result_files(result.stem, result.summary, result.model, result.grid, result.maps, evidence)
    files |= result.mni.files(result.stem) if result.mni else {}
    return {name: content for name, content in files.items() if name.endswith(endings)}


def _holds(path: Path, labels: np.ndarray) -> bool:
    with suppress(InputError):  # other labels may be given in place of a file that is lost or spoilt
        return np.array_equal(read_labels(path).data, labels)
    return False
