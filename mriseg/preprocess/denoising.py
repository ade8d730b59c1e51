"""Edge-preserving denoising by a joint bilateral filter, whose strength follows the measured noise."""

import itertools

import numpy as np

from mriseg.parallel import in_chunks
from mriseg.resampling import bounding_box

HARMLESS = 0.06  # noise below this fraction of the contrast between two tissues changes no label
RANGE_WIDTH = 0.8  # in standard deviations of the noise; a larger difference on the guide is an edge
CENTRE_WEIGHT = 3.0  # of the voxel itself, where a nearest neighbour has at most 1
GUIDE_RANGE_WIDTH = 7.0  # so wide that the guide is almost a plain mean
GUIDE_CENTRE_WEIGHT = 1.0
_MAX_DISTANCE = 2.2  # times the finest spacing; voxels in thicker slices are not neighbours
_UNKNOWN = np.float32(1e4)  # added to the guide at unknown voxels, so that they get no weight
_MIN_LOG_WEIGHT = np.float32(-30)  # exp is slow where it underflows
_SLAB = 16  # slices filtered at once
_OVERLAP = 2  # slices; each of the two passes reads one further

Neighbour = tuple[int, np.float32]  # its offset in the flat array, and minus the log of its spatial weight


def denoise(volume: np.ndarray, known: np.ndarray, spacing: np.ndarray, noise: float, step: float) -> np.ndarray:
    """Filter each `known` voxel over its 18 neighbours. `step` is the least contrast between two tissues."""
    if noise < HARMLESS * step or not noise:
        return volume
    relative_spacing = spacing / spacing[np.array(volume.shape) > 1].min()
    result = volume.copy()

    def fill(slab: slice) -> None:
        start, stop = max(slab.start - _OVERLAP, 0), slab.stop + _OVERLAP
        _, rows, columns = bounding_box(known[start:stop])
        # With an unknown voxel after each row and plane, every neighbour is a fixed offset in the flat array.
        values, inside = (np.pad(part[start:stop, rows, columns], [(0, 0), (0, 1), (0, 1)]) for part in (volume, known))
        faces, edges = (_neighbours(values.shape, relative_spacing, n_axes) for n_axes in (1, 2))
        flat = values.ravel()
        barrier = np.where(inside, np.float32(0), _UNKNOWN).ravel()
        # Edges are told from noise far better on a smoothed guide than on the image itself.
        guide = _bilateral(flat, flat / np.float32(GUIDE_RANGE_WIDTH * noise) + barrier, faces, GUIDE_CENTRE_WEIGHT)
        smooth = _bilateral(flat, guide / np.float32(RANGE_WIDTH * noise) + barrier, faces + edges, CENTRE_WEIGHT)
        result[slab, rows, columns] = smooth.reshape(values.shape)[slab.start - start : slab.stop - start, :-1, :-1]

    in_chunks(fill, len(volume), _SLAB)
    return result


def _neighbours(shape: tuple[int, ...], spacing: np.ndarray, n_axes: int) -> list[Neighbour]:
    """One of each opposite pair of neighbours that share a face (`n_axes` 1) or an edge (2) with a voxel."""
    strides = [shape[1] * shape[2], shape[2], 1]
    neighbours = []
    for offset in itertools.product((-1, 0, 1), repeat=3):
        distance = np.abs(offset * spacing)
        if offset > (0, 0, 0) and np.count_nonzero(offset) == n_axes and distance.max() < _MAX_DISTANCE:
            neighbours.append((int(np.dot(offset, strides)), np.float32((np.sum(distance**2) - 1) / 3)))
    return neighbours


def _bilateral(values: np.ndarray, guide: np.ndarray, neighbours: list[Neighbour], centre_weight: float) -> np.ndarray:
    """Weighted means of flat `values`. Weights are symmetric, so each pair of voxels is visited once."""
    change, total = np.zeros_like(values), np.full_like(values, centre_weight)
    for offset, spatial_cost in neighbours:
        weight = guide[offset:] - guide[:-offset]
        np.square(weight, out=weight)
        np.maximum(-spatial_cost - weight, _MIN_LOG_WEIGHT, out=weight)
        np.exp(weight, out=weight)
        total[offset:] += weight
        total[:-offset] += weight
        weight *= values[offset:] - values[:-offset]
        change[:-offset] += weight
        change[offset:] -= weight
    return values + change / total
