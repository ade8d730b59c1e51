"""Resampling that keeps a visit's sharpness. Linear interpolation blurs most between voxels, and not at all on them."""

import numpy as np

from mriseg.resampling import interpolate


def with_curvatures(volume: np.ndarray) -> np.ndarray:
    """(4, ...) the volume, and its second differences along each axis."""
    stack = np.zeros((4, *volume.shape), np.float32)
    stack[0] = volume
    for axis, line in enumerate(stack[1:]):
        own, values = np.moveaxis(line, axis, 0)[1:-1], np.moveaxis(volume, axis, 0)
        np.add(values[2:], values[:-2], out=own)
        own -= values[1:-1]
        own -= values[1:-1]
    return stack


def curvatures(volume: np.ndarray) -> np.ndarray:
    """(3, ...) the second differences along each axis. A blur of variance v adds v / 2 times them."""
    return with_curvatures(volume)[1:]


def interpolate_sharply(stack: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A volume, given `with_curvatures`, at voxel `points` (3, n).

    At a fraction t of the way to the next voxel, linear interpolation is a blur of variance t (1 - t).
    """
    values, *bends = interpolate(stack, points)
    for line, bend in zip(points, bends, strict=True):
        fraction = line - np.floor(line)
        values -= fraction * (1 - fraction) / 2 * bend
    return values
