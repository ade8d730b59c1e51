"""Nonlinear registration of all the visits to their mean, which leaves their borders within a fraction of a voxel.

Each step is Lucas and Kanade's optical flow, damped where the image is flat.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from mriseg.parallel import in_parallel
from mriseg.preprocess.visits.visit import Visit, blurred_where_shown, carried, robust_weights
from mriseg.resampling import Image, blur, interpolate

_STAGES = ((4, 6, 5.0), (2, 5, 3.0))  # the voxels' mm, the steps, and the mm of the window that each step is fitted in
_SHADING_MM = 8  # differences as smooth as this are of the bias field
_SUPPORT = 0.7, 0.95  # a voxel counts from the first share of its blur being shown, and in full from the second
_DAMPING = 0.15  # of the mean squared slope; flatter places hardly move
_ELASTIC = 0.5  # voxels of blur of the field after each step
_OUTLIER = 4  # robust deviations at which a difference's weight is halved


def deform(visits: Sequence[Visit], matrices: Sequence[np.ndarray], grid: Image) -> Image:
    """(visits, 3, ...) shifts in mm along the `grid`'s axes, on a coarser one. They sum to nothing over the visits.

    A point of the half-way space lies in a visit at its matrix applied to the shifted point.
    """
    shifts = grid.holding(np.zeros((len(visits), 3, 1, 1, 1), np.float32))
    for voxel_mm, steps, window_mm in _STAGES:
        lattice = grid.lattice(max(voxel_mm, grid.spacing[0]))
        voxel_mm, points = lattice.spacing[0], lattice.points()
        images = [
            carried(blurred_where_shown(visit.overview, 0.4 * np.sqrt(max(voxel_mm**2 - 4, 0))), matrix, points)
            for visit, matrix in zip(visits, matrices, strict=True)
        ]
        field = shifts.on_grid_of(lattice) / np.float32(voxel_mm)
        for _ in range(steps):
            field = blur(field + _step(images, field, lattice, window_mm), _ELASTIC)
        shifts = lattice.holding(field * np.float32(voxel_mm))
    return shifts


def _step(images: Sequence[np.ndarray], field: np.ndarray, lattice: Image, window_mm: float) -> np.ndarray:
    """In each window, the shift that best explains a visit's difference from the mean by the mean's slopes."""
    voxels = np.indices(lattice.shape, np.float32)
    values = np.array(in_parallel(lambda i: interpolate(images[i][0], voxels + field[i]), range(len(images))))
    weights = np.interp(np.min([image[1] for image in images], axis=0), _SUPPORT, (0, 1)).astype(np.float32)
    mean = values.mean(axis=0)
    differences, slopes = values - mean, np.array(np.gradient(mean))
    sigma = _SHADING_MM / lattice.spacing
    differences -= mean * blur(differences * (weights * mean), sigma) / (blur(weights * mean**2, sigma) + 1e-4)
    errors = np.square(differences).mean(axis=0)
    weights *= robust_weights(errors, errors[weights > 0][::7], _OUTLIER)

    def pooled(products: np.ndarray) -> Image:
        return lattice.holding(products).coarsened(window_mm, blur=1.0)

    weighted = slopes * weights
    pairs = itertools.combinations_with_replacement(range(3), 2)
    tensor = pooled(np.array([weighted[row] * slopes[column] for row, column in pairs]))
    forces = pooled(differences[:, None] * weighted).data
    damping = _DAMPING * float((weighted * slopes).sum() / weights.sum()) + 1e-9
    return tensor.holding(-_solved(tensor.data, damping, forces)).on_grid_of(lattice)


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
