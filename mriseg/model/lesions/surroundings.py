"""What lies round a few of the brain's voxels, read from a volume of the kinds of all of them."""

import itertools
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from mriseg.resampling import Image

_DIRECTIONS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
_FURTHEST_MM = 3.0
_ON_THE_SPHERE = 0.65  # of its radius; a step across thick slices rounds to less, and is no neighbour


class Kind(IntEnum):
    SULCUS = 0  # and all that is outside the brain
    GREY = 1
    WHITE = 2
    VENTRICLE = 3
    SUSPECT = 4


class Surroundings:
    """Voxels are given by their indices among the mask's."""

    def __init__(self, mask: Image, kinds: np.ndarray) -> None:
        self._spacing = mask.spacing
        margins = np.ceil(_FURTHEST_MM / self._spacing).astype(int) + 1
        inside = np.pad(mask.data, np.column_stack([margins, margins]))
        self._shape, self._positions = inside.shape, np.flatnonzero(inside).astype(np.int32)
        self._kinds = np.zeros(inside.size, np.uint8)
        self._kinds[inside.ravel()] = kinds

    def mark(self, voxels: np.ndarray, kind: Kind) -> None:
        self._kinds[self._positions[voxels]] = kind

    def shares_round(self, voxels: np.ndarray, radii_mm: Sequence[float], *kinds: Kind) -> np.ndarray:
        """(m,) how much of what lies so far from each of `voxels` (m,) is of these kinds."""
        steps, positions = self._steps(radii_mm), self._positions[voxels]
        counted, counts = np.isin(np.arange(len(Kind)), kinds).view(np.uint8), np.zeros(len(voxels), np.uint8)
        for step in steps:
            counts += counted.take(self._kinds.take(positions + step))
        return counts / np.float32(len(steps))

    def patches(self, voxels: np.ndarray) -> np.ndarray:
        """(m,) a number for each voxel, shared by those that are joined through their faces."""
        import cc3d

        volume = self._volume(voxels).reshape(self._shape)
        return (
            cc3d.connected_components(volume, connectivity=6, binary_image=True)
            .take(self._positions[voxels])
            .astype(np.intp)
        )

    def joining(self, start: np.ndarray, allowed: np.ndarray, steps: int, least_share: float) -> np.ndarray:
        """(m,) which of the `allowed` voxels (m,) join `start` within so many steps of a millimetre.

        A voxel joins once `least_share` of its neighbours have, so hollows fill and thin sheets do not.
        """
        taken, waiting, near = self._volume(start), self._volume(allowed), self._steps([1])
        newest = self._positions[start]
        waiting[newest] = False
        for _ in range(steps):
            reached = (newest[:, None] + near).ravel()
            reached = np.unique(reached[waiting.take(reached)])
            newest = reached[taken.take(reached[:, None] + near).mean(axis=1) >= least_share]
            taken[newest], waiting[newest] = True, False
        taken[self._positions[start]] = False
        return taken.take(self._positions[allowed])

    def _volume(self, voxels: np.ndarray) -> np.ndarray:
        volume = np.zeros(len(self._kinds), bool)
        volume[self._positions[voxels]] = True
        return volume

    def _steps(self, radii_mm: Sequence[float]) -> np.ndarray:
        """Offsets in the flat volume."""
        return sphere_steps(self._spacing, radii_mm) @ [self._shape[1] * self._shape[2], self._shape[2], 1]


def sphere_steps(spacing: np.ndarray, radii_mm: Sequence[float]) -> np.ndarray:
    """(directions, 3) steps to the voxels that are nearest to spheres of these radii, or to the nearest neighbours."""
    found = []
    for radius_mm in np.maximum(radii_mm, spacing.min()):
        points = radius_mm * _DIRECTIONS / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
        steps = np.unique(np.rint(points / spacing).astype(int), axis=0)
        found.append(steps[np.linalg.norm(steps * spacing, axis=1) > _ON_THE_SPHERE * radius_mm])
    return np.concatenate(found)
