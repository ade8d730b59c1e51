"""Bending the posed atlas onto one brain, so that its ventricles and nuclei lie on the scan's."""

from dataclasses import dataclass

import numpy as np

from mriseg.preprocess.registration.affine import AffineFit
from mriseg.preprocess.registration.linear import Overview
from mriseg.resampling import Image, along_axes, blur, blurring, bounding_box, interpolate, transformed


@dataclass(frozen=True)
class Warp:
    """A point x of the scan, in millimetres, shows the atlas at inverse(affine) applied to x + shift(x)."""

    affine: np.ndarray
    shift: Image  # three channels, in millimetres

    def to_atlas(self, points: np.ndarray) -> np.ndarray:
        """Atlas millimetres of scan `points` (3, ...)."""
        return transformed(np.linalg.inv(self.affine), points + self.shift.at(points))

    def carry(self, maps: Image, grid: Image) -> Image:
        """Atlas maps on a grid that is parallel to the scan's."""
        posed = Image(maps.data, self.affine @ maps.affine)
        return grid.holding(posed.at(grid.points() + self.shift.on_grid_of(grid)))


@dataclass(frozen=True)
class Stage:
    """Demons steps on one grid. Each step is smoothed by `fluid_mm`, and the whole field by `elastic_mm`."""

    voxel_mm: float
    steps: int
    fluid_mm: float
    elastic_mm: float


TO_FIND_THE_BRAIN = (Stage(6, 10, 14.0, 7.0),)  # stiff, or the cortex would slide onto the scalp
TO_FIND_THE_TISSUES = (Stage(6, 15, 8.0, 3.5), Stage(3, 10, 4.5, 2.0))


def register_nonlinear(affine_fit: AffineFit, scan: Overview, whole_head: bool, stages: tuple[Stage, ...]) -> Warp:
    """The warp that best lays the atlas, drawn in the scan's own contrast, on the scan."""
    warp = Warp(affine_fit.matrix, scan.holding(np.zeros((3, 1, 1, 1), np.float32)))
    maps, depth = affine_fit.atlas.appearance(whole_head), affine_fit.atlas.maps("depth")
    for stage in stages:
        target = scan.coarsened(stage.voxel_mm)
        target = target.cropped(bounding_box(target.data > 0.05, 2))  # empty space has nothing to match
        measured = scan.sees(transformed(np.linalg.inv(scan.affine), target.points())).astype(np.float32)
        warp = _demons(warp, *_alike(warp, target, measured, maps, depth), measured, stage)
    return warp


def _demons(warp: Warp, target: Image, template: Image, measured: np.ndarray, stage: Stage) -> Warp:
    to_template = np.linalg.inv(warp.affine @ template.affine) @ target.affine
    voxels = np.indices(target.shape, np.float32)
    to_millimetres = target.affine.copy()
    to_millimetres[:3, 3] = 0
    shift = transformed(np.linalg.inv(to_millimetres), warp.shift.on_grid_of(target))
    fluid, elastic = (blurring(target.shape, mm / stage.voxel_mm) for mm in (stage.fluid_mm, stage.elastic_mm))
    target_slope = np.stack(np.gradient(target.data))
    pull = np.empty((4, *target.shape), np.float32)
    for _ in range(stage.steps):
        moved = interpolate(template.data, transformed(to_template, voxels + shift))
        slope = target_slope + np.gradient(moved)
        miss = (target.data - moved) * measured
        np.multiply(slope, miss, out=pull[:3])
        pull[3] = np.einsum("i...,i...", slope, slope) * (measured / 2) + miss * miss
        # Pooling before dividing lets a strong edge carry its featureless surroundings along.
        pooled = along_axes(pull, fluid)
        shift += pooled[:3] * (1.5 / (pooled[3] + np.float32(0.02)))
        shift = along_axes(shift, elastic)
    return Warp(warp.affine, target.holding(transformed(to_millimetres, shift)))


def _alike(warp: Warp, scan: Image, measured: np.ndarray, maps: Image, depth: Image) -> tuple[Image, Image]:
    """The scan without its shading, and the atlas in the scan's contrast; both in units of the scan's spread."""
    sparse = Image(scan.data[::2, ::2, ::2], scan.affine @ np.diag([2, 2, 2, 1]))
    basis = warp.carry(maps, sparse).data
    near = (warp.carry(depth, sparse).data[0] > -15) & (measured[::2, ::2, ::2] > 0)
    columns = np.vstack([basis[:, near], np.ones((1, np.count_nonzero(near)))])
    weights = np.linalg.lstsq(columns @ columns.T, columns @ sparse.data[near], rcond=1e-6)[0].astype(np.float32)
    drawn = np.tensordot(weights[:-1], basis, 1) + weights[-1]
    sums = blur(np.stack([sparse.data, drawn]) * (basis[3] * near + np.float32(1e-3)), 22 / sparse.spacing)
    shading = sparse.holding(np.clip(sums[0] / np.maximum(sums[1], 1e-6), 0.4, 2.5)).on_grid_of(scan)
    unit = np.float32((drawn[near].std() if near.any() else 0) + 1e-6)
    template = (np.tensordot(weights[:-1], maps.data, 1) + weights[-1]) / unit
    extra_blur = 0.4 * np.sqrt(max(scan.spacing[0] ** 2 - 9, 0)) / maps.spacing  # the atlas is as soft as 3 mm voxels
    return scan.holding(scan.data / (shading * unit)), maps.holding(blur(template, extra_blur))
