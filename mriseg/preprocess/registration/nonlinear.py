"""Nonlinear registration of the atlas to a scan by demons, so that the priors follow its ventricles and nuclei."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mriseg.preprocess.registration.affine import AffineFit
from mriseg.preprocess.registration.linear import Overview
from mriseg.resampling import Image, along_axes, blur, blurring, bounding_box, interpolate, transformed

_OVER_RELAXATION = 1.5  # smoothing shortens each update, so it is lengthened again
_DAMPING = 0.02  # a squared gradient per voxel; flatter regions hardly drive the displacement
_FOREGROUND = 0.05  # of bright tissue's intensity; the grid is cropped to what is brighter
_FIT_MARGIN_MM = 15  # the template's contrast is fitted this far out from the brain, which takes in the skull
_BIAS_SIGMA_MM = 22  # of the rough bias field: the smoothed ratio of the scan to the template
_BIAS_RANGE = (0.4, 2.5)  # a ratio beyond this is a mismatch of anatomy
_ATLAS_RESOLUTION_MM = 3  # the atlas is already as smooth as a scan with such voxels


@dataclass(frozen=True)
class Warp:
    """A point x of the scan, in millimetres, corresponds to the atlas at inverse(affine) applied to x + shift(x)."""

    affine: np.ndarray  # atlas millimetres to scan millimetres
    shift: Image  # the displacement field: three channels, in millimetres

    def to_atlas(self, points: np.ndarray) -> np.ndarray:
        """Atlas millimetres of scan `points` (3, ...)."""
        return transformed(np.linalg.inv(self.affine), points + self.shift.at(points))

    def carry(self, maps: Image, grid: Image) -> Image:
        """Atlas maps resampled onto a grid whose axes are parallel to the scan's."""
        aligned = Image(maps.data, self.affine @ maps.affine)
        return grid.holding(aligned.at(grid.points() + self.shift.on_grid_of(grid)))


@dataclass(frozen=True)
class Stage:
    """One level of demons. Each update is smoothed with a sigma of `fluid_mm`, and the field with `elastic_mm`."""

    voxel_mm: float
    steps: int
    fluid_mm: float
    elastic_mm: float
    momentum: float = 0.0  # the share of each step that is repeated in the next, so that fewer are needed


SKULL_STRIPPING_STAGES = (Stage(6, 10, 14.0, 7.0),)  # stiff, or the cortex would slide onto the scalp
TISSUE_STAGES = (Stage(6, 10, 8.0, 3.5, momentum=0.5), Stage(3, 6, 4.5, 2.0, momentum=0.5))


def register_nonlinear(affine_fit: AffineFit, scan: Overview, whole_head: bool, stages: tuple[Stage, ...]) -> Warp:
    """Refine an affine registration, against a template that is synthesised in the scan's own contrast."""
    warp = Warp(affine_fit.matrix, scan.holding(np.zeros((3, 1, 1, 1), np.float32)))
    maps, depth = affine_fit.atlas.appearance(whole_head), affine_fit.atlas.maps("depth")
    for stage in stages:
        fixed = scan.coarsened(stage.voxel_mm)
        fixed = fixed.cropped(bounding_box(fixed.data > _FOREGROUND, 2))
        in_view = scan.in_view(transformed(np.linalg.inv(scan.affine), fixed.points())).astype(np.float32)
        fixed, template = _match_intensities(warp, fixed, in_view, maps, depth)
        warp = register_stage(warp, fixed, template, in_view, stage)
    return warp


