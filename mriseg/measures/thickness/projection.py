"""Projection-based thickness, after Dahnke, Yotter and Gaser (2013). The formulas are our reconstruction.

The distance from the white matter rises across the cortex until the fluid or, where a sulcus's banks touch, until
half-way to the other bank. That peak is the thickness of every voxel on the way to it. Here the way is a straight
column through the voxel, and each rise of the distance counts by the grey fraction there. So neither surface needs to
be placed exactly, and a film of fluid that is thinner than a voxel is left out.
"""

import numpy as np

from mriseg.measures.thickness.ribbon import DEEP, GREY, WHITE, Ribbon
from mriseg.measures.thickness.white_surface import NONE, WhiteSurface, unit_vectors
from mriseg.parallel import in_chunks
from mriseg.resampling import Image, blur, interpolate, transformed, within

REACH_MM = 7.0  # no cortex is this thick, so a longer column runs along it, and is not measured
_WORKING_MM = 1.0  # coarser voxels are interpolated towards this size, to find the white surface
_MOST_WORKING_VOXELS = 1_500_000  # of cortex; a human's has them at 0.75 mm, and more only cost time
_NEAR_CORTEX_BLUR, _NEAR_CORTEX = 0.6, 0.03  # the sigma in voxels, and the grey fraction, of where columns can pass
_NORMAL_WEIGHT = 2  # voxels; nearer the surface than this, its normal shows the way better than the voxel's offset
_DEPTH = 1.5  # voxel lengths below the white surface, to which partial volume spreads the cortex
_PURE = 0.99
_CHUNK = 1 << 15


def thickness_of(ribbon: Ribbon) -> np.ndarray:
    """Millimetres in each voxel of the ribbon's cortex. 0 elsewhere, and where no column could be measured."""
    fractions, thickness = ribbon.fractions, np.zeros(ribbon.cortex.shape, np.float32)
    working = fractions.holding(fractions.data[:DEEP]).coarsened(_working_mm(ribbon))
    near_cortex = blur(working.data[GREY], _NEAR_CORTEX_BLUR) > _NEAR_CORTEX
    surface = WhiteSurface.of(working.holding(working.data[WHITE]), near_cortex, REACH_MM)
    voxels = np.flatnonzero(ribbon.cortex)

    def fill(part: slice) -> None:
        centres = transformed(fractions.affine, np.array(np.unravel_index(voxels[part], fractions.shape)))
        patches = surface.nearest(centres)
        if not (reached := patches != NONE).any():
            return
        patches = patches[reached]
        feet, normals = surface.points[:, patches], surface.normals[:, patches]
        directions = unit_vectors(centres[:, reached] - feet + _NORMAL_WEIGHT * surface.voxel_mm * normals)
        above = _grey_above(fractions, surface, patches, directions)
        below = _grey_below(fractions, feet, -normals, surface.voxel_mm)
        thickness.flat[voxels[part][reached]] = np.fmax(above + below, 0)

    in_chunks(fill, len(voxels), _CHUNK)
    return _smoothed(thickness, surface.voxel_mm / fractions.spacing, surface.voxel_mm)


def _smoothed(thickness: np.ndarray, sigma: np.ndarray, least_mm: float) -> np.ndarray:
    """Evens out how each column happens to cross the voxels. Weighing by area keeps the mean."""
    is_measured = thickness > 0
    areas = is_measured / np.maximum(thickness, np.float32(least_mm))
    volumes, areas = blur(np.array([areas * thickness, areas]), sigma)
    return np.divide(volumes, areas, out=thickness, where=is_measured)


def _working_mm(ribbon: Ribbon) -> float:
    side = float(np.cbrt(ribbon.fractions.spacing.prod()))
    affordable = side * float(np.cbrt(np.count_nonzero(ribbon.cortex) / _MOST_WORKING_VOXELS))
    return max(min(side, _WORKING_MM), side / 2, affordable)


def _grey_below(fractions: Image, feet: np.ndarray, directions: np.ndarray, voxel_mm: float) -> np.ndarray:
    """(n,) millimetres of grey from the white surface inwards, as far as the middle of a thin blade of white."""
    step_mm, tissues = voxel_mm / 2, fractions.holding(fractions.data[:DEEP])
    total, going = np.zeros(feet.shape[1], np.float32), np.arange(feet.shape[1])
    before = tissues.at(feet)
    for count in range(1, 1 + round(_DEPTH * max(*fractions.spacing, voxel_mm) / step_mm)):
        here = tissues.at(feet[:, going] + count * step_mm * directions[:, going])
        whiter = here[WHITE] > before[WHITE]
        total[going] += whiter * (here[GREY] + before[GREY]) * (step_mm / 2)
        going, before = going[whiter], here[:, whiter]
    return total


def _grey_above(fractions: Image, surface: WhiteSurface, patches: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(n,) millimetres of grey from the white surface outwards. NaN if the column's end is not seen."""
    step_mm, to_voxels = surface.voxel_mm / 2, np.linalg.inv(fractions.affine)
    places, steps = surface.points[:, patches], step_mm * directions
    total = np.zeros(len(patches), np.float32)
    going: np.ndarray = np.arange(len(patches))
    before = fractions.at(places)
    distance, peak = np.zeros((2, len(patches)), np.float32)
    behind, nearest = patches, surface.nearest(places + steps, patches)
    for _ in range(int(REACH_MM / step_mm)):
        places = places + steps
        ahead = surface.nearest(places + steps, nearest)
        # Near the middle of a sulcus, a voxel's patch may be on the other bank from a place in it.
        new_distance = np.min([surface.distances(places, each) for each in (behind, nearest, ahead)], axis=0)
        new_distance = np.minimum(new_distance, distance + step_mm)
        voxels = transformed(to_voxels, places)
        here = interpolate(fractions.data, voxels)
        fluid, fluid_before = 1 - here.sum(axis=0), 1 - before.sum(axis=0)
        is_past_fluid = (fluid_before > 0.5) & (fluid < fluid_before)

        # Between two steps the distance may have risen and fallen again, each at a slope of 1.
        rise = np.maximum((distance + new_distance + step_mm) / 2 - peak, 0) * ~is_past_fluid
        total[going] += rise * (here[GREY] + before[GREY]) / 2
        peak += rise

        has_ended = is_past_fluid | (fluid > _PURE) | (new_distance < peak - step_mm / 2)
        is_blocked = ~within(voxels, fractions.shape) | (here[DEEP] > 0.5)
        total[going[is_blocked & ~has_ended & (fluid < 0.5)]] = np.nan
        kept = np.flatnonzero(~(has_ended | is_blocked))
        state: list[np.ndarray] = [going, places, steps, here, new_distance, peak, nearest, ahead]
        going, places, steps, before, distance, peak, behind, nearest = (part.take(kept, axis=-1) for part in state)
    total[going[before.sum(axis=0) > 0.5]] = np.nan
    return total
