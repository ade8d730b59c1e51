"""A finer registration of the middle of the brain, where the nuclei's borders are too faint to be found unaided."""

import itertools

import numpy as np

from mriseg.atlas.atlas import CSF, Atlas
from mriseg.preprocess.registration.nonlinear import Stage, Warp, demons, symmetric_forces
from mriseg.resampling import Image, along_axes, blurring, interpolate, transformed

STAGE = Stage(1.5, 7, 3.0, 1.0, momentum=0.6)
LOCAL_MEAN_MM = 2.5  # a difference broader than this is the scan's own regional contrast, and not a misplaced edge
MARGIN_MM = 12  # of the template's box, which is left for the displacement to reach into
TISSUE_RANGE = 1.3  # what the tissues' levels are scaled to span; noise is then too flat to drive the displacement
FADE_VOXELS = 3  # over which the change falls to nothing at the box's faces


def register_deep(atlas: Atlas, warp: Warp, mask: Image, values: np.ndarray, levels: np.ndarray) -> Warp:
    """`warp`, refined on the corrected `values` (n,) of the mask's voxels, whose tissues have these `levels` (3,)."""
    detail, unit = atlas.maps("deep-template"), np.ptp(levels) / TISSUE_RANGE
    template = detail.holding(_in_contrast(detail.data[0], (levels / unit).tolist()))
    lattice = mask.lattice(STAGE.voxel_mm)
    box = _box_of(template, warp, lattice)
    if min(edge.stop - edge.start for edge in box) <= 2 * FADE_VOXELS:  # the scan shows too little of it
        return warp
    scan = np.full(mask.shape, levels[CSF], np.float32)
    scan[mask.data] = values
    target = mask.holding(scan).coarsened(STAGE.voxel_mm, box=box)

    to_millimetres = target.affine.copy()
    to_millimetres[:3, 3] = 0
    start = transformed(np.linalg.inv(to_millimetres), warp.shift.on_grid_of(target))
    to_template = np.linalg.inv(warp.affine @ template.affine) @ target.affine
    change = _register(target.data / np.float32(unit), template.data, to_template, start) - start
    x, y, z = (np.clip(np.minimum(np.arange(size), np.arange(size)[::-1]) / FADE_VOXELS, 0, 1) for size in target.shape)
    shift = warp.shift.on_grid_of(lattice)
    shift[:, *box] += transformed(to_millimetres, change * (x[:, None, None] * y[:, None] * z).astype(np.float32))
    return Warp(warp.affine, lattice.holding(shift))


def _in_contrast(detail: np.ndarray, levels: list[float]) -> np.ndarray:
    """The template has 0 for fluid, a half for grey matter and 1 for white."""
    fluid, grey, white = levels
    return fluid + 2 * (grey - fluid) * detail + 2 * (white - 2 * grey + fluid) * np.maximum(detail - 0.5, 0)


def _box_of(template: Image, warp: Warp, lattice: Image) -> tuple[slice, ...]:
    ends = zip(MARGIN_MM / template.spacing, template.shape - MARGIN_MM / template.spacing, strict=True)
    to_lattice = np.linalg.solve(lattice.affine, warp.affine @ template.affine)
    corners = transformed(to_lattice, np.array(list(itertools.product(*ends))).T).clip(0, np.c_[list(lattice.shape)])
    return tuple(slice(int(line.min()), int(line.max())) for line in corners)


def _register(fixed: np.ndarray, template: np.ndarray, to_template: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The displacement (3, ...) in the fixed image's voxels."""
    fixed_gradient, local = np.stack(np.gradient(fixed)), blurring(fixed.shape, LOCAL_MEAN_MM / STAGE.voxel_mm)
    forces = np.empty((4, *fixed.shape), np.float32)

    def forces_at(voxels: np.ndarray) -> np.ndarray:
        moved = interpolate(template, transformed(to_template, voxels))
        difference = fixed - moved
        difference -= along_axes(difference, local)
        return symmetric_forces(fixed_gradient + np.gradient(moved), difference, 1, forces)

    return demons(start, forces_at, STAGE)
