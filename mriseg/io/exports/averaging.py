"""Carries volumes to another grid by averaging over each of its voxels, so that their totals stay the same."""

import itertools
from collections.abc import Sequence

import numpy as np

from mriseg.io import Grid
from mriseg.parallel import in_chunks
from mriseg.resampling import Image, along_axes, transformed

_PARALLEL = 1e-3  # of a source voxel: the most that an axis may stray over the whole grid, and count as parallel
_SAMPLES_PER_SOURCE_VOXEL = 4
_FEWEST_SAMPLES, _FEWEST_IN_ALL = 8, 200_000
_CHUNK_SAMPLES = 1 << 16
_PLASTIC = 1.2207440846  # the root of x^4 = x + 1, whose powers spread a sequence evenly over a cube


def averaged(source: Image, grid: Grid, whole: int) -> np.ndarray:
    """(channels, *grid.shape) float32 means from 0 to 1. The source is out of `whole`, and 0 beyond its edges."""
    means = np.zeros((*grid.shape, len(source.data)), np.float32, order="F").transpose(3, 0, 1, 2)
    corners = np.array(list(itertools.product(*((-0.5, size - 0.5) for size in source.shape)))).T
    reached = transformed(np.linalg.solve(grid.affine, source.affine), corners)
    low, high = (np.clip(edge, 0, grid.shape).astype(int) for edge in (reached.min(1) + 0.5, reached.max(1) + 1.5))
    if (low >= high).any():
        return means
    box = tuple(map(slice, low, high))
    target = Image(np.empty((0, *grid.shape)), grid.affine).cropped(box)
    to_source = np.linalg.solve(source.affine, target.affine)
    drifts = np.abs(to_source[:3, :3]) * target.shape
    axes = drifts.argmax(axis=0)
    is_parallel = len(set(axes)) == 3 and drifts.sum() - drifts.max(axis=0).sum() < _PARALLEL
    own = _overlaps(source, to_source, axes, target.shape) if is_parallel else _sampled(source, to_source, target.shape)
    own /= whole
    means[:, *box] = np.minimum(own, 1, out=own)
    return means


def _overlaps(source: Image, to_source: np.ndarray, axes: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Exact, for a grid whose axes run along the source's `axes`."""
    matrices = []
    for axis, own in enumerate(np.argsort(axes)):
        step = to_source[axis, own]
        offsets = to_source[axis, 3] + step * np.arange(shape[own])[:, None] - np.arange(source.shape[axis])
        overlap = np.minimum(offsets + abs(step) / 2, 0.5) - np.maximum(offsets - abs(step) / 2, -0.5)
        matrices.append((np.maximum(overlap, 0) / abs(step)).astype(np.float32))
    return along_axes(source.data, matrices).transpose(0, *(axes + 1))


def _sampled(source: Image, to_source: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The mean at many points in each voxel that can reach anything."""
    padded = np.pad(source.data, [(0, 0)] + [(1, 1)] * 3)
    channels, sizes = padded.reshape(len(padded), -1), padded.shape[1:]
    centres = transformed(to_source, np.indices(shape, np.float32).reshape(3, -1)) + 1
    voxels = np.flatnonzero(_can_reach(padded.max(axis=0) > 0, centres, np.abs(to_source[:3, :3]).sum(axis=1) / 2))
    wanted = _SAMPLES_PER_SOURCE_VOXEL * abs(np.linalg.det(to_source)), _FEWEST_IN_ALL / max(len(voxels), 1)
    count = int(max(*wanted, _FEWEST_SAMPLES))
    offsets = (to_source[:3, :3] @ _spread_points(count) + 0.5).astype(np.float32)
    means = np.zeros((len(channels), centres.shape[1]), np.float32)

    def fill(part: slice) -> None:
        flat = np.zeros((count, part.stop - part.start), np.int32)
        for own, offset, size in zip(centres[:, voxels[part]], offsets, sizes, strict=True):
            flat *= size
            flat += np.clip(own + offset[:, None], 0, size - 1).astype(np.int32)
        means[:, voxels[part]] = channels.take(flat, axis=1).sum(axis=1, dtype=np.float32) / count

    in_chunks(fill, len(voxels), max(_CHUNK_SAMPLES // count, 1))
    return means.reshape(-1, *shape)


def _can_reach(occupied: np.ndarray, centres: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Which of `centres` (3, n) have an occupied voxel within `reach` (3,) along every axis."""
    lines = [np.arange(size) for size in occupied.shape]
    bands = [np.abs(line[:, None] - line) <= far + 1 for line, far in zip(lines, reach, strict=True)]
    near = along_axes(occupied, [band.astype(np.float32) for band in bands]) > 0
    is_close = np.all(
        [
            np.abs(own - (size - 1) / 2) <= size / 2 + far
            for own, size, far in zip(centres, near.shape, reach, strict=True)
        ],
        axis=0,
    )
    return is_close & near.take(np.ravel_multi_index(tuple(np.rint(centres).astype(np.int32)), near.shape, mode="clip"))


def _spread_points(count: int) -> np.ndarray:
    """(3, count) from -0.5 to 0.5. Each has its own place along every axis, so a slight tilt causes no moiré."""
    sequence = np.arange(count) * _PLASTIC ** -np.arange(1.0, 4)[:, None] % 1
    return (sequence.argsort(axis=1).argsort(axis=1) + 0.5) / count - 0.5