def demons(displacement: np.ndarray, forces_at: Callable[[np.ndarray], np.ndarray], stage: Stage) -> np.ndarray:
    """Iterate on a `displacement` (3, ...) in voxels.

    `forces_at` takes the displaced voxel coordinates, and gives four channels: the demons force's numerator, which is
    a vector, and its denominator.
    """
    # Our own: SimpleITK's demons is slower (docs/figures.md), and cannot match several tissue maps at once.
    shape = displacement.shape[1:]
    voxels = np.indices(shape, np.float32)
    fluid = blurring(shape, stage.fluid_mm / stage.voxel_mm)
    elastic = blurring(shape, stage.elastic_mm / stage.voxel_mm)
    earlier = displacement
    for _ in range(stage.steps):
        # Smoothing before dividing lets a strong edge move the featureless region round it.
        forces = along_axes(forces_at(voxels + displacement), fluid)
        update = forces[:3] * (_OVER_RELAXATION / (forces[3] + np.float32(_DAMPING)))
        if stage.momentum:
            update += (displacement - earlier) * np.float32(stage.momentum)
        update += displacement
        earlier, displacement = displacement, along_axes(update, elastic)
    return displacement


def symmetric_forces(
    gradient: np.ndarray, difference: np.ndarray, weight: np.ndarray | float, out: np.ndarray
) -> np.ndarray:
    """The four channels that `demons` takes, from the sum of the two images' gradients."""
    np.multiply(gradient, difference, out=out[:3])
    out[3] = np.einsum("i...,i...", gradient, gradient) * (weight / 2) + difference * difference
    return out


def register_stage(warp: Warp, fixed: Image, template: Image, in_view: np.ndarray, stage: Stage) -> Warp:
    """Refine a warp by symmetric-force demons on two images of the same contrast."""
    to_template = np.linalg.inv(warp.affine @ template.affine) @ fixed.affine
    fixed_gradient = np.stack(np.gradient(fixed.data))
    forces = np.empty((4, *fixed.shape), np.float32)

    def forces_at(voxels: np.ndarray) -> np.ndarray:
        moved = interpolate(template.data, transformed(to_template, voxels))
        return symmetric_forces(fixed_gradient + np.gradient(moved), (fixed.data - moved) * in_view, in_view, forces)

    to_millimetres = fixed.affine.copy()
    to_millimetres[:3, 3] = 0  # displacements are vectors
    start = transformed(np.linalg.inv(to_millimetres), warp.shift.on_grid_of(fixed))
    displacement = demons(start, forces_at, stage)
    return Warp(warp.affine, fixed.holding(transformed(to_millimetres, displacement)))


def _match_intensities(warp: Warp, scan: Image, in_view: np.ndarray, maps: Image, depth: Image) -> tuple[Image, Image]:
    """The bias-corrected scan, and a template in its contrast; both in units of the template's standard deviation."""
    # Regress the scan on the atlas's maps, at every second voxel.
    sparse = Image(scan.data[::2, ::2, ::2], scan.affine @ np.diag([2, 2, 2, 1]))
    basis = warp.carry(maps, sparse).data
    used = (warp.carry(depth, sparse).data[0] > -_FIT_MARGIN_MM) & (in_view[::2, ::2, ::2] > 0)
    design = np.vstack([basis[:, used], np.ones((1, np.count_nonzero(used)))])
    solution = np.linalg.lstsq(design @ design.T, design @ sparse.data[used], rcond=1e-6)[0].astype(np.float32)
    weights, intercept = solution[:-1], solution[-1]
    predicted = np.tensordot(weights, basis, 1) + intercept

    in_brain = basis[3] * used + np.float32(1e-3)
    smooth_scan, smooth_predicted = blur(np.stack([sparse.data, predicted]) * in_brain, _BIAS_SIGMA_MM / sparse.spacing)
    ratio = np.clip(smooth_scan / np.maximum(smooth_predicted, 1e-6), *_BIAS_RANGE)
    bias_field = sparse.holding(ratio).on_grid_of(scan)

    unit = np.float32((predicted[used].std() if used.any() else 0) + 1e-6)
    template = (np.tensordot(weights, maps.data, 1) + intercept) / unit
    antialias_mm = 0.4 * np.sqrt(max(scan.spacing[0] ** 2 - _ATLAS_RESOLUTION_MM**2, 0))
    return scan.holding(scan.data / (bias_field * unit)), maps.holding(blur(template, antialias_mm / maps.spacing))
