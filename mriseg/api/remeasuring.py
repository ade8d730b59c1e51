"""A result with the fractions and volumes of its present labels, worked out in memory."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from mriseg.api.summarising import labels_sha256, remeasured
from mriseg.io.results.edited_labels import require_an_edit
from mriseg.io.results.format_1 import with_stored_maps
from mriseg.io.results.maps import LABELS, MASK, Map, file_name, fraction_key, spread_out
from mriseg.io.results.regions import Regions
from mriseg.io.results.result_data import ResultData
from mriseg.measures import volumes as measures
from mriseg.measures.edits import corrected
from mriseg.model.labelling import classify

AnyResult = TypeVar("AnyResult", bound=ResultData)


def up_to_date(result: AnyResult) -> AnyResult:
    """The result itself, unless its labels have been edited since they were last measured."""
    if not result.was_changed(LABELS):
        return result
    labels = result.maps[LABELS].stored()
    if labels_sha256(labels) == result.typed_summary.edited_sha256:
        return result
    return with_labels(result, labels, file_name(result.stem, LABELS), result.stored_regions())


def with_labels(result: AnyResult, labels: np.ndarray, name: str, regions: Regions | None) -> AnyResult:
    """`name` is that of the labels' file, for messages."""
    model, grid = result.model, result.grid
    evidence, positions = result.evidence()
    original = classify(model, evidence)
    if not evidence.rates.mixing:
        original = with_stored_maps(model, evidence, original, positions, result.maps)
    voxels = corrected(model, evidence, original, positions, labels.ravel(order="F"))
    require_an_edit(name, labels, positions, voxels.unedited)
    # A voxel that was added outside the mask is on the side, and in the regions, of the nearest one inside.
    evidence = evidence[measures.Voxels(voxels.positions, grid.shape, grid.affine).stand_ins(len(positions))]
    icv_ml = result.typed_summary.measures["icv_ml"]
    found = measures.measure(model, evidence, voxels.fractions, voxels.atypical, grid.voxel_ml, icv_ml)
    summary = remeasured(result.typed_summary, model, voxels, found, labels, grid.voxel_ml)
    if summary.edited_sha256 == result.typed_summary.edited_sha256:  # an earlier release's numbers stand until an edit
        summary = result.typed_summary
    summary = replace(summary, regions=regions.measured(model.names, voxels, grid.voxel_ml) if regions else None)
    maps = {**result.maps, LABELS: Map(lambda: labels)}
    for key, shares in zip(map(fraction_key, model.names), voxels.fractions, strict=True):
        maps[key] = replace(maps[key], stored=partial(spread_out, shares, voxels.positions, grid))
    return replace(result, typed_summary=summary, maps=maps, stored_regions=lambda: regions, has_new_fractions=True)


def mask_complaint(result: ResultData, labels: np.ndarray) -> str | None:
    """What to tell a user whose edit of the mask is not in the volumes. Saving it again unchanged is no edit."""
    if not result.was_changed(MASK):
        return None
    mask, positions = result.maps[MASK].stored() > 0, result.evidence()[1]
    segmented = spread_out(np.ones(len(positions), bool), positions, result.grid)
    if np.array_equal(mask, segmented) or np.array_equal(mask, labels > 0):
        return None
    return (
        f"{file_name(result.stem, MASK)}: was edited, and only segmenting again can follow a new mask; run "
        "`mriseg segment` with this file as --mask and with --overwrite, or rerun the cohort's participant level."
    )
