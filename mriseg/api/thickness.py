"""Adds cortical thickness to a result: a map, and its means in the summary."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from mriseg.atlas.atlas import GM, SIDES, TISSUES, WM
from mriseg.atlas.labels import labels_in
from mriseg.errors import InputError, SegmentationError
from mriseg.flags import Code, Flag
from mriseg.io import Grid
from mriseg.io.results.maps import CORTEX, LABELS, STRUCTURES, THICKNESS, Map, fraction_key, spread_out
from mriseg.io.results.result_data import ResultData
from mriseg.io.results.summary import Summary, rounded
from mriseg.measures.thickness.means import Columns
from mriseg.measures.thickness.projection import REACH_MM, thickness_of
from mriseg.measures.thickness.ribbon import Ribbon
from mriseg.measures.thickness.unmixing import NO_ROW, unmixed
from mriseg.model.model import Model
from mriseg.model.naming import name_by_contrast
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.scan import file_positions, in_working_order
from mriseg.resampling import Image, bounding_box

AnyResult = TypeVar("AnyResult", bound=ResultData)

_MARGIN = 2  # voxels round the brain, so that its edge is not taken for that of the field of view
_LONGEST_VOXEL_MM = 1.55  # beyond 1.5 mm, thin cortex on generated sheets comes out more than 0.2 mm too thick
_LEAST_MEASURED = 0.75  # of the cortex; a healthy brain at 1 mm has 0.97 or more


def with_first_thickness(result: AnyResult, name: str) -> AnyResult:
    """Of a fresh result, with flags for whatever makes it doubtful. `name` is the scan's."""
    flags = _flags_of_scan(name, result.model, result.grid)
    result, measured = _measured(result, None)
    if measured < _LEAST_MEASURED:
        sentence = (
            f"{1 - measured:.0%} of the cortex has no thickness, since it is over {REACH_MM:g} mm from white matter, "
            "or runs out of view; the means are those of the rest."
        )
        flags.append(Flag(Code.IMPLAUSIBLE, sentence))
    return replace(result, typed_summary=result.typed_summary.with_flags(flags))


def with_edited_thickness(result: AnyResult, edited: np.ndarray) -> AnyResult:
    """`edited` are the voxels that were relabelled by hand, as flat Fortran indices."""
    return _measured(result, edited)[0]


def _flags_of_scan(name: str, model: Model, grid: Grid) -> list[Flag]:
    """Raises if thickness cannot be measured at all."""
    if min(grid.shape) == 1:
        raise InputError(f"{name}: is a single slice, which cuts the cortex at any angle; leave out --thickness.")
    _, grey, white = _classes_of_tissues(model)
    if not (grey and white):
        raise SegmentationError(
            f"{name}: no class is {'WM' if grey else 'GM'}, which --thickness needs; "
            "use the 3 tissues, and without the atlas name the --contrast."
        )
    flags = []
    if (sheet := model.classes[grey[0]]).tissue is None:
        sentence = f"The thickness is that of {sheet.name}, which is taken for grey matter by its brightness alone."
        flags.append(Flag(Code.CONTRAST, sentence))
    if (longest := grid.spacing.max()) > _LONGEST_VOXEL_MM:
        sentence = f"Voxels of {longest:.2g} mm hide narrow sulci and gyri, so the cortical thickness is unreliable."
        flags.append(Flag(Code.GEOMETRY, sentence))
    return flags


def _measured(result: AnyResult, edited: np.ndarray | None) -> tuple[AnyResult, float]:
    """And the share of the cortex's voxels that have a thickness."""
    grid, labels = result.grid, result.maps[LABELS].stored()
    box = bounding_box(in_working_order(Image(labels, grid.affine)).data, _MARGIN)

    def working(volume: np.ndarray) -> Image:
        return in_working_order(Image(volume, grid.affine)).cropped(box)

    with threadpool_limits(1):  # `load` has not limited BLAS, whose sums depend on its threads
        ribbon = _ribbon(result, working, edited)
        columns = Columns.of(ribbon, thickness_of(ribbon))
    positions = file_positions(ribbon.fractions.holding(ribbon.cortex), grid.shape, grid.affine)
    stored = columns.thickness.astype(np.float16).astype(np.float32)  # three figures, which compress well
    maps = {**result.maps, THICKNESS: Map(partial(spread_out, stored, positions, grid))}
    summary = result.typed_summary
    measures = {"thickness_mm": columns.mean(), "thickness_left_mm": None, "thickness_right_mm": None}
    summary = replace(summary, measures={**summary.measures, **{name: _mm(mm) for name, mm in measures.items()}})
    if result.atlas and summary.parcels:
        structures, parcels = (maps[key].stored().ravel(order="F")[positions] for key in (STRUCTURES, CORTEX))
        summary = _with_parts(summary, columns, structures, parcels)
    return replace(result, typed_summary=summary, maps=maps), np.count_nonzero(stored) / max(len(stored), 1)


