"""The half-way space: its grid, and each visit resampled onto it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.parallel import in_parallel
from mriseg.preprocess.visits.alignment import align_skulls, lattice_round, without_scale
from mriseg.preprocess.visits.deformation import deform, expansion
from mriseg.preprocess.visits.sharpness import interpolate_sharply, with_curvatures
from mriseg.preprocess.visits.visit import Visit, dilated
from mriseg.resampling import Image, interpolate, transformed

_FINEST_MM = 1.0  # a finer grid would take longer, and a border's shift is measured to far less than a voxel anyway
_MARGIN_MM = 6  # round the brains: enough to show the skull, and too little to show a face
_MASK_SLACK = 2  # voxels by which the masks of one brain differ at its surface


@dataclass(frozen=True, eq=False)
class Reading:
    """Where some voxels of the half-way grid lie in one visit."""

    where: np.ndarray
    voxels: np.ndarray  # (3, n) in the visit
    shape: tuple[int, ...]  # of the visit

    @cached_property
    def _nearest(self) -> np.ndarray:
        """Beyond a visit's grid this gives its rim, which is empty."""
        return np.ravel_multi_index(tuple(np.rint(self.voxels).astype(np.intp)), self.shape, mode="clip")

    def labels(self, volume: np.ndarray) -> np.ndarray:
        return self._spread(volume.take(self._nearest))

    def intensities(self, volume: np.ndarray) -> np.ndarray:
        return self._spread(interpolate_sharply(with_curvatures(volume), self.voxels))

    def for_show(self, volume: np.ndarray) -> np.ndarray:
        return self._spread(interpolate(volume, self.voxels))

    def _spread(self, values: np.ndarray) -> np.ndarray:
        volume = np.zeros(self.where.shape, values.dtype)
        volume[self.where] = values
        return volume


@dataclass(frozen=True, eq=False)
class HalfWay:
    """The visits, deformed to their mean shape.

    Attributes
    ----------
    matrices : for each visit, the affine to its millimetres that best fits its brain
    poses : and the one that undoes only the head's pose and the scanner's scale
    expansions : (visits, ...) how large each voxel is in each visit, the scanner's scale apart
    images, shown : (visits, contrasts, ...)
    masks : (visits, ...)
    """

    grid: Image
    visits: Sequence[Visit]
    matrices: Sequence[np.ndarray]
    poses: Sequence[np.ndarray]
    scaled_by_skull: bool
    readings: Sequence[Reading]
    expansions: np.ndarray
    images: np.ndarray
    shown: np.ndarray
    masks: np.ndarray

    @classmethod
    def of(cls, visits: Sequence[Visit], matrices: Sequence[np.ndarray]) -> "HalfWay":
        """`matrices` are the affines that fit the brains."""
        rigid = without_scale(visits, matrices)
        skulls = align_skulls(visits, rigid)
        return cls._deformed(visits, matrices, skulls or rigid, skulls is not None, one_protocol=True)

    def across_protocols(self, visits: Sequence[Visit]) -> "HalfWay":
        """The same space, for these visits' images made alike. The deformation allows for what still differs."""
        return self._deformed(visits, self.matrices, self.poses, self.scaled_by_skull, one_protocol=False)

    @classmethod
    def _deformed(
        cls,
        visits: Sequence[Visit],
        matrices: Sequence[np.ndarray],
        poses: Sequence[np.ndarray],
        by_skull: bool,
        one_protocol: bool,
    ) -> "HalfWay":
        voxel_mm = max(min(np.cbrt(1000 * visit.images.voxel_ml) for visit in visits), _FINEST_MM)
        grid = lattice_round(visits, matrices, round(voxel_mm, 2), _MARGIN_MM if by_skull else _MASK_SLACK * voxel_mm)
        shifts = deform(visits, matrices, grid, one_protocol)
        near = _near_a_brain(visits, matrices, grid, shifts)
        indices = np.array(np.nonzero(near), np.float32)
        flat = np.flatnonzero(near)

        def placed(index: int) -> tuple[Reading, np.ndarray]:
            visit, matrix, shift = visits[index], matrices[index], shifts.holding(shifts.data[index])
            moved = shift.holding(shift.data / np.float32(grid.spacing[0])).on_grid_of(grid).reshape(3, -1)
            to_visit = np.linalg.solve(visit.images.affine, matrix @ grid.affine)
            reading = Reading(near, transformed(to_visit, indices + moved.take(flat, axis=1)), visit.images.shape)
            size = np.float32(np.linalg.det(matrix) / np.linalg.det(poses[index]))
            return reading, shift.holding(expansion(shift).data * size).on_grid_of(grid)

        readings, expansions = zip(*in_parallel(placed, range(len(visits))), strict=True)
        pairs = list(zip(visits, readings, strict=True))
        images = np.array([[reading.intensities(image) for image in visit.images.data] for visit, reading in pairs])
        shown = np.array([[reading.labels(part) for part in visit.shown] for visit, reading in pairs])
        masks = np.array([reading.labels(visit.mask) for visit, reading in pairs])
        return cls(grid, visits, matrices, poses, by_skull, readings, np.array(expansions), images, shown, masks)

    @cached_property
    def mask(self) -> np.ndarray:
        """All that any visit takes for brain."""
        return np.logical_or.reduce(self.masks)

    @cached_property
    def compared(self) -> np.ndarray:
        """What every visit takes for brain, and the border round it."""
        return dilated(np.logical_and.reduce(self.masks), _MASK_SLACK)

    def known(self, contrast: int) -> np.ndarray:
        """The compared voxels in which every visit's intensity can be trusted."""
        return np.logical_and.reduce(self.shown[:, contrast]) & self.compared

    def mean_images(self) -> np.ndarray:
        """(contrasts, ...) in the mask. Where a visit is cut off, the others stand in for it."""
        sums, counts = np.zeros(self.images.shape[1:], np.float32), np.zeros(self.images.shape[1:], np.uint8)
        for images, shown, mask in zip(self.images, self.shown, self.masks, strict=True):
            known = shown & self.mask
            known[0] |= mask
            sums += images * known
            counts += known
        return sums / np.maximum(counts, 1)

    def posed_images(self) -> list[np.ndarray]:
        """For each visit, (contrasts, ...) without the deformation, so that its change can be seen."""
        where = dilated(self.mask, round(_MARGIN_MM / self.grid.spacing[0]) * self.scaled_by_skull)
        indices, posed = np.array(np.nonzero(where), np.float32), []
        for visit, pose in zip(self.visits, self.poses, strict=True):
            voxels = transformed(np.linalg.solve(visit.images.affine, pose @ self.grid.affine), indices)
            reading = Reading(where, voxels, visit.images.shape)
            parts = zip(visit.images.data, visit.shown, strict=True)
            posed.append(np.array([reading.for_show(a) * reading.labels(b | visit.mask) for a, b in parts]))
        return posed


def _near_a_brain(visits: Sequence[Visit], matrices: Sequence[np.ndarray], grid: Image, shifts: Image) -> np.ndarray:
    """The only voxels worth resampling: those within a few of a visit's mask."""
    points, shares = shifts.points(), []
    for visit, matrix, field in zip(visits, matrices, shifts.data, strict=True):
        mask = visit.overview.holding(visit.overview.data[2])
        shares.append(mask.at(transformed(matrix, points + field[::-1])))
    return dilated(shifts.holding(np.max(shares, axis=0)).on_grid_of(grid) > 0.2, _MASK_SLACK)
