"""Where to slice a brain, and how to turn each slice so that it is upright with the subject's left on the left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.affines import voxel_sizes
from nibabel.orientations import apply_orientation, io_orientation

# The RAS axis across each plane, its sides, and the slices as shares of the brain's extent. No sagittal slice is at
# one half, which would show little but the fissure.
_PLANES = {
    "axial": (2, ("L", "R"), (0.22, 0.42, 0.56, 0.76)),
    "coronal": (1, ("L", "R"), (0.22, 0.4, 0.55, 0.75)),
    "sagittal": (0, ("P", "A"), (0.2, 0.43, 0.57, 0.8)),
}
_MARGIN = 0.07  # of the brain's length, round it
_THINNEST_SIDE = 0.2  # of the brain's length; a slab seen edge on shows nothing


@dataclass(frozen=True, eq=False)
class Cut:
    plane: str
    position: str
    sides: tuple[str, str]
    size_mm: tuple[float, float]
    orientation: np.ndarray
    region: tuple[int | slice, ...]  # in RAS order

    def of(self, volume: np.ndarray) -> np.ndarray:
        """(rows, columns), copied so that the volume can be freed."""
        return apply_orientation(volume, self.orientation)[self.region].T[::-1].copy()


def choose_cuts(labels: np.ndarray, affine: np.ndarray, indices: Sequence[np.ndarray] = ()) -> list[list[Cut]]:
    """Up to four slices through the non-zero `labels`, in each plane of the grid that is worth seeing.

    If `labels` is part of a file, `indices` has the file's for each axis.
    """
    orientation = io_orientation(affine)
    file_axes = np.argsort(orientation[:, 0])
    spacing, upright = voxel_sizes(affine)[file_axes], apply_orientation(labels, orientation)
    filled = [np.flatnonzero(upright.max(axis=tuple({0, 1, 2} - {axis}))) for axis in range(3)]
    filled = [own if len(own) else np.arange(size) for own, size in zip(filled, upright.shape, strict=True)]
    extent_mm = np.array([np.ptp(own) for own in filled]) * spacing
    margins = np.ceil(_MARGIN * extent_mm.max() / spacing).astype(int)
    box = [
        slice(max(own[0] - margin, 0), min(own[-1] + 1 + margin, size))
        for own, margin, size in zip(filled, margins, upright.shape, strict=True)
    ]
    box_mm = np.array([side.stop - side.start for side in box]) * spacing

    def cut(plane: str, index: int) -> Cut:
        axis, sides, _ = _PLANES[plane]
        file_axis = file_axes[axis]
        in_file = index if orientation[file_axis, 1] > 0 else upright.shape[axis] - 1 - index
        in_file = indices[file_axis][in_file] if indices else in_file
        width, height = np.delete(box_mm, axis).tolist()
        region: tuple[int | slice, ...] = (*box[:axis], index, *box[axis + 1 :])
        return Cut(plane, f"{'ijk'[file_axis]} = {in_file}", sides, (width, height), orientation, region)

    return [
        [cut(plane, index) for index in sorted({int(filled[axis][int(share * len(filled[axis]))]) for share in shares})]
        for plane, (axis, _, shares) in _PLANES.items()
        if axis == extent_mm.argmin() or np.delete(extent_mm, axis).min() > _THINNEST_SIDE * extent_mm.max()
    ]
