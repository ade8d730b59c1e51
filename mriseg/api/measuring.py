"""Measuring a saved result again: after its labels were corrected by hand, or by region."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from mriseg.api.outputs import FOLLOWING_THE_LABELS, FOLLOWING_THE_REGIONS, region_files, result_files
from mriseg.api.remeasuring import cortex_complaint, mask_complaint, with_labels
from mriseg.api.result import Result, read_result
from mriseg.errors import InputError
from mriseg.io import Source, find_result, read_labels
from mriseg.io.results.edited_labels import read_edited
from mriseg.io.results.maps import CORTEX, LABELS, LESIONS, MASK, STRUCTURES, file_name
from mriseg.io.results.regions import REGIONS, REGIONS_TABLE_ENDING, read_regions
from mriseg.io.results.store import finish_interrupted, revise, was_interrupted
from mriseg.log import log
from mriseg.parallel import using_threads


def measure(
    result: str | os.PathLike[str],
    *,
    labels: Source | None = None,
    regions: Source | None = None,
    regions_space: str | None = None,
    threads: int | None = None,
) -> Result:
    """Bring a saved result's fractions, volumes and report up to date with its labels, in place, and return it.

    A voxel whose label was changed counts as pure tissue, and the rest keep their fractions. The structures and
    lesions follow an edit of the labels, and the labels an edit of either. An edited mask or parcels are refused.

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
    paths = {
        key: folder / file_name(saved.stem, key) for key in (LABELS, STRUCTURES, CORTEX, LESIONS) if key in saved.maps
    }
    changed = unfinished or not all(map(Path.exists, paths.values())) or any(map(saved.was_changed, (*paths, MASK)))
    if labels is None and regions is None and not changed:
        return saved
    source = own if labels is None else labels
    with using_threads(threads):
        current = read_edited(source, saved.model, saved.grid)
        if complaint := mask_complaint(saved, current) or cortex_complaint(saved):
            raise InputError(complaint)
        if regions is None:
            parcellation = saved.stored_regions()
        else:
            brain = (saved.maps[MASK].stored() > 0) | (current > 0)
            parcellation = read_regions(regions, regions_space, saved.stem, saved.grid, brain, saved.atlas, saved.warp)
        name = Path(source).name if isinstance(source, str | os.PathLike) else "The label image"
        updated = with_labels(saved, current, name, parcellation)
        before, after = saved.typed_summary, updated.typed_summary
        files = region_files(updated)
        if unfinished or after.edited_sha256 != before.edited_sha256:
            files |= result_files(updated, FOLLOWING_THE_LABELS)
        elif after.regions != before.regions:
            files |= result_files(updated, FOLLOWING_THE_REGIONS)
        for key, path in paths.items():
            if not _holds(path, updated.maps[key].stored()):
                files[path.name] = updated.maps[key].encoded(saved.grid, key)
    if files or after != before:
        changes = dict.fromkeys([file_name(saved.stem, REGIONS), saved.stem + REGIONS_TABLE_ENDING]) | files
        sources = [regions] if isinstance(regions, str | os.PathLike) else []
        for notice in revise(folder, saved.stem, changes, before, after, inputs=sources):
            log.warning(notice)
    return read_result(result)


def _holds(path: Path, labels: np.ndarray) -> bool:
    with suppress(InputError):  # other labels may be given in place of a file that is lost or spoilt
        return np.array_equal(read_labels(path).data, labels)
    return False
