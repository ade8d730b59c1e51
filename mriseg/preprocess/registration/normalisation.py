"""The fine warp for morphometry: where each voxel of the template lies in one brain. It never folds.

The work is done on a `shift` of the template's own voxels, in millimetres, which the pose then takes to the scan.
"""

import itertools

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.preprocess.registration.nonlinear import Stage, Warp
from mriseg.resampling import Image, along_axes, blur, blurring, bounding_box, interpolate, transformed, within

STAGES = (Stage(4, 20, 5.0, 2.2), Stage(2, 8, 3.0, 1.3))
LEAST_JACOBIAN = 0.1  # of the shift: no corner of a voxel is squeezed further
_MARGIN_MM = 10  # of empty space round the template's brain, where a larger brain's edge can be seen
_DAMPING = 0.02  # in squared fraction per voxel; a flatter slope than this is too weak to steer by
_ROUNDS_OF_RELAXING = 30


def normalise(atlas: Atlas, tissues: Image, warp: Warp) -> Image:
    """Scan millimetres (3, ...) on the template's grid, from GM and WM fractions (2, ...) and the default warp."""
    maps = atlas.maps("GM", "WM", "brain")
    template = maps.holding(maps.data[:2] * maps.data[2])
    near_brain = template.cropped(bounding_box(atlas.maps("depth").data[0] > -_MARGIN_MM))
    shift = _inverse(warp, near_brain.lattice(STAGES[0].voxel_mm))
    for stage in STAGES:
        target = near_brain.coarsened(stage.voxel_mm)
        shift = _demons(target.holding(shift.on_grid_of(target)), target, tissues, warp.affine, stage)
    whole = unfolded(template.holding(shift.on_grid_of(template)))
    return template.holding(transformed(warp.affine, whole.points() + whole.data))


def _inverse(warp: Warp, grid: Image) -> Image:
    """The shift that undoes a warp. Half steps converge where it stretches to more than double."""
    posed = transformed(warp.affine, grid.points())
    places = posed.copy()
    for _ in range(6):
        places += (posed - warp.shift.at(places) - places) / 2
    return grid.holding(transformed(np.linalg.inv(warp.affine), places) - grid.points())


def _demons(start: Image, target: Image, tissues: Image, affine: np.ndarray, stage: Stage) -> Image:
    """Smoothed Gauss-Newton steps on the squared difference between the scan's fractions and the template's."""
    moving = tissues.coarsened(stage.voxel_mm)
    to_moving, to_scan = (np.linalg.solve(image.affine, affine @ target.affine) for image in (moving, tissues))
    voxels, shift = np.indices(target.shape, np.float32), start.data / np.float32(stage.voxel_mm)
    seen = within(transformed(to_scan, voxels + shift), tissues.shape)  # beyond a slab, the brain is not missing
    fluid, elastic = (blurring(target.shape, mm / stage.voxel_mm) for mm in (stage.fluid_mm, stage.elastic_mm))
    pull = np.empty((4, *target.shape), np.float32)
    for _ in range(stage.steps):
        moved = interpolate(moving.data, transformed(to_moving, voxels + shift))
        slopes = np.stack(np.gradient((target.data + moved) / 2, axis=(1, 2, 3)))
        miss = target.data - moved
        np.einsum("at...,t...->a...", slopes, miss, out=pull[:3])
        pull[3] = np.einsum("at...,at...->...", slopes, slopes) + np.einsum("t...,t...->...", miss, miss) / 4
        pooled = along_axes(pull * seen, fluid)
        shift = along_axes(shift + pooled[:3] * (1.5 / (pooled[3] + np.float32(_DAMPING))), elastic)
    return target.holding(shift * np.float32(stage.voxel_mm))


def unfolded(shift: Image) -> Image:
    """A shift on an axis-aligned grid, smoothed where it comes near to folding until it does so nowhere.

    It returns only once the test passes. It must end: late rounds shrink the shift, and no shift has a Jacobian of 1.
    """
    data = shift.data.copy()
    places, box = shift.points() / shift.spacing[0], tuple(slice(0, size) for size in shift.shape)
    for attempt in itertools.count():
        tight = np.zeros(shift.shape, bool)
        tight[box] = _least_jacobian(places[:, *box] + data[:, *box] / np.float32(shift.spacing[0])) < LEAST_JACOBIAN
        if not tight.any():
            break
        box = bounding_box(tight, 5)  # the blurs reach three voxels, and a Jacobian one more
        share = np.minimum(30 * blur(tight[box], 1.0), 1)
        data[:, *box] += share * (blur(data[:, *box], 1.0) - data[:, *box])
        if attempt >= _ROUNDS_OF_RELAXING:
            data *= 0.9
            box = tuple(slice(0, size) for size in shift.shape)
    return shift.holding(data)


def _least_jacobian(places: np.ndarray) -> np.ndarray:
    """At each voxel, the least of the eight determinants that its steps forwards and backwards make."""
    steps = []
    for axis in (1, 2, 3):
        widths = [(0, 0)] * axis + [(1, 1)] + [(0, 0)] * (3 - axis)
        both = np.pad(np.diff(places, axis=axis), widths, "edge")
        before = (slice(None),) * axis
        steps.append((both[*before, :-1], both[*before, 1:]))
    least = np.full(places.shape[1:], np.inf, np.float32)
    for second, third in itertools.product(steps[1], steps[2]):
        normal = _cross(second, third)
        for first in steps[0]:
            np.minimum(least, np.einsum("i...,i...", first, normal), out=least)
    return least


def jacobian(places: Image) -> np.ndarray:
    """The volume of scan that each voxel of the template stands for, over its own volume."""
    first, second, third = np.gradient(places.data, axis=(1, 2, 3))
    return np.einsum("i...,i...", first, _cross(second, third)) / np.float32(1000 * places.voxel_ml)


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As np.cross along the first axis, which is several times slower for moving that axis last."""
    return np.stack([first[i] * second[j] - first[j] * second[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def carried(maps: Image, places: Image) -> np.ndarray:
    """Maps of the scan on the template's grid. A voxel is the mean of its eighths, so a fine scan is not aliased."""
    # Half of the template's box is empty, and a coarse look tells which half.
    presence = maps.holding(maps.data.sum(axis=0)).coarsened(4).at(places.data[:, ::2, ::2, ::2]) > 0
    box = tuple(slice(2 * edge.start, 2 * edge.stop) for edge in bounding_box(presence, 1))
    values = np.zeros((len(maps.data), *places.shape), np.float32)
    values[:, *box] = _mean_of_eighths(maps, places.cropped(box))
    return values


def _mean_of_eighths(maps: Image, places: Image) -> np.ndarray:
    to_halves = np.diag([0.5, 0.5, 0.5, 1])
    to_halves[:3, 3] = -0.25
    # An empty border makes what lies beyond the scan zero, and not a repeat of its edge.
    padded = np.pad(maps.data, [(0, 0)] + [(1, 1)] * 3)
    indices = places.holding(transformed(np.linalg.inv(maps.affine), places.data) + 1)
    nx, ny, nz = places.shape
    eighths = Image(np.empty((0, 2 * nx, 2 * ny, 2 * nz)), places.affine @ to_halves)
    values = interpolate(padded, indices.on_grid_of(eighths))
    return along_axes(values, [np.repeat(np.eye(size, dtype=np.float32), 2, axis=1) / 2 for size in places.shape])
