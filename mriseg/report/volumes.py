"""A result's maps, cropped to the brain and made small enough to show. Pictures and the viewer are both cut from these.

A shown voxel is always one of the file's, never a blend, so it has that voxel's own label and reason.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mriseg.io import Grid
from mriseg.io.results.maps import LABELS, Map, corrected_key
from mriseg.resampling import bounding_box

_MARGIN = 0.03  # of the picture's length, round it
_HEADROOM = 1.1  # so that the brightest tissue is not a flat white
_SAMPLED_VOXELS = 50_000  # enough for a percentile
_SLAB = 8  # planes that are windowed at a time, in the processor's cache


@dataclass(frozen=True, eq=False)
class Lattice:
    """The voxels that are shown: along each of the file's axes, their rising indices."""

    grid: Grid
    picks: tuple[np.ndarray, ...]

    @property
    def steps(self) -> np.ndarray:
        """(3,) the mean number of the file's voxels from one that is shown to the next."""
        return np.array([np.ptp(pick) / (len(pick) - 1) if len(pick) > 1 else 1.0 for pick in self.picks])

    @property
    def box(self) -> tuple[slice, ...]:
        return tuple(slice(pick[0], pick[-1] + 1) for pick in self.picks)

    def of(self, volume: np.ndarray) -> np.ndarray:
        """A copy in Fortran order, as the files are."""
        if self.steps.max() == 1:
            return np.array(volume[self.box], order="F")
        across, down, through = self.picks
        in_plane = across + down[:, None] * len(volume)
        return np.array([volume[:, :, index].ravel("F").take(in_plane, mode="clip") for index in through]).T

    def nearest(self, millimetres: np.ndarray) -> list[int]:
        """The shown voxel nearest to a point in RAS."""
        voxel = np.linalg.solve(self.grid.affine, [*millimetres, 1])
        return [int(np.abs(pick - index).argmin()) for pick, index in zip(self.picks, voxel, strict=False)]

    def thinned(self, share: float) -> "Lattice":
        """With about this share of the voxels. The finest axes give way first, so thick slices are all kept."""
        spacing = self.grid.spacing * self.steps
        has_depth = np.array([len(pick) > 1 for pick in self.picks])
        sides = np.geomspace(spacing.min(), spacing.max() / share, 400)[:, None]
        steps = np.where(has_depth, np.maximum(sides / spacing, 1), 1)
        steps = steps[np.argmax(steps.prod(axis=1) * share >= 0.999)]
        kept = (np.arange(0, len(pick), step).astype(int) for pick, step in zip(self.picks, steps, strict=True))
        return replace(self, picks=tuple(pick[own] for pick, own in zip(self.picks, kept, strict=True)))


@dataclass(frozen=True, eq=False)
class Volumes:
    lattice: Lattice
    labels: np.ndarray
    scans: Mapping[str, np.ndarray]  # uint8 by contrast, from no signal to just above the brain's brightest

    def thinned(self, share: float) -> "Volumes":
        lattice = self.lattice.thinned(share)
        among = replace(lattice, picks=tuple(map(np.searchsorted, self.lattice.picks, lattice.picks)))
        return Volumes(lattice, among.of(self.labels), {name: among.of(scan) for name, scan in self.scans.items()})


def volumes_of(grid: Grid, maps: Mapping[str, Map], zeros: Mapping[str, float]) -> Volumes:
    """`zeros` has each contrast's value for no signal. Each map is built once, and let go as soon as it is cropped."""
    labels, lattice, scans = maps[LABELS].stored(), None, {}
    for contrast, zero in zeros.items():
        corrected = maps[corrected_key(contrast)]
        scan, zero = corrected.stored(), zero / (corrected.slope or 1)
        if lattice is None:
            lattice = _lattice_round(np.logical_or(scan, labels), grid)
            labels = lattice.of(labels)
        scans[contrast] = _windowed(scan[lattice.box].T, labels.T, zero).T
        del scan
    assert lattice
    return Volumes(lattice, labels, scans)


def _lattice_round(shown: np.ndarray, grid: Grid) -> Lattice:
    box = bounding_box(shown.T)[::-1]
    length_mm = max((side.stop - side.start) * size for side, size in zip(box, grid.spacing, strict=True))
    margins = np.ceil(_MARGIN * length_mm / grid.spacing).astype(int)
    ends = zip(box, margins, grid.shape, strict=True)
    return Lattice(
        grid, tuple(np.arange(max(side.start - by, 0), min(side.stop + by, size)) for side, by, size in ends)
    )


def _windowed(scan: np.ndarray, labels: np.ndarray, zero: float) -> np.ndarray:
    every = (slice(None, None, max(round((scan.size / _SAMPLED_VOXELS) ** (1 / 3)), 1)),) * 3
    brain = scan[every][labels[every] > 0]
    span = _HEADROOM * (float(np.percentile(brain, 99.5)) - zero) if len(brain) else 0
    greys, gain = np.empty(scan.shape, np.uint8), np.float32(255 / (span or 1))
    for start in range(0, len(scan), _SLAB):
        slab = slice(start, start + _SLAB)
        values = scan[slab] * gain
        if zero:  # beyond its margin a corrected image holds 0, which in a z-scored scan is not the value for no signal
            values -= np.float32(zero) * gain * ((values != 0) | (labels[slab] > 0))
        greys[slab] = np.clip(values, 0, 255, out=values)
    return greys
