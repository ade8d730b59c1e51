"""Smoothing, resizing, dilating and interpolating volumes. Leading axes beyond the last three are channels."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mriseg.parallel import CHUNK, in_chunks, in_parallel

Box = tuple[slice, ...]
_Band = tuple[slice, slice, np.ndarray]  # some rows of a matrix, the columns that they use, and those weights

_SLAB_VOXELS = 1 << 18  # a slab this large stays in the processor's cache
_BAND_ROWS = 24  # of a matrix, that are multiplied at a time
_CHUNK_POINTS = 1 << 16  # and so do the temporaries of interpolating this many points
_MIN_SIGMA = 0.05  # voxels; a narrower Gaussian changes nothing
_TRUNCATE = 4  # sigmas; the Gaussian's far tail would hold denormal numbers, which are slow


@dataclass(frozen=True)
class Image:
    """A volume, and the affine that takes its voxel indices to millimetres."""

    data: np.ndarray
    affine: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[-3:]

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    def holding(self, data: np.ndarray) -> "Image":
        """Other data on the same grid."""
        return Image(data, self.affine)

    def cropped(self, box: Box) -> "Image":
        translation = np.eye(4)
        translation[:3, 3] = [edge.start for edge in box]
        return Image(np.ascontiguousarray(self.data[..., box[0], box[1], box[2]]), self.affine @ translation)

    def lattice(self, millimetres: float) -> "Image":
        """An empty grid of cubic voxels over the same field of view."""
        steps = millimetres / self.spacing
        counts = np.ceil((np.array(self.shape) - 1) / steps - 1e-3).astype(int) + 1
        return Image(np.empty((0, *counts)), self.affine @ np.diag([*steps, 1]))

    def coarsened(self, millimetres: float, blur: float = 0.4, box: Box = (slice(None),) * 3) -> "Image":
        """This image resampled to a `box` of its `lattice`. `blur` is the anti-aliasing sigma, in new voxels."""
        lattice = self.lattice(millimetres)
        box = tuple(slice(*edge.indices(count)[:2]) for edge, count in zip(box, lattice.shape, strict=True))
        matrices = [
            weights_at(np.arange(edge.start, edge.stop) * step, size, blur * np.sqrt(max(step**2 - 1, 0)))
            for edge, step, size in zip(box, millimetres / self.spacing, self.shape, strict=True)
        ]
        return lattice.cropped(box).holding(along_axes(self.data, matrices))

    def at(self, points: np.ndarray) -> np.ndarray:
        """Trilinear values at `points` (3, ...) in millimetres."""
        return interpolate(self.data, transformed(np.linalg.inv(self.affine), points))

    def points(self) -> np.ndarray:
        """Every voxel's position (3, ...) in millimetres."""
        return transformed(self.affine, np.indices(self.shape, np.float32))

    def on_grid_of(self, other: "Image") -> np.ndarray:
        """Linear interpolation onto a grid whose axes are parallel to this one's."""
        to_own = np.linalg.solve(self.affine, other.affine)
        matrices = [
            weights_at(np.arange(other.shape[axis]) * to_own[axis, axis] + to_own[axis, 3], self.shape[axis])
            for axis in range(3)
        ]
        return along_axes(self.data, matrices)


def weights_at(positions: np.ndarray, size: int, sigma: float = 0.0) -> np.ndarray:
    """The (positions, size) matrix that smooths a line of voxels by `sigma` and reads it at `positions`."""
    voxels = np.arange(size)
    positions = np.clip(positions, 0, size - 1)
    weights = np.maximum(1 - np.abs(positions[:, None] - voxels), 0)
    if sigma > _MIN_SIGMA:
        distance = np.abs(voxels[:, None] - voxels) / sigma
        kernel = np.exp(-0.5 * distance**2) * (distance < _TRUNCATE)
        weights = weights @ (kernel / kernel.sum(axis=1, keepdims=True))
    weights[weights < 1e-6] = 0
    return weights.astype(np.float32)


