"""A result with the fractions and volumes of its present labels, worked out in memory."""

import hashlib
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mriseg.api.regions import Regions
from mriseg.api.summary import remeasured
from mriseg.io.results.edited_labels import require_an_edit
from mriseg.io.results.maps import LABELS, MASK, Map, file_name, fraction_key, spread_out
from mriseg.measures import volumes as measures
from mriseg.measures.edits import corrected

if TYPE_CHECKING:
    from mriseg.api.result import Result


def up_to_date(result: "Result") -> "Result":
    """The result itself, unless its labels have been edited since they were last measured."""
    if not result.was_changed(LABELS):
        return result
    labels = result.maps[LABELS].stored()
    if hashlib.sha256(labels.tobytes(order="F")).hexdigest() == result.summary["edited_sha256"]:
        return result
    return with_labels(result, labels, file_name(result.stem, LABELS), result.stored_regions())


def with_labels(result: "Result", labels: np.ndarray, name: str, regions: Regions | None) -> "Result":
    """`name` is that of the labels' file, for messages."""
    model, grid = result.model, result.grid
    evidence, positions = result.evidence()
    voxels = corrected(model, evidence, positions, labels.ravel(order="F"))
    require_an_edit(name, labels, positions, voxels.unedited)
    places = measures.Voxels(voxels.positions, grid.shape, grid.affine)
    icv_ml = result.summary["measures"]["icv_ml"]
    found = measures.measure(model, voxels.fractions, voxels.atypical, places, result.atlas, result.warp, icv_ml)
    summary = remeasured(result.summary, model, voxels, found, labels, grid.voxel_ml)
    summary["regions"] = regions and regions.record(model.names, voxels, grid.voxel_ml)
    maps = {**result.maps, LABELS: Map(lambda: labels)}
    for key, shares in zip(map(fraction_key, model.names), voxels.fractions, strict=True):
        maps[key] = replace(maps[key], stored=partial(spread_out, shares, voxels.positions, grid))
    return replace(result, summary=summary, maps=maps, stored_regions=lambda: regions, has_new_fractions=True)


def mask_complaint(result: "Result", labels: np.ndarray) -> str | None:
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
