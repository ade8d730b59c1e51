"""Spatial normalisation for morphometry: a fine warp, free of folds, from the template's voxels to a scan.

The displacement field is in millimetres on the template's grid. The affine is applied after it.
"""

import itertools

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.preprocess.registration.nonlinear import Stage, Warp, demons
from mriseg.resampling import Image, along_axes, blur, bounding_box, interpolate, transformed, within

STAGES = (Stage(4, 20, 5.0, 2.2), Stage(2, 8, 3.0, 1.3))
MIN_JACOBIAN = 0.1  # of the nonlinear part, at every corner of every voxel; 0 would be a fold
_MARGIN_MM = 10  # round the template's brain, so that a larger brain's edge is in view
_INVERSION_STEPS = 6
_LOCAL_ROUNDS = 30  # of smoothing near folds, before the whole field is shrunk too
_SHRINKAGE = 0.9  # of the whole field, in each later round


def normalise(atlas: Atlas, tissues: Image, warp: Warp) -> Image:
    """Scan millimetres (3, ...) on the template's grid, from GM and WM fractions (2, ...) and the default warp."""
    maps = atlas.maps("GM", "WM", "brain")
    template = maps.holding(maps.data[:2] * maps.data[2])
    near_brain = template.cropped(bounding_box(atlas.maps("depth").data[0] > -_MARGIN_MM))
    displacement = _inverse(warp, near_brain.lattice(STAGES[0].voxel_mm))
    for stage in STAGES:
        fixed = near_brain.coarsened(stage.voxel_mm)
        displacement = _register_fractions(displacement.on_grid_of(fixed), fixed, tissues, warp.affine, stage)
    displacement = unfolded(template.holding(displacement.on_grid_of(template)))
    return template.holding(transformed(warp.affine, displacement.points() + displacement.data))


def _inverse(warp: Warp, grid: Image) -> Image:
    """The displacement that undoes a warp, by fixed-point iteration. Half steps converge under strong stretching."""
    targets = transformed(warp.affine, grid.points())
    points = targets.copy()
    for _ in range(_INVERSION_STEPS):
        points += (targets - warp.shift.at(points) - points) / 2
    return grid.holding(transformed(np.linalg.inv(warp.affine), points) - grid.points())


def _register_fractions(start_mm: np.ndarray, fixed: Image, tissues: Image, affine: np.ndarray, stage: Stage) -> Image:
    """Demons on the squared difference between the scan's tissue fractions and the template's."""
    moving = tissues.coarsened(stage.voxel_mm)
    to_moving, to_scan = (np.linalg.solve(image.affine, affine @ fixed.affine) for image in (moving, tissues))
    start = start_mm / np.float32(stage.voxel_mm)
    # Brain beyond a slab's field of view is unknown rather than absent, so it exerts no force.
    in_view = within(transformed(to_scan, np.indices(fixed.shape, np.float32) + start), tissues.shape)
    forces = np.empty((4, *fixed.shape), np.float32)

    def forces_at(voxels: np.ndarray) -> np.ndarray:
        moved = interpolate(moving.data, transformed(to_moving, voxels))
        gradients = np.stack(np.gradient((fixed.data + moved) / 2, axis=(1, 2, 3)))  # (axis, tissue, ...)
        difference = fixed.data - moved
        np.einsum("at...,t...->a...", gradients, difference, out=forces[:3])
        forces[3] = np.einsum("at...,at...->...", gradients, gradients)
        forces[3] += np.einsum("t...,t...->...", difference, difference) / 4
        return forces * in_view

    return fixed.holding(demons(start, forces_at, stage) * np.float32(stage.voxel_mm))


def unfolded(displacement: Image) -> Image:
    """A displacement field on an axis-aligned grid, smoothed locally until no Jacobian is below MIN_JACOBIAN.

    The loop must end: late rounds shrink the field towards 0, where the Jacobian is 1.
    """
    data, voxel_mm = displacement.data.copy(), displacement.spacing[0]
    voxels = displacement.points() / voxel_mm
    box = whole = tuple(slice(0, size) for size in displacement.shape)
    for attempt in itertools.count():
        folding = np.zeros(displacement.shape, bool)
        folding[box] = _least_jacobian(voxels[:, *box] + data[:, *box] / np.float32(voxel_mm)) < MIN_JACOBIAN
        if not folding.any():
            break
        box = bounding_box(folding, 5)  # the blurs reach three voxels, and a Jacobian one more
        blend = np.minimum(30 * blur(folding[box], 1.0), 1)  # 1 at even a lone folding voxel, and fading round it
        data[:, *box] += blend * (blur(data[:, *box], 1.0) - data[:, *box])
        if attempt >= _LOCAL_ROUNDS:
            data *= _SHRINKAGE
            box = whole
    return displacement.holding(data)


def _least_jacobian(positions: np.ndarray) -> np.ndarray:
    """At each voxel, the least of the eight Jacobian determinants from forward and backward differences."""
    differences = []
    for axis in (1, 2, 3):
        widths = [(0, 0)] * axis + [(1, 1)] + [(0, 0)] * (3 - axis)
        padded = np.pad(np.diff(positions, axis=axis), widths, "edge")
        before = (slice(None),) * axis
        differences.append((padded[*before, :-1], padded[*before, 1:]))
    least = np.full(positions.shape[1:], np.inf, np.float32)
    for second, third in itertools.product(differences[1], differences[2]):
        normal = _cross(second, third)
        for first in differences[0]:
            np.minimum(least, np.einsum("i...,i...", first, normal), out=least)
    return least


def jacobian(positions: Image) -> np.ndarray:
    """The Jacobian determinant: the scan's volume for each unit of the template's."""
    first, second, third = np.gradient(positions.data, axis=(1, 2, 3))
    return np.einsum("i...,i...", first, _cross(second, third)) / np.float32(1000 * positions.voxel_ml)


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cross product along the first axis. np.cross is several times slower, since it moves that axis last."""
    return np.stack([first[i] * second[j] - first[j] * second[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def carried(maps: Image, positions: Image) -> np.ndarray:
    """Maps of the scan, resampled onto the template's grid at the `positions` that `normalise` gives."""
    # Half of the template's grid is empty, so find the rest at low resolution first.
    total = maps.holding(maps.data.sum(axis=0)).coarsened(4)
    occupied = total.at(positions.data[:, ::2, ::2, ::2]) > 0
    box = tuple(slice(2 * edge.start, 2 * edge.stop) for edge in bounding_box(occupied, 1))
    values = np.zeros((len(maps.data), *positions.shape), np.float32)
    values[:, *box] = _supersampled(maps, positions.cropped(box))
    return values


def _supersampled(maps: Image, positions: Image) -> np.ndarray:
    """The mean of 2 x 2 x 2 samples in each voxel, so that a fine scan is not aliased."""
    # A border of zeros stops the scan's edge from being repeated beyond it.
    padded = np.pad(maps.data, [(0, 0)] + [(1, 1)] * 3)
    indices = positions.holding(transformed(np.linalg.inv(maps.affine), positions.data) + 1)
    halving = np.diag([0.5, 0.5, 0.5, 1])
    halving[:3, 3] = -0.25
    fine_grid = Image(np.empty((0, *(2 * size for size in positions.shape))), positions.affine @ halving)
    values = interpolate(padded, indices.on_grid_of(fine_grid))
    pair_means = [np.repeat(np.eye(size, dtype=np.float32), 2, axis=1) / 2 for size in positions.shape]
    return along_axes(values, pair_means)
