"""Edge-preserving denoising, as strong as a scan's noise calls for and no stronger."""

import itertools

import numpy as np

from mriseg.parallel import in_chunks

HARMLESS = 0.06  # noise below this share of the step between two tissues changes no label
ALIKE = 1.1  # in deviations of the noise: neighbours further apart than this on the guide lie across an edge
OWN_WEIGHT = 2.0
GUIDE_ALIKE = 7.0
GUIDE_OWN_WEIGHT = 1.0
_SLAB = 16


def denoise(volume: np.ndarray, known: np.ndarray, spacing: np.ndarray, noise: float, step: float) -> np.ndarray:
    """A bilateral mean over each `known` voxel's 18 neighbours. `step` is the least gap between two tissues."""
    if noise < HARMLESS * step or not noise:
        return volume
    lengths = spacing / spacing[np.array(volume.shape) > 1].min()
    result = np.empty_like(volume)

    def fill(slab: slice) -> None:
        start = max(slab.start - 2, 0)
        # One unknown voxel after each row and plane lets every neighbour be a plain shift of the flat array.
        values, inside = (np.pad(part[start : slab.stop + 2], [(0, 0), (0, 1), (0, 1)]) for part in (volume, known))
        faces, edges = (_shifts(values.shape, lengths, axes) for axes in (1, 2))
        flat, apart = values.ravel(), np.where(inside, np.float32(0), np.float32(1e4)).ravel()
        # Edges are told from noise far better after a first, almost plain, mean.
        guide = _mean(flat, flat / np.float32(GUIDE_ALIKE * noise) + apart, faces, GUIDE_OWN_WEIGHT)
        smooth = _mean(flat, guide / np.float32(ALIKE * noise) + apart, faces + edges, OWN_WEIGHT)
        result[slab] = smooth.reshape(values.shape)[slab.start - start : slab.stop - start, :-1, :-1]

    in_chunks(fill, len(volume), _SLAB)
    return result


def _shifts(shape: tuple[int, ...], lengths: np.ndarray, axes: int) -> list[tuple[int, np.float32]]:
    """Half of the neighbours that differ along so many axes: each one's flat offset and its minus log weight."""
    offsets = (np.array(offset) for offset in itertools.product((-1, 0, 1), repeat=3) if offset > (0, 0, 0))
    return [
        (int(offset @ [shape[1] * shape[2], shape[2], 1]), np.float32((np.sum((offset * lengths) ** 2) - 1) / 3))
        for offset in offsets
        if np.abs(offset).sum() == axes and np.abs(offset * lengths).max() < 2.2
    ]


def _mean(values: np.ndarray, guide: np.ndarray, shifts: list[tuple[int, np.float32]], own: float) -> np.ndarray:
    change, total = np.zeros_like(values), np.full_like(values, own)
    for shift, remoteness in shifts:
        weight = guide[shift:] - guide[:-shift]
        np.square(weight, out=weight)
        np.exp(np.maximum(-remoteness - weight, np.float32(-30), out=weight), out=weight)
        total[shift:] += weight
        total[:-shift] += weight
        weight *= values[shift:] - values[:-shift]
        change[:-shift] += weight
        change[shift:] -= weight
    return values + change / total
