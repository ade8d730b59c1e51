"""Reads labels that another program has saved, and checks that they fit a result."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from mriseg.errors import InputError
from mriseg.io import Grid, Source, Volume, read_labels
from mriseg.measures.structures import label_type
from mriseg.model.model import Model

_SLACK = 0.02  # of a voxel; other programs round the header that they write
_SAMPLED_VOXELS = 50_000  # enough to estimate a relabelled share to a few parts in a thousand
_LEAST_SUSPECT_SHARE = 0.01  # of the brain; a smaller change is an edit, however a turned copy fits
_MOST_RELABELLED_SHARE = 0.5  # other programs' labels differ from ours in a fifth of the brain or so


def read_edited(source: Source, model: Model, grid: Grid) -> np.ndarray:
    """uint8 labels on `grid`."""
    volume = read_labels(source)
    labels = in_order_of(volume, grid)
    if (strangers := labels[~np.isin(labels, (0, *model.labels))]).size:
        known = ", ".join(map("{} {}".format, (0, *model.labels), ("outside", *model.names)))
        raise InputError(f"{volume.name}: holds the label {strangers.max()}, which is no class; use only {known}.")
    if not labels.any():
        raise InputError(f"{volume.name}: has no labels left; undo the edit, or give other labels with --labels.")
    return labels.astype(np.uint8, order="F")


def read_named_labels(source: Source, known: Sequence[int], grid: Grid) -> np.ndarray:
    """Structures or parcels on `grid`."""
    volume = read_labels(source)
    labels = in_order_of(volume, grid)
    if (strangers := labels[~np.isin(labels, (0, *known))]).size:
        raise InputError(
            f"{volume.name}: holds the label {strangers.max()}, which its .tsv does not list; use only those labels, "
            "or give a copy to `mriseg measure` as --regions."
        )
    return labels.astype(label_type(max(known)), order="F")


def require_an_edit(name: str, labels: np.ndarray, positions: np.ndarray, unedited: np.ndarray) -> None:
    """Refuse labels that a program has turned or renumbered. `unedited` are mriseg's own, at the flat `positions`."""
    step = max(1, len(positions) // _SAMPLED_VOXELS)
    sample, ours = np.unravel_index(positions[::step], labels.shape, order="F"), unedited[::step]

    def relabelled(candidate: np.ndarray) -> float:
        """The share that has another class. Erased voxels do not count, since a user may keep only one region."""
        theirs = candidate[sample]
        labelled = theirs > 0
        return float(np.mean(theirs[labelled] != ours[labelled])) if labelled.any() else 1.0

    def agreement(candidate: np.ndarray) -> float:
        return float(np.mean(candidate[sample] == ours))

    if (share := relabelled(labels)) < _LEAST_SUSPECT_SHARE:
        return
    best = max(_turned(labels), key=agreement)
    if relabelled(best) < share / 2:
        raise InputError(
            f"{name}: fits the scan far better when flipped or turned, so its voxels do not match its header; "
            "save it again in the orientation that it was opened in."
        )
    if share > _MOST_RELABELLED_SHARE:
        raise InputError(
            f"{name}: gives {share:.0%} of its voxels another class, which is no correction; "
            "check that it is for this scan, and numbers the classes as the result does."
        )


def _turned(labels: np.ndarray) -> Iterator[np.ndarray]:
    """Every flip and swap of axes that keeps the shape, as views."""
    for order in permutations(range(3)):
        if (swapped := labels.transpose(order)).shape == labels.shape:
            yield from (np.flip(swapped, axes) for count in range(4) for axes in combinations(range(3), count))


def in_order_of(volume: Volume, grid: Grid, owner: str = "the result") -> np.ndarray:
    to_grid = np.linalg.solve(grid.affine, volume.grid.affine)
    turn = io_orientation(to_grid)
    if not np.isnan(turn).any():
        labels = apply_orientation(volume.data, turn)
        drift = (to_grid @ inv_ornt_aff(turn, volume.grid.shape) - np.eye(4)) * [*grid.shape, 1]
        if labels.shape == grid.shape and np.abs(drift).max() < _SLACK:
            return labels
    # ITK places a 2D image, or one whose header is in doubt, in its own way, and saves that place with the same voxels.
    if volume.grid.shape == grid.shape and (grid.doubts() or grid.shape[2] == 1):
        return volume.data
    raise InputError(f"{volume.name}: is not on {owner}'s grid; resample it to that by nearest neighbour.")
