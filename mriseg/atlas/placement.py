"""Where a user's atlas is put for the work: at the shipped atlas's size and place, with its midline at x = 0.

Every length in preprocessing and in the model suits an adult human, so other brains are magnified to match.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.icbm152 import SIZES
from mriseg.resampling import Image, blur, transformed

LEAST_SYMMETRY = 0.85  # the share of the blurred tissue maps that their mirror image covers
_VOXEL_MM = 4
_MOST_TILT = 0.4  # radians; a plane further from the header's is not known to part left from right
_LEVER_MM = 50  # a tilt is measured by how far it moves a point this far from the centre


@dataclass(frozen=True, eq=False)
class Placement:
    matrix: np.ndarray  # the atlas's own millimetres to working ones
    has_midline: bool

    def of(self, image: Image) -> Image:
        return Image(image.data, self.matrix @ image.affine)


def placement_of(mask: Image, tissues: list[Image]) -> Placement:
    """From the brain's mask and its tissue maps, each on its own grid."""
    from scipy.optimize import minimize
    from scipy.spatial.transform import Rotation

    scale = (SIZES.mask_ml / (np.count_nonzero(mask.data) * mask.voxel_ml)) ** (1 / 3)
    coarse = mask.coarsened(_VOXEL_MM / scale)
    points = coarse.points()
    shares = np.stack([tissue.coarsened(_VOXEL_MM / scale).at(points) for tissue in tissues]) * coarse.data
    maps, inside = coarse.holding(blur(shares, 1)), points[:, coarse.data > 0.5][:, ::5]
    centre, own = inside.mean(axis=1), maps.at(inside)

    def matrix_for(moves: np.ndarray) -> np.ndarray:
        """`moves` are a shift along x, a roll and a yaw, all in working millimetres."""
        matrix = np.eye(4)
        matrix[:3, :3] = scale * Rotation.from_rotvec([0, *moves[1:] / _LEVER_MM]).as_matrix()
        matrix[:3, 3] = SIZES.centre_mm - matrix[:3, :3] @ centre + [moves[0], 0, 0]
        return matrix

    def asymmetry(moves: np.ndarray) -> float:
        matrix = matrix_for(moves)
        mirrored = maps.at(transformed(np.linalg.solve(matrix, np.diag([-1, 1, 1, 1]) @ matrix), inside))
        return float(1 - np.minimum(own, mirrored).sum() / own.sum())

    start = np.vstack([np.zeros(3), _VOXEL_MM * np.eye(3)])
    best = minimize(asymmetry, start[0], method="Nelder-Mead", options={"initial_simplex": start, "xatol": 0.05})
    has_midline = bool(1 - best.fun > LEAST_SYMMETRY and np.linalg.norm(best.x[1:]) < _MOST_TILT * _LEVER_MM)
    return Placement(matrix_for(best.x if has_midline else start[0]), has_midline)
