"""An estimate of the intracranial volume that needs no skull: the convex hull of the brain.

The hull spans the sulci, fissures and cisterns, as the skull does, so it keeps its size while they widen.
"""

import numpy as np

from mriseg.preprocess.brain_mask import Brain
from mriseg.preprocess.coverage import Cause
from mriseg.resampling import Image, transformed

HULL_EXCESS = 1.05  # over the skull's cavity, since a hull also spans the bones that jut in at its base
_LINES = 80  # along each side of the grid, at least; more would not move the hull
_FACES, _RAYS = 300, 600
_REACH = 0.05  # of the brain's radius; tissue further outside the atlas's brain is spinal cord, or a leak of the mask


def estimated_intracranial_ml(brain: Brain, solid: np.ndarray) -> float | None:
    """`solid` (n,) tells which of the mask's voxels are not fluid. None without an atlas."""
    if brain.atlas is None or brain.warp is None:
        return None
    depth, enlargement = brain.atlas.maps("depth"), brain.scan.magnification**3
    if not brain.coverage.has(Cause.CUT, Cause.MASK):  # a hull spans holes
        tissue = np.zeros_like(brain.mask)
        tissue[brain.mask] = solid
        points = _outermost(brain.scan.image.holding(tissue))
        near = depth.at(brain.warp.to_atlas(points))[0] > -_REACH * brain.atlas.sizes.radius_mm
        if near.any():
            return hull_ml(points[:, near]) / HULL_EXCESS / enlargement
    # The affine is only a stand-in: in a whole head it follows the scalp as well as the brain.
    return hull_ml(transformed(brain.warp.affine, _outermost(depth.holding(depth.data[0] > 0)))) / enlargement


def hull_ml(points: np.ndarray) -> float:
    """The volume within planes that touch `points` (3, n) from all sides. SciPy's exact hull is slow to import."""
    centred, normals = points - points.mean(axis=1, keepdims=True), _directions(_FACES)
    distances = np.maximum((normals @ centred).max(axis=1), 1e-6)
    radii = 1 / (_directions(_RAYS) @ normals.T / distances).max(axis=1)
    return float(4 / 3 * np.pi * np.mean(radii.astype(float) ** 3) / 1000)


def _outermost(mask: Image) -> np.ndarray:
    """(3, n) millimetres of the first and the last voxel on lines through a mask."""
    steps = np.maximum(np.array(mask.shape[:2]) // _LINES, 1)
    lines = mask.data[:: steps[0], :: steps[1]]
    crossed = lines.any(axis=2)
    places, lines = np.argwhere(crossed).T * steps[:, None], lines[crossed]
    ends = lines.argmax(axis=1), mask.shape[2] - 1 - lines[:, ::-1].argmax(axis=1)
    return transformed(mask.affine, np.hstack([np.vstack([places, end]) for end in ends]))


def _directions(count: int) -> np.ndarray:
    """(count, 3) unit vectors, spread evenly along a Fibonacci spiral."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    widths = np.sqrt(1 - heights**2)
    return np.stack([widths * np.cos(turns), widths * np.sin(turns), heights], axis=1).astype(np.float32)
