"""Reads an expert's mask of lesions, and finds its voxels among the brain's."""

from collections.abc import Sequence

import numpy as np

from mriseg.errors import InputError
from mriseg.flags import Code, Flag, format_ml
from mriseg.io import Grid, Volume
from mriseg.log import announced
from mriseg.model.lesions.finding import Drawn
from mriseg.preprocess.registration.coregistration import read_at_voxels
from mriseg.resampling import Image

MOST_OF_THE_BRAIN = 0.3  # even confluent disease of all the white matter is less
MOST_OUTSIDE, NOTABLY_OUTSIDE = 0.5, 0.05  # of the drawn volume


def read_drawn_lesions(
    volume: Volume, brain: Image, motions: Sequence[tuple[Grid, np.ndarray]]
) -> tuple[Drawn, list[Flag]]:
    """`motions` take the first image's millimetres to each image's. A mask on an image's grid moves with that image."""
    moved = (motion for grid, motion in motions if _are_alike(grid, volume.grid))
    to_drawn = np.linalg.solve(volume.grid.affine, next(moved, np.eye(4)) @ brain.affine)
    inside = read_at_voxels(np.ascontiguousarray(volume.data).view(np.uint8), to_drawn, brain.data, 0) >= 0.5
    require_lesion_sized(volume.name, int(inside.sum()), len(inside))

    drawn = np.count_nonzero(volume.data)
    in_brain = read_at_voxels(brain.data.view(np.uint8), np.linalg.inv(to_drawn), volume.data, 0) >= 0.5
    outside = drawn - np.count_nonzero(in_brain)
    if outside > MOST_OUTSIDE * drawn:
        raise InputError(f"{volume.name}: lies mostly outside the brain; give a mask that was drawn on these images.")
    flags = list(volume.flags)
    if outside > NOTABLY_OUTSIDE * drawn:
        remark = f"{format_ml(outside * volume.grid.voxel_ml)} of it lies outside the brain mask, and is not counted"
        flags.append(Flag(Code.MASK, remark).about(volume.name))
    return Drawn(np.flatnonzero(inside), healthy=np.empty(0, int), whole=True), list(map(announced, flags))


def require_lesion_sized(name: str, n_lesion: int, n_brain: int) -> None:
    if n_lesion > MOST_OF_THE_BRAIN * n_brain:
        raise InputError(
            f"{name}: covers {min(n_lesion / n_brain, 1):.0%} of the brain, which no lesions do; "
            "give a mask that is above 0 in the lesions alone."
        )


def _are_alike(first: Grid, second: Grid) -> bool:
    return first.shape == second.shape and np.allclose(first.affine, second.affine, atol=0.01)
