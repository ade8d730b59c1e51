"""What the registered atlas says of each voxel of a brain."""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import PRIOR_STEPS, Atlas, Region
from mriseg.parallel import side_by_side
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import Box, Image, blur, bounding_box, transformed, within

LATTICE_MM = 2.0  # the atlas is read at points this far apart, and interpolated between them
CELL_MM = 4.0  # the voxels of a cell share their membership functions
POOL_COST = 4  # minus the log of the prior of grey and of white matter in a pool of fluid
LEAST_SHARE = 8  # out of 255; a region with less of its tissue is not considered


@dataclass(frozen=True, eq=False)
class Extent:
    """The `voxels` (m,) that may be in a region, and its `shares` (m,) of its tissue there, out of 255."""

    voxels: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Arrays over n voxels.

    Attributes
    ----------
    priors : (3, n) uint8, minus the log of each tissue's prior, in PRIOR_STEPS
    left : (n,) whether a voxel lies to the left of the atlas's midline
    parcels : (n,) uint8, the nearest of the atlas's parcels, counted from 1; None if it has none
    extents : of every region but each tissue's first
    cells : (n,) the index of each voxel's cell
    cell_points : (3, cells) in the atlas's millimetres
    pooled : (n,) the voxels that are wholly in a pool of fluid, if the brain has one
    """

    atlas: Atlas
    warp: Warp
    priors: np.ndarray
    left: np.ndarray
    parcels: np.ndarray | None
    extents: dict[Region, Extent]
    cells: np.ndarray
    cell_points: np.ndarray
    pooled: np.ndarray | None = None

    def with_pools(self, distances: np.ndarray) -> "Anatomy":
        """The atlas knows nothing of a pool of fluid. `distances` (n,) from its look are 1 for grey matter."""
        inside, priors = distances < 0.5, self.priors.copy()
        priors[:, inside] = np.array([0, POOL_COST, POOL_COST])[:, None] * PRIOR_STEPS
        return replace(self, priors=priors, pooled=distances < 0.25)

    def of(self, voxels: np.ndarray) -> "Anatomy":
        """The anatomy of some distinct voxels, numbered in their order."""
        numbers = np.full(len(self.cells), -1, np.int32)
        numbers[voxels] = np.arange(len(voxels))
        extents = {}
        for region, extent in self.extents.items():
            kept = np.flatnonzero((own := numbers.take(extent.voxels)) >= 0)
            extents[region] = Extent(own[kept].astype(np.intp), extent.shares[kept])
        parts = {name: getattr(self, name).take(voxels, axis=-1) for name in ("priors", "left", "cells")}
        return replace(self, extents=extents, parcels=None, pooled=None, **parts)


def carry_anatomy(atlas: Atlas, warp: Warp, mask: Image) -> Anatomy:
    """The atlas at each voxel of `mask`."""
    points = _atlas_points(warp, mask.lattice(LATTICE_MM))

    def regions() -> tuple[dict[Region, Extent], np.ndarray, np.ndarray]:
        others, numbers = (
            (region for region in atlas.regions if region not in atlas.main_regions),
            voxel_numbers(mask.data),
        )
        extents = {region: _extent(atlas.share_of(region), points, mask, numbers) for region in others}
        return extents, *_cells(warp, mask)

    of_tissues, of_regions = side_by_side(lambda: _tissues(atlas, points, mask), regions)
    return Anatomy(atlas, warp, *of_tissues, *of_regions)


def _tissues(atlas: Atlas, points: Image, mask: Image) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The priors, the left side and the parcels, from the atlas's `points` on the mask's lattice."""
    # Half of the lattice lies beyond the brain, where nothing need be read.
    needed = blur(_touched(mask, LATTICE_MM), 0.3) > 0
    near_brain = np.stack([axis[needed] for axis in points.data])

    def on_lattice(values: np.ndarray) -> np.ndarray:
        coarse = np.zeros(points.shape, values.dtype)
        coarse[needed] = values
        return coarse

    def in_mask(coarse: np.ndarray) -> np.ndarray:
        return points.holding(coarse).on_grid_of(mask)[mask.data]

    priors = np.stack([in_mask(on_lattice(prior + 0.5)).astype(np.uint8) for prior in atlas.priors().at(near_brain)])
    left, parcels = in_mask(points.data[0]) < 0, None
    if atlas.parcels:
        parcels = _at_nearest_node(on_lattice(_left_parcels(atlas, near_brain)), mask, LATTICE_MM) + ~left
    return priors, left, parcels


