"""A result with the fractions and volumes of its present labels, worked out in memory."""

import hashlib
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from mriseg.api.summarising import labels_sha256, remeasured, with_lesions
from mriseg.atlas.atlas import WM
from mriseg.errors import InputError
from mriseg.io.lesion_mask import require_lesion_sized
from mriseg.io.results.edited_labels import require_an_edit
from mriseg.io.results.format_1 import with_stored_maps
from mriseg.io.results.maps import (
    CORTEX,
    LABELS,
    LESIONS,
    MASK,
    STRUCTURES,
    Map,
    file_name,
    fraction_key,
    lesion_maps,
    spread_out,
    structure_maps,
)
from mriseg.io.results.regions import Regions
from mriseg.io.results.result_data import ResultData
from mriseg.measures import volumes as measures
from mriseg.measures.edits import corrected
from mriseg.measures.structure_edits import last_measured, numbers_of, tissue_labels
from mriseg.measures.structures import Catalogue, divide
from mriseg.model.labelling import Classification, classify
from mriseg.model.lesions.predicate import are_lesions

AnyResult = TypeVar("AnyResult", bound=ResultData)


def up_to_date(result: AnyResult) -> AnyResult:
    """The result itself, unless its labels, structures or lesions have been edited since they were last measured."""
    painted = has_painted_structures(result) or has_painted_lesions(result)
    if not (painted or result.was_changed(LABELS)):
        return result
    labels = result.maps[LABELS].stored()
    if not painted and labels_sha256(labels) == result.typed_summary.edited_sha256:
        return result
    return with_labels(result, labels, file_name(result.stem, LABELS), result.stored_regions())


def has_painted_structures(result: ResultData) -> bool:
    return STRUCTURES in result.maps and result.was_changed(STRUCTURES)


def has_painted_lesions(result: ResultData) -> bool:
    return LESIONS in result.maps and result.was_changed(LESIONS)


def with_labels(result: AnyResult, labels: np.ndarray, name: str, regions: Regions | None) -> AnyResult:
    """`name` is that of the labels' file, for messages."""
    model, grid = result.model, result.grid
    evidence, positions = result.evidence()
    original = classify(model, evidence)
    if not evidence.rates.mixing:
        original = with_stored_maps(model, evidence, original, positions, result.maps)
    require_an_edit(name, labels, positions, model.labels_for(original.classes))
    painted = None
    if has_painted_structures(result):
        labels, painted = _following_structures(result, labels, name, original)
    outlined = None
    if has_painted_lesions(result):
        labels, outlined = _following_lesions(result, labels, original)
    voxels = corrected(model, evidence, original, positions, labels.ravel(order="F"))
    # A voxel that was added outside the mask is on the side, and in the regions, of the nearest one inside.
    evidence = evidence[measures.Voxels(voxels.positions, grid.shape, grid.affine).stand_ins(len(positions))]
    found = measures.measure(
        model, evidence, voxels.fractions, voxels.atypical, grid.voxel_ml, result.typed_summary.measures
    )
    division = None
    if result.typed_summary.structures:
        own = None if painted is None else painted[voxels.positions]
        division = divide(model, evidence, voxels.labels, voxels.fractions, own)
    is_lesion, redrawn = None, np.empty(0, int)
    if evidence.lesions is not None:
        ours = are_lesions(evidence.lesions) & (voxels.labels == model.labels[WM])
        ours[len(positions) :] = False
        is_lesion = ours if outlined is None else outlined[voxels.positions]
        redrawn = np.flatnonzero(is_lesion != ours)
    summary = remeasured(result.typed_summary, model, voxels, division, found, labels, redrawn, grid.voxel_ml)
    summary = with_lesions(summary, evidence, division, is_lesion, voxels.positions, grid)
    if summary.edited_sha256 == result.typed_summary.edited_sha256:  # an earlier release's numbers stand until an edit
        summary = result.typed_summary
    summary = replace(summary, regions=regions.measured(model.names, voxels, grid.voxel_ml) if regions else None)
    maps = {**result.maps, LABELS: Map(lambda: labels), **structure_maps(division, voxels.positions, grid)}
    maps |= lesion_maps(is_lesion, voxels.positions, grid)
    for key, shares in zip(map(fraction_key, model.names), voxels.fractions, strict=True):
        maps[key] = replace(maps[key], stored=partial(spread_out, shares, voxels.positions, grid))
    return replace(result, typed_summary=summary, maps=maps, stored_regions=lambda: regions, has_new_fractions=True)


