"""Adds cortical thickness to a result: a map, and its means in the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from mriseg.atlas.atlas import GM, SIDES, TISSUES, WM
from mriseg.atlas.labels import labels_in
from mriseg.errors import InputError, SegmentationError
from mriseg.flags import Code, Flag
from mriseg.io.results.maps import CORTEX, LABELS, STRUCTURES, THICKNESS, Map, fraction_key, spread_out
from mriseg.io.results.result_data import ResultData
from mriseg.io.results.summary import LobeSummary, ParcelSummary, Summary, rounded
from mriseg.measures.thickness import DEFINITIONS
from mriseg.measures.thickness.means import Columns
from mriseg.measures.thickness.projection import REACH_MM, thickness_of
from mriseg.measures.thickness.ribbon import Ribbon
from mriseg.measures.thickness.unmixing import NO_ROW, unmixed
from mriseg.model.model import Mode, Model
from mriseg.model.naming import name_by_contrast
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.scan import file_positions, in_working_order
from mriseg.resampling import Image, bounding_box

AnyResult = TypeVar("AnyResult", bound=ResultData)
Part = TypeVar("Part", LobeSummary, ParcelSummary)

_MARGIN = 2  # voxels round the brain, so that its edge is not taken for that of the field of view
_LONGEST_VOXEL_MM = 1.55  # a voxel that is longer than thin cortex is thick often holds all three tissues
_LEAST_MEASURED = 0.75  # of the cortex; a healthy brain at 1 mm has nearly all


def with_first_thickness(result: AnyResult, name: str) -> AnyResult:
    """Of a fresh result, with flags for whatever makes it doubtful. `name` is the scan's."""
    if min(result.grid.shape) == 1:
        raise InputError(f"{name}: is a single slice, which cuts the cortex at any angle; leave out --thickness.")
    if not (classes := _tissue_classes(result.model)):
        raise SegmentationError(
            f"{name}: its classes are not CSF, GM and WM, which --thickness needs; "
            "use the 3 tissues, and without the atlas name the --contrast."
        )
    result, measured = _measured(result, np.empty(0, np.int32))
    flags = []
    if not _knows_cortex(result):
        sheet = "grey matter" if result.model.mode is Mode.TISSUES else result.model.names[classes[GM]]
        sentence = f"Only the shipped atlas knows the cerebral cortex, so the thickness is that of all {sheet}."
        flags.append(Flag(Code.ATLAS, sentence))
    if (longest := result.grid.spacing.max()) > _LONGEST_VOXEL_MM:
        sentence = f"Voxels of {longest:.2g} mm hide narrow sulci and gyri, so the cortical thickness is unreliable."
        flags.append(Flag(Code.GEOMETRY, sentence))
    if measured < _LEAST_MEASURED:
        sentence = (
            f"{1 - measured:.0%} of the cortex has no thickness, since it reaches over {REACH_MM:g} mm from white "
            "matter, or runs out of view; the means are those of the rest."
        )
        flags.append(Flag(Code.IMPLAUSIBLE, sentence))
    return replace(result, typed_summary=result.typed_summary.with_flags(flags))


def with_edited_thickness(result: AnyResult, edited: np.ndarray) -> AnyResult:
    """`edited` are the voxels that were relabelled by hand, as flat Fortran indices."""
    return _measured(result, edited)[0]


def _tissue_classes(model: Model) -> list[int]:
    """Those of CSF, GM and WM, if there are such. Three that do not lie as in a brain have only their contrast."""
    if model.mode is Mode.TISSUES:
        return list(range(len(TISSUES)))
    order, named = name_by_contrast(model.centres, model.contrasts)
    return order if named[GM].tissue and not model.atlas else []


def _knows_cortex(result: ResultData) -> bool:
    return bool(result.atlas and result.typed_summary.parcels)