def _extent(share: Image, points: Image, mask: Image, numbers: np.ndarray) -> Extent:
    near = points.cropped(_box_round(share, points))
    box = _box_on(mask, near)
    shares = near.holding(255 * share.at(near.data)[0]).on_grid_of(mask.cropped(box))
    inside = (shares >= LEAST_SHARE) & mask.data[box]
    return Extent(numbers[box][inside], np.rint(shares[inside]).astype(np.uint8))


def voxel_numbers(mask: np.ndarray) -> np.ndarray:
    """Each voxel's index among the mask's; -1 outside it."""
    numbers = np.full(mask.shape, -1, np.int32)
    numbers[mask] = np.arange(np.count_nonzero(mask), dtype=np.int32)
    return numbers


def _left_parcels(atlas: Atlas, points: np.ndarray) -> np.ndarray:
    """(m,) the number of the left parcel of the pair at each of `points` (3, m)."""
    pairs = atlas.maps("parcels")
    nearest = np.rint(transformed(np.linalg.inv(pairs.affine), points)).astype(np.int32)
    return pairs.data.take(np.ravel_multi_index(tuple(nearest), pairs.shape, mode="clip")).astype(np.uint8) * 2 + 1


def _at_nearest_node(values: np.ndarray, mask: Image, millimetres: float) -> np.ndarray:
    """(n,) for each voxel of the mask, from `values` on its lattice."""
    planes, rows, columns = _nearest_nodes(mask, millimetres)
    fine = values.take(columns, axis=2).take(rows, axis=1)
    return np.concatenate([fine[plane][inside] for plane, inside in zip(planes, mask.data, strict=True)])


def _touched(mask: Image, millimetres: float) -> np.ndarray:
    """The nodes of the mask's lattice that are the nearest to any of its voxels."""
    shape, touched = mask.lattice(millimetres).shape, mask.data
    for axis, nodes in enumerate(_nearest_nodes(mask, millimetres)):
        lines = np.moveaxis(touched, axis, 0)
        merged = np.zeros((shape[axis], *lines.shape[1:]), bool)
        for node, line in zip(nodes, lines, strict=True):
            merged[node] |= line
        touched = np.moveaxis(merged, 0, axis)
    return touched


def _nearest_nodes(grid: Image, millimetres: float) -> list[np.ndarray]:
    """Along each axis, each voxel's nearest node on the grid's lattice."""
    lines = zip(grid.shape, grid.spacing, strict=True)
    return [np.rint(np.arange(size) * step / millimetres).astype(np.int32) for size, step in lines]


def _atlas_points(warp: Warp, lattice: Image) -> Image:
    return lattice.holding(transformed(np.linalg.inv(warp.affine), lattice.points() + warp.shift.on_grid_of(lattice)))


def _box_round(share: Image, points: Image) -> Box:
    """The part of the lattice whose `points` fall on a map. Every third point is enough to find it."""
    falls = within(transformed(np.linalg.inv(share.affine), points.data[:, ::3, ::3, ::3]), share.shape)
    box = bounding_box(falls, 1) if falls.any() else (slice(0, 1),) * 3
    return tuple(slice(3 * edge.start, 3 * edge.stop - 2) for edge in box)


def _box_on(grid: Image, part: Image) -> Box:
    """The voxels of `grid` that lie within a parallel grid."""
    low, high = transformed(np.linalg.solve(grid.affine, part.affine), np.array([(1, 1, 1), part.shape]).T - 1).T
    low = np.minimum(np.rint(low), np.array(grid.shape) - 1)
    return tuple(slice(int(first), int(last + 1.5)) for first, last in zip(low, high, strict=True))


def _cells(warp: Warp, mask: Image) -> tuple[np.ndarray, np.ndarray]:
    points, used = _atlas_points(warp, mask.lattice(CELL_MM)), _touched(mask, CELL_MM)
    return _at_nearest_node(voxel_numbers(used), mask, CELL_MM), points.data[:, used]


def distinct(indices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with its inverse, for `indices` below `count`, without sorting."""
    present = np.zeros(count, bool)
    present[indices] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1).take(indices)