def _following_structures(
    result: ResultData, labels: np.ndarray, name: str, original: Classification
) -> tuple[np.ndarray, np.ndarray]:
    """The labels with the tissues of the painted structures, and those structures' numbers as a flat image.

    The two images agreed when they were last measured. Where they no longer do, the one that has changed is followed.
    """
    model, grid, (evidence, positions) = result.model, result.grid, result.evidence()
    catalogue, own_name = Catalogue(model, evidence.regions), file_name(result.stem, STRUCTURES)
    painted = numbers_of(catalogue, result.maps[STRUCTURES].stored().ravel(order="F"))
    merged, unedited = labels.flatten(order="F"), model.labels_for(original.classes)
    clashes = np.flatnonzero(~catalogue.allowed[merged, painted])
    if not len(clashes):
        return labels, painted

    before, predicted = _earlier_labels(result, original, clashes)
    repainted = ~catalogue.allowed[before, painted[clashes]]
    if count := np.count_nonzero(repainted & (merged[clashes] != before)):
        raise InputError(
            f"{own_name}: was edited, as was {name}, and they give {count} voxels different tissues; "
            "make them agree, or undo one edit."
        )
    merged[clashes[repainted]] = tissue_labels(catalogue, painted[clashes], predicted)[repainted]
    if not merged.any():
        raise InputError(f"{own_name}: has no labels left; undo the edit, or move the file elsewhere.")
    labels = merged.reshape(grid.shape, order="F")
    require_an_edit(own_name, labels, positions, unedited)
    return labels, painted


def _following_lesions(
    result: ResultData, labels: np.ndarray, original: Classification
) -> tuple[np.ndarray, np.ndarray]:
    """The labels with white matter under the painted lesions, and those lesions as a flat image.

    A lesion whose label has been changed since it was last measured follows that label, and is one no longer.
    """
    outlined, merged = result.maps[LESIONS].stored().ravel(order="F") > 0, labels.flatten(order="F")
    require_lesion_sized(file_name(result.stem, LESIONS), int(outlined.sum()), len(original.classes))
    clashes = np.flatnonzero(outlined & (merged != result.model.labels[WM]))
    relabelled = merged[clashes] != _earlier_labels(result, original, clashes)[0]
    outlined[clashes[relabelled]], merged[clashes[~relabelled]] = False, result.model.labels[WM]
    return merged.reshape(labels.shape, order="F"), outlined


def _earlier_labels(result: ResultData, original: Classification, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the flat positions `wanted`, the labels as they were last measured, and as the predicates gave them."""
    model, positions = result.model, result.evidence()[1]

    def at_wanted(values: np.ndarray) -> np.ndarray:
        return spread_out(values, positions, result.grid).ravel(order="F")[wanted]

    saved = np.array([result.maps[fraction_key(each)].stored().ravel(order="F")[wanted] for each in model.names])
    predicted = at_wanted(model.labels_for(original.classes))
    return last_measured(model, saved, np.array([at_wanted(row) for row in original.fractions]), predicted), predicted


def cortex_complaint(result: ResultData) -> str | None:
    """What to tell a user who has edited the parcels. Saving them again unchanged is no edit."""
    if CORTEX not in result.maps or not result.was_changed(CORTEX):
        return None
    name, content = file_name(result.stem, CORTEX), result.maps[CORTEX].encoded(result.grid, CORTEX)
    if hashlib.sha256(content).hexdigest() == result.typed_summary.files.get(name):
        return None
    return (
        f"{name}: was edited, but the parcels' volumes follow only edits of the tissues and structures; "
        "move it elsewhere, and give it to `mriseg measure` as --regions."
    )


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
