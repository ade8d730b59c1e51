"""Reads the strokes that a user painted, and finds them among the brain's voxels."""

import numpy as np

from mriseg.errors import InputError
from mriseg.flags import Code, Flag
from mriseg.io import Grid, Volume
from mriseg.io.results.edited_labels import in_order_of
from mriseg.log import announced
from mriseg.model.model import LARGEST_LABEL, MOST_CLASSES, Mode, Model
from mriseg.model.strokes import Strokes
from mriseg.preprocess.features import Prepared

FEWEST_VOXELS = 5  # of a label; fewer are a slip of the brush


def read_strokes(
    volume: Volume, prepared: Prepared, grid: Grid, positions: np.ndarray, model: Model
) -> tuple[Strokes, list[Flag]]:
    """The painted voxels that lie in the brain mask and that every contrast reaches, and a flag for any others."""
    if model.mode is Mode.DISCOVERY:
        raise InputError(
            f"{volume.name}: strokes correct CSF, GM and WM, but the classes here are {', '.join(model.names)}; "
            "leave out --classes, and without the atlas name the contrast with --contrast."
        )
    painted = in_order_of(volume, grid, "the first image").ravel(order="F")
    given = np.unique(painted[painted > 0]).tolist()
    if not given:
        raise InputError(f"{volume.name}: has no strokes; paint 1 for CSF, 2 for GM, 3 for WM, or a new label.")
    if given[-1] > LARGEST_LABEL or len({*given, *model.labels}) > MOST_CLASSES:
        raise InputError(
            f"{volume.name}: has {len(given)} labels, up to {given[-1]}; "
            f"make at most {MOST_CLASSES} classes in all, with labels up to {LARGEST_LABEL}."
        )
    labels = painted[positions]
    voxels = np.flatnonzero((labels > 0) & ~np.isnan(prepared.values).any(axis=0))
    for label in given:
        if (count := np.count_nonzero(labels[voxels] == label)) < FEWEST_VOXELS:
            raise InputError(
                f"{volume.name}: label {label} has {count} voxels in the brain; "
                f"paint at least {FEWEST_VOXELS} where every image shows the brain, or erase it."
            )
    flags = []
    if lost := np.count_nonzero(painted) - len(voxels):
        remark = f"{lost} painted voxels lie outside the brain mask or an image, and are not used"
        flags.append(announced(Flag(Code.STROKES, remark).about(volume.name)))
    return Strokes(voxels, labels[voxels]), flags
