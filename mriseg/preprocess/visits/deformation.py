"""Nonlinear registration of all the visits to their mean, which leaves their borders within a fraction of a voxel.

Each step is Lucas and Kanade's optical flow, damped where the image is flat.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.parallel import in_parallel
from mriseg.preprocess.visits.gains import fit_gains
from mriseg.preprocess.visits.sharpness import curvatures, interpolate_sharply, with_curvatures
from mriseg.preprocess.visits.visit import Visit, blurred_where_shown, carried, dilated, robust_weights
from mriseg.resampling import Image, blur, interpolate, transformed


@dataclass(frozen=True)
class _Stage:
    voxel_mm: float
    steps: int
    window_mm: float  # sigma of the neighbourhood that each step is fitted in


_COARSE, _FINE = _Stage(4, 6, 5.0), _Stage(2, 5, 3.0)
_WINDOW_VOXELS = 2.5  # at least, since a window with fewer follows the noise
_FINE_VOXEL_MM = 1.05
_COARSE_BLUR_MM = 1.4
_SHADING_MM = 8  # differences as smooth as this are not of borders
_SUPPORT = 0.55, 0.85  # a voxel counts from the first share of its blur being shown, and in full from the second
_DAMPING = 0.15  # of the mean squared slope; flatter places hardly move
_ELASTIC = 0.5  # voxels by which the field is blurred after each step
_OUTLIER = 4  # robust deviations at which a difference's weight is halved


def deform(visits: Sequence[Visit], matrices: Sequence[np.ndarray], grid: Image, one_protocol: bool) -> Image:
    """(visits, 3, ...) shifts in mm along the `grid`'s axes, on a coarser one. They sum to nothing over the visits.

    A point of the half-way space lies in a visit at its matrix applied to the shifted point.
    """
    shifts = grid.holding(np.zeros((len(visits), 3, 1, 1, 1), np.float32))
    for stage in (_COARSE, _FINE):
        shifts = _refined(
            shifts, visits, matrices, grid.lattice(max(stage.voxel_mm, grid.spacing[0])), stage, one_protocol
        )
    return shifts


def _refined(
    shifts: Image,
    visits: Sequence[Visit],
    matrices: Sequence[np.ndarray],
    lattice: Image,
    stage: _Stage,
    one_protocol: bool,
) -> Image:
    """Each visit is read from its own grid at every step, since a resampled copy is blurrier in some places."""
    voxel_mm, points = np.float32(lattice.spacing[0]), lattice.points()
    coarsest_mm = max(np.cbrt(1000 * visit.images.voxel_ml) for visit in visits)
    field = shifts.on_grid_of(lattice) / voxel_mm
    overviews = [visit.overview for visit in visits]
    images = [visit.smooth for visit in visits]
    if stage is _COARSE:
        overviews = [blurred_where_shown(overview, _COARSE_BLUR_MM) for overview in overviews]
        images = [overview.holding(overview.data[0]) for overview in overviews]
    supports = [
        carried(overview.holding(overview.data[1]), matrix, points + voxel_mm * shift[::-1])
        for overview, matrix, shift in zip(overviews, matrices, field, strict=True)
    ]
    weights = np.interp(np.min(supports, axis=0), _SUPPORT, (0, 1)).astype(np.float32)
    near = np.flatnonzero(dilated(weights > 0, 1))
    voxels = np.array(np.unravel_index(near, lattice.shape), np.float32)

    # Linear interpolation is quicker, and its blur is small beside the smoothing unless the voxels are coarse.
    is_fine = max(image.spacing.max() for image in images) <= _FINE_VOXEL_MM
    read = interpolate if is_fine else interpolate_sharply
    sources = [image.data if is_fine else with_curvatures(image.data) for image in images]

    def values_of(index: int) -> np.ndarray:
        to_voxels = np.linalg.solve(images[index].affine, matrices[index] @ lattice.affine)
        places = transformed(to_voxels, voxels + field[index].reshape(3, -1).take(near, axis=1))
        volume = np.zeros(lattice.shape, np.float32)
        volume.reshape(-1)[near] = read(sources[index], places)
        return volume

    gains, window_mm = None, max(stage.window_mm, _WINDOW_VOXELS * coarsest_mm)
    for _ in range(stage.steps):
        values = np.array(in_parallel(values_of, range(len(visits))))
        if gains is None:
            mean, used = values.mean(axis=0).reshape(-1), np.flatnonzero(weights > 0.5)
            gains = fit_gains(values, used[mean[used] > np.median(mean[used]) / 2], used[:0])
        field = blur(field + _step(values / gains, weights, lattice, window_mm, one_protocol), _ELASTIC)
    return lattice.holding(field * voxel_mm)


def _step(values: np.ndarray, weights: np.ndarray, lattice: Image, window_mm: float, one_protocol: bool) -> np.ndarray:
    """In each window, the shift that best explains a visit's difference from the mean by the mean's slopes."""
    mean = values.mean(axis=0)
    differences, slopes = values - mean, np.array(np.gradient(mean))
    sigma = _SHADING_MM / lattice.spacing
    differences -= mean * blur(differences * (weights * mean), sigma) / (blur(weights * mean**2, sigma) + 1e-4)
    if not one_protocol:
        differences -= _protocol_effects(differences, mean, weights)
    errors = np.square(differences).mean(axis=0)
    weights = weights * robust_weights(errors, errors[weights > 0][::7], _OUTLIER)

    def pooled(products: np.ndarray) -> Image:
        return lattice.holding(products).coarsened(window_mm, blur=1.0)

    weighted = slopes * weights
    pairs = itertools.combinations_with_replacement(range(3), 2)
    tensor = pooled(np.array([weighted[row] * slopes[column] for row, column in pairs]))
    forces = pooled(differences[:, None] * weighted).data
    damping = _DAMPING * float((weighted * slopes).sum() / weights.sum()) + 1e-9
    return tensor.holding(-_solved(tensor.data, damping, forces)).on_grid_of(lattice)


def _protocol_effects(differences: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What a change of contrast or of sharpness explains, which would otherwise move every border a little."""
    used = np.flatnonzero(~dilated(weights < 1, 1))[::2]  # the edge of the skull would outweigh the brain
    level = np.clip(mean, *np.percentile(mean.take(used), [0.5, 99.5]).astype(np.float32))
    columns = np.array([np.ones_like(level), level, level * level, level * level * level, *curvatures(mean)])
    columns, targets = columns.reshape(len(columns), -1), differences.reshape(len(differences), -1)
    fitted = np.linalg.lstsq(columns[:, used].T.astype(float), targets[:, used].T)[0]
    return (fitted.T.astype(np.float32) @ columns).reshape(differences.shape)


def _solved(tensor: np.ndarray, damping: float, forces: np.ndarray) -> np.ndarray:
    """Symmetric 3 x 3 systems, given by their upper triangles (6, ...), solved for `forces` (visits, 3, ...)."""
    xx, xy, xz, yy, yz, zz = tensor
    xx, yy, zz = xx + damping, yy + damping, zz + damping
    first = np.array([yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy])
    second = np.array([first[1], xx * zz - xz * xz, xy * xz - xx * yz])
    third = np.array([first[2], second[2], xx * yy - xy * xy])
    determinant = xx * first[0] + xy * first[1] + xz * first[2]
    return np.stack([(row * forces).sum(axis=1) for row in (first, second, third)], axis=1) / determinant


def expansion(shift: Image) -> Image:
    """How many times larger one visit's `shift` (3, ...) makes each place: the Jacobian's determinant."""
    rows = [np.gradient(line, *shift.spacing.astype(np.float32)) for line in shift.data]
    (a, b, c), (d, e, f), (g, h, i) = rows
    a, e, i = a + 1, e + 1, i + 1
    return shift.holding(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))
