"""How well two label volumes agree."""

from dataclasses import dataclass

import numpy as np

from mriseg.parallel import in_parallel
from mriseg.resampling import bounding_box, sides

NEAR_VOXELS = 4


@dataclass(frozen=True)
class Agreement:
    dice: float
    hd95_mm: float | None  # None where one of the two lacks the label
    volume_ml: float
    reference_ml: float

    @property
    def volume_difference_percent(self) -> float | None:
        return 100 * (self.volume_ml / self.reference_ml - 1) if self.reference_ml else None


def compare(labels: np.ndarray, reference: np.ndarray, affine: np.ndarray) -> dict[int, Agreement]:
    """The agreement on each label above 0 that either volume has."""
    box = bounding_box((labels > 0) | (reference > 0))
    labels, reference = labels[box], reference[box]
    edges, reference_edges = _edges(labels), _edges(reference)
    voxel_ml = abs(float(np.linalg.det(affine[:3, :3]))) / 1000

    def on(label: int) -> Agreement:
        ours, theirs = labels == label, reference == label
        size, reference_size = np.count_nonzero(ours), np.count_nonzero(theirs)
        dice = 2 * np.count_nonzero(ours & theirs) / (size + reference_size)
        distance = _hd95(ours & edges, theirs & reference_edges, affine) if size and reference_size else None
        return Agreement(dice, distance, size * voxel_ml, reference_size * voxel_ml)

    present = [label for label in np.union1d(labels[edges], reference[reference_edges]).tolist() if label]
    return dict(zip(present, in_parallel(on, present), strict=True))


def _edges(labels: np.ndarray) -> np.ndarray:
    """Voxels with a face on another label, or on the outside of the volume."""
    edges = np.zeros_like(labels, bool)
    for axis in np.flatnonzero(np.array(labels.shape) > 1).tolist():
        low, high = sides(axis)
        differs = labels[low] != labels[high]
        edges[low] |= differs
        edges[high] |= differs
        np.moveaxis(edges, axis, 0)[[0, -1]] = True
    return edges if labels.size > 1 else ~edges


def _hd95(ours: np.ndarray, theirs: np.ndarray, affine: np.ndarray) -> float:
    """The larger of the two directions' 95th percentiles of the distance from one surface to the other."""
    ours, theirs = (np.pad(np.ascontiguousarray(surface), NEAR_VOXELS) for surface in (ours, theirs))
    return max(_far_percentile(ours, theirs, affine[:3, :3]), _far_percentile(theirs, ours, affine[:3, :3]))


def _far_percentile(source: np.ndarray, target: np.ndarray, axes: np.ndarray) -> float:
    """Surfaces mostly lie within a few voxels of each other, where looking round is far quicker than a tree."""
    offsets = np.argwhere(np.ones((2 * NEAR_VOXELS + 1,) * 3)) - NEAR_VOXELS
    lengths = np.linalg.norm(offsets @ axes.T, axis=1)
    shifts = offsets @ [source.shape[1] * source.shape[2], source.shape[2], 1]
    reach = (NEAR_VOXELS + 1) * np.linalg.svd(axes, compute_uv=False).min()  # nothing nearer lies outside the cube
    left = np.flatnonzero(source)
    negligible = 0.05 * (len(left) - 1) - 1  # so many may stay unmeasured without touching the percentile
    distances = []
    for index in np.argsort(lengths)[: np.count_nonzero(lengths < reach)]:
        found = target.take(left + shifts[index])
        distances.append(np.full(np.count_nonzero(found), lengths[index]))
        left = left[~found]
        if len(left) <= max(negligible, 0):
            return float(np.percentile(np.concatenate([*distances, np.full(len(left), reach)]), 95))

    from scipy.spatial import KDTree

    tree = KDTree(np.argwhere(target) @ axes.T, balanced_tree=False, compact_nodes=False)
    distances.append(tree.query(np.column_stack(np.unravel_index(left, source.shape)) @ axes.T)[0])
    return float(np.percentile(np.concatenate(distances), 95))