def along_axes(volume: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """A separable linear filter: one matrix (new size, old size) for each spatial axis."""
    first, second, third = matrices
    *channels, nx, ny, nz = volume.shape
    planes = volume.reshape(-1, nx, ny, nz)
    result = np.empty((len(planes), len(first), len(second), len(third)), np.float32)
    down = _bands(second, _BAND_ROWS)
    across = [(rows, band, np.ascontiguousarray(weights.T)) for rows, band, weights in _bands(third, _BAND_ROWS)]

    def between_planes(weights: np.ndarray, slab: np.ndarray, out: np.ndarray) -> np.ndarray:
        np.matmul(weights, slab.reshape(len(slab), -1), out=out.reshape(len(out), -1))
        return out

    def within_planes(slab: np.ndarray, out: np.ndarray) -> np.ndarray:
        half_way = np.empty((len(slab), len(second), nz), np.float32)
        for rows, band, weights in down:
            np.matmul(weights, slab[:, band], out=half_way[:, rows])
        for rows, band, weights in across:
            np.matmul(half_way.reshape(-1, nz)[:, band], weights, out=out.reshape(-1, len(third))[:, rows])
        return out

    def fill(piece: tuple[int, _Band]) -> None:
        channel, (rows, band, weights) = piece
        slab, out = planes[channel, band].astype(np.float32, copy=False), result[channel, rows]
        if len(slab) < len(out):  # the work within planes is done where they are fewest
            between_planes(weights, within_planes(slab, np.empty((len(slab), *out.shape[1:]), np.float32)), out)
        else:
            within_planes(between_planes(weights, slab, np.empty((len(out), ny, nz), np.float32)), out)

    thickness = max(_SLAB_VOXELS // max(ny * nz, result[0, 0].size), 4)
    pieces = list(itertools.product(range(len(planes)), _bands(first, thickness)))
    if max(volume.size, result.size) < _SLAB_VOXELS:
        for piece in pieces:  # too little to be worth handing to threads
            fill(piece)
    else:
        in_parallel(fill, pieces)
    return result.reshape(*channels, *result.shape[1:])


def _bands(matrix: np.ndarray, count: int) -> list[_Band]:
    """About `count` rows at a time. A filter's matrix is zero far from its diagonal, so each needs few columns."""
    count = -(-len(matrix) // max(round(len(matrix) / count), 1))
    starts = range(0, len(matrix), count)
    used = np.logical_or.reduceat(matrix != 0, starts)
    columns = map(slice, used.argmax(axis=1).tolist(), (used.shape[1] - used[:, ::-1].argmax(axis=1)).tolist())
    rows = (slice(start, start + count) for start in starts)
    return [(own, band, matrix[own, band]) for own, band in zip(rows, columns, strict=True)]


def blurring(shape: Sequence[int], sigma: float | np.ndarray) -> list[np.ndarray]:
    """The matrices of a Gaussian blur of `sigma` voxels."""
    sigmas = np.broadcast_to(sigma, 3)
    return [_gaussian(size, float(width)) for size, width in zip(shape[-3:], sigmas, strict=True)]


@lru_cache(maxsize=64)
def _gaussian(size: int, sigma: float) -> np.ndarray:
    weights = weights_at(np.arange(size), size, sigma)
    weights.flags.writeable = False
    return weights


def blur(volume: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """A Gaussian blur of `sigma` voxels."""
    # Our own, as matrix products: SciPy's, scikit-image's and SimpleITK's filters are slower (docs/figures.md).
    return along_axes(volume, blurring(volume.shape, sigma))


def interpolate(volume: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Trilinear values at voxel `points` (3, ...). Beyond the volume its edge is repeated."""
    # Our own, since the channels share their indices: the libraries' versions are slower (docs/figures.md).
    shape, flat_points = np.array(volume.shape[-3:]), points.reshape(3, -1)
    channels = volume.reshape(-1, shape.prod())
    strides = (np.array([shape[1] * shape[2], shape[2], 1]) * (shape > 1)).tolist()
    last = np.maximum(shape - 1.001, 0).astype(np.float32)[:, None]  # just inside, so that the next voxel exists
    values = np.empty((len(channels), flat_points.shape[1]), np.float32)

    def fill(part: slice) -> None:
        position = np.fmax(flat_points[:, part], np.float32(0), dtype=np.float32)  # which also takes NaN to the edge
        corner = np.floor(np.minimum(position, last, out=position))
        position -= corner
        x, y, z = corner.astype(np.int32)
        index = (x * strides[0] + y * strides[1] + z).astype(np.intp)
        for channel, out in zip(channels, values, strict=True):
            out[part] = _blend(channel, index, position, strides)

    in_chunks(fill, flat_points.shape[1], _CHUNK_POINTS)
    return values.reshape(volume.shape[:-3] + points.shape[1:])


def _blend(flat: np.ndarray, index: np.ndarray, offsets: np.ndarray, strides: list[int]) -> np.ndarray:
    """Linear interpolation along the first remaining axis, between two interpolations along the others."""
    if not strides:
        return flat.take(index, mode="wrap").astype(np.float32, copy=False)  # all are in range, and this is quickest
    low = _blend(flat, index, offsets[1:], strides[1:])
    high = _blend(flat[strides[0] :], index, offsets[1:], strides[1:])
    high -= low
    high *= offsets[0]
    low += high
    return low


def transformed(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`points` (3, ...) under a 4 x 4 affine, in float32."""
    affine = affine.astype(np.float32)
    moved = affine[:3, :3] @ points.reshape(3, -1).astype(np.float32, copy=False)
    moved += affine[:3, 3:]
    return moved.reshape(points.shape)


def sides(axis: int, step: int = 1) -> tuple[Box, Box]:
    """Two slices of a volume that pair each voxel with the one `step` further along `axis`."""
    before = (slice(None),) * axis
    return (*before, slice(None, -step)), (*before, slice(step, None))


def grow_region(seed: np.ndarray, allowed: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
    """Dilate `seed` by so many voxels, or so many (3,) along each axis, 6-connected, without leaving `allowed`."""
    # Our own: a library's dilation would add 0.1 s or more to a run (docs/figures.md).
    for step in range(np.max(steps)):
        dilated = seed.copy()
        for low, high in map(sides, np.flatnonzero(np.broadcast_to(steps, 3) > step).tolist()):
            dilated[low] |= seed[high]
            dilated[high] |= seed[low]
        seed = dilated & allowed
    return seed


def within(points: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Which voxel `points` (3, ...) fall in a volume of this shape."""
    x, y, z = (np.abs(line - (size - 1) / 2) <= size / 2 for line, size in zip(points, shape, strict=True))
    return x & y & z


def looked_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """table[indices] for small `indices` (n,), which NumPy would first copy whole into 64 bits."""
    return np.concatenate([table.take(indices[start : start + CHUNK]) for start in range(0, len(indices) or 1, CHUNK)])


def bounding_box(mask: np.ndarray, margin: int | np.ndarray = 0) -> Box:
    """The slices that hold a mask, and `margin` voxels more where the volume has them."""
    plane = np.any(mask, axis=0)
    lines = map(np.flatnonzero, (np.any(mask, axis=(1, 2)), np.any(plane, axis=1), np.any(plane, axis=0)))
    return tuple(
        slice(max(int(line[0] - extra), 0), min(int(line[-1] + 1 + extra), size)) if len(line) else slice(0, size)
        for line, extra, size in zip(lines, np.broadcast_to(margin, 3), mask.shape, strict=True)
    )