def _measured(result: AnyResult, edited: np.ndarray) -> tuple[AnyResult, float]:
    """And the share of the cortex's voxels that have a thickness."""
    with threadpool_limits(1):  # `load` has not limited BLAS, whose sums depend on its threads
        ribbon = _ribbon(result, edited)
        columns = Columns.of(ribbon, thickness_of(ribbon))
    grid, summary = result.grid, result.typed_summary
    positions = file_positions(ribbon.fractions.holding(ribbon.cortex), grid.shape, grid.affine)
    stored = columns.thickness.astype(np.float16).astype(np.float32)  # three figures, which compress well
    maps = {**result.maps, THICKNESS: Map(partial(spread_out, stored, positions, grid))}
    measures = dict.fromkeys(DEFINITIONS) | {"thickness_mm": _rounded(columns.mean())}
    summary = replace(summary, measures={**summary.measures, **measures})
    if _knows_cortex(result):
        structures, parcels = (maps[key].stored().ravel(order="F")[positions] for key in (STRUCTURES, CORTEX))
        summary = _with_parts(summary, columns, structures, parcels)
    return replace(result, typed_summary=summary, maps=maps), np.count_nonzero(stored) / max(len(stored), 1)


def _ribbon(result: ResultData, edited: np.ndarray) -> Ribbon:
    """In the box round the brain, and in one voxel order whatever the file's."""
    model, maps, grid, classes = result.model, result.maps, result.grid, _tissue_classes(result.model)
    whole = in_working_order(Image(maps[LABELS].stored(), grid.affine))
    labels = whole.cropped(box := bounding_box(whole.data, _MARGIN))

    def working(volume: np.ndarray) -> np.ndarray:
        return in_working_order(Image(volume, grid.affine)).cropped(box).data

    def with_painted(tissue: int) -> list[int]:
        return [classes[tissue], *(index for index in model.painted if model.classes[index].tissue == TISSUES[tissue])]

    keys = [[fraction_key(model.names[index]) for index in with_painted(tissue)] for tissue in (GM, WM)]
    steps = np.array([sum(working(maps[key].stored()) for key in own) for own in keys])
    grey_and_white = labels.holding(steps / np.float32(FRACTION_STEPS))
    if _knows_cortex(result):
        ribbon = Ribbon.of_cerebrum(grey_and_white, working(maps[STRUCTURES].stored()))
    else:
        ribbon = Ribbon.of_all_grey(grey_and_white, np.isin(labels.data, np.take(model.labels, with_painted(GM))))

    evidence, positions = result.evidence()
    rows = np.full(np.prod(grid.shape), NO_ROW, np.int32)
    rows[positions] = np.arange(len(positions))
    rows[edited] = NO_ROW
    return unmixed(ribbon, model, classes, evidence, working(rows.reshape(grid.shape, order="F")), labels.data)


def _with_parts(summary: Summary, columns: Columns, structures: np.ndarray, parcels: np.ndarray) -> Summary:
    """A part whose volume is unknown, since the scan does not hold it whole, gets no thickness."""
    measures = dict(summary.measures)
    for side, mean in zip(SIDES, columns.means(structures, [[label] for label in labels_in("cortex")]), strict=True):
        if summary.structures[f"{side.title()}-Cerebral-Cortex"].volume_ml is not None:
            measures[f"thickness_{side}_mm"] = _rounded(mean)

    def measured(parts: Mapping[str, Part], groups: Sequence[Sequence[int]]) -> dict[str, Part]:
        return {
            name: replace(part, thickness_mm=None if part.volume_ml is None else _rounded(mean))
            for (name, part), mean in zip(parts.items(), columns.means(parcels, groups), strict=True)
        }

    in_lobes: dict[str, list[int]] = {name: [] for name in summary.lobes}
    for name, parcel in summary.parcels.items():
        in_lobes[f"{name.partition('-')[0]}-{parcel.lobe}-lobe".title()].append(parcel.label)
    return replace(
        summary,
        measures=measures,
        lobes=measured(summary.lobes, list(in_lobes.values())),
        parcels=measured(summary.parcels, [[parcel.label] for parcel in summary.parcels.values()]),
    )


def _rounded(mean: float | None) -> float | None:
    return None if mean is None else rounded(mean)
