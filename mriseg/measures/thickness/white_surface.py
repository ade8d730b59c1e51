"""The surface of the white matter, placed between voxels by their fractions, and distances from it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from mriseg.parallel import in_chunks
from mriseg.resampling import Image, blur, interpolate, sides, transformed

NONE = -1  # in place of a point's index
_LEVEL = 0.5  # of the white fraction
_LEAST_ISLAND = 20  # voxels; a smaller speck of white is a vessel or noise, and no cortex lies on it
_SEARCH_SLACK = 0.2  # the search may stop at a patch this much further than the nearest; it seldom does
_NORMAL_BLUR = 0.7  # voxels
_PATCH_RADIUS = 0.8  # voxels; round each point, patches this wide leave no gaps in the surface


@dataclass(frozen=True, eq=False)
class WhiteSurface:
    """Small flat patches of the surface, and a table of the one that is nearest to each voxel round the cortex."""

    points: np.ndarray  # (3, m) their centres, in millimetres
    normals: np.ndarray  # (3, m) of length 1, out of the white matter
    table: Image  # int32 indices; NONE where none was wanted, or none is within reach

    @classmethod
    def of(cls, white: Image, wanted: np.ndarray, reach_mm: float) -> "WhiteSurface":
        """From the white fractions, on a grid of cubic voxels. `wanted` is a mask on that grid."""
        crossings = _crossings(white.data)
        points, table = transformed(white.affine, crossings), np.full(white.shape, NONE, np.int32)
        tree = KDTree(points.T, leafsize=64, balanced_tree=False, compact_nodes=False)
        voxels = np.flatnonzero(wanted)

        def look_up(part: slice) -> None:
            centres = transformed(white.affine, np.array(np.unravel_index(voxels[part], white.shape)))
            nearest = tree.query(centres.T, eps=_SEARCH_SLACK, distance_upper_bound=reach_mm)[1]
            table.flat[voxels[part]] = np.where(nearest < tree.n, nearest, NONE)

        in_chunks(look_up, len(voxels))
        return cls(points, _normals(white, crossings), white.holding(table))

    @property
    def voxel_mm(self) -> float:
        return float(self.table.spacing[0])

    def nearest(self, places: np.ndarray, otherwise: np.ndarray | int = NONE) -> np.ndarray:
        """(n,) the table's patch for the voxel that holds each of `places` (3, n), in millimetres."""
        voxels = np.rint(transformed(np.linalg.inv(self.table.affine), places)).astype(np.int32)
        found = self.table.data.take(np.ravel_multi_index(tuple(voxels), self.table.shape, mode="clip"))
        return np.where(found == NONE, otherwise, found)

    def distances(self, places: np.ndarray, patches: np.ndarray) -> np.ndarray:
        """(n,) from each place to its patch: along the normal if it lies over the patch, and more if to one side."""
        offsets = places - self.points.take(patches, axis=1)
        heights = _dot(offsets, self.normals.take(patches, axis=1))
        return np.sqrt(np.maximum(heights**2, _dot(offsets, offsets) - (_PATCH_RADIUS * self.voxel_mm) ** 2))


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(_dot(vectors, vectors)), np.float32(1e-12))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)


def _crossings(white: np.ndarray) -> np.ndarray:
    """(3, m) the voxel positions at which the fraction passes _LEVEL, on the lines between neighbours."""
    islands = ndimage.label(white > _LEVEL, np.ones((3, 3, 3)))[0]
    is_large = np.bincount(islands.ravel()) >= _LEAST_ISLAND
    is_large[0] = False
    inside, found = is_large[islands], []
    for axis in range(3):
        before, after = sides(axis)
        voxels = np.nonzero(inside[before] != inside[after])
        first, second = white[before][voxels], white[after][voxels]
        places = np.array(voxels, np.float32)
        places[axis] += (_LEVEL - first) / (second - first)
        found.append(places)
    return np.concatenate(found, axis=1)


def _normals(white: Image, crossings: np.ndarray) -> np.ndarray:
    smooth = blur(white.data, _NORMAL_BLUR)
    steps = np.eye(3, dtype=np.float32)[:, :, None] / 2
    falls = np.array([interpolate(smooth, crossings - step) - interpolate(smooth, crossings + step) for step in steps])
    return unit_vectors(np.linalg.inv(white.affine[:3, :3]).T.astype(np.float32) @ falls)