def _classes_of_tissues(model: Model) -> list[list[int]]:
    """For CSF, GM and WM. Three classes that are not laid out as a brain's have no tissue, and go by their contrast."""
    if any(entry.tissue for entry in model.classes):
        return [[index for index, entry in enumerate(model.classes) if entry.tissue == name] for name in TISSUES]
    order, named = name_by_contrast(model.centres, model.contrasts)
    return [[index for index, entry in zip(order, named, strict=True) if entry.tissue == name] for name in TISSUES]


def _ribbon(result: ResultData, working: Callable[[np.ndarray], Image], edited: np.ndarray | None) -> Ribbon:
    model, maps, classes = result.model, result.maps, _classes_of_tissues(result.model)
    labels = working(maps[LABELS].stored())
    keys = [[fraction_key(model.names[index]) for index in classes[tissue]] for tissue in (GM, WM)]
    grey_and_white = labels.holding(np.array([sum(working(maps[key].stored()).data for key in own) for own in keys]))
    grey_and_white = labels.holding(grey_and_white.data / np.float32(FRACTION_STEPS))
    if result.atlas and STRUCTURES in maps:
        ribbon = Ribbon.of_cerebrum(grey_and_white, working(maps[STRUCTURES].stored()).data)
    else:
        ribbon = Ribbon.of_all_grey(grey_and_white, np.isin(labels.data, np.take(model.labels, classes[GM])))

    learnt = [[index for index in own if index not in model.painted] for own in classes]
    if any(len(own) != 1 for own in learnt):  # a tissue that is several clusters has no one intensity
        return ribbon
    evidence, positions = result.evidence()
    rows = np.arange(len(positions), dtype=np.int32)
    if edited is not None:
        rows[np.isin(positions, edited, kind="table")] = NO_ROW
    rows = working(spread_out(rows - NO_ROW, positions, result.grid)).data + NO_ROW
    return unmixed(ribbon, model, [index for (index,) in learnt], evidence, rows, labels.data)


def _with_parts(summary: Summary, columns: Columns, structures: np.ndarray, parcels: np.ndarray) -> Summary:
    """A part whose volume is unknown, since the scan does not hold it whole, gets no thickness."""
    sides = {f"thickness_{side}_mm": summary.structures[f"{side.title()}-Cerebral-Cortex"] for side in SIDES}
    by_side = columns.means(structures, [[label] for label in labels_in("cortex")])
    measures = {name: _mm(mm, side.volume_ml) for (name, side), mm in zip(sides.items(), by_side, strict=True)}

    def measured(parts: dict, groups: list[list[int]]) -> dict:
        means = zip(parts.items(), columns.means(parcels, groups), strict=True)
        return {name: replace(part, thickness_mm=_mm(mm, part.volume_ml)) for (name, part), mm in means}

    def lobe_of(name: str) -> str:
        return f"{name.partition('-')[0]}-{summary.parcels[name].lobe}-lobe".title()

    in_lobes = [[p.label for name, p in summary.parcels.items() if lobe_of(name) == lobe] for lobe in summary.lobes]
    return replace(
        summary,
        measures={**summary.measures, **measures},
        lobes=measured(dict(summary.lobes), in_lobes),
        parcels=measured(dict(summary.parcels), [[parcel.label] for parcel in summary.parcels.values()]),
    )


def _mm(thickness: float | None, volume_ml: float | None = 0) -> float | None:
    return None if thickness is None or volume_ml is None else rounded(thickness)
