"""The one segmentation that the visits share, and the sums of tissue over its named parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.resampling import sides

MAIN_MEASURES = ("brain", "GM", "WM", "ventricles")
_REACH = 3  # voxels from a tissue's label, within which its share of a voxel still belongs to that structure


@dataclass(frozen=True, eq=False)
class Regions:
    """Volumes on the half-way grid.

    Attributes
    ----------
    fractions : (tissues, ...)
    tissues : 0 outside, 1 CSF, 2 GM, 3 WM
    pieces : the smallest named parts, numbered from 1: structures, and the parcels of the cortex
    names : the pieces that make up each structure, lobe and parcel, and the ventricles
    """

    fractions: np.ndarray
    tissues: np.ndarray
    pieces: np.ndarray
    names: Mapping[str, Sequence[int]]

    @cached_property
    def _nearest_pieces(self) -> list[np.ndarray]:
        return [_spread(self.pieces * (self.tissues == tissue + 1)) for tissue in (CSF, GM, WM)]

    def sums(self, amounts: np.ndarray, voxels: np.ndarray) -> dict[str, float]:
        """By name, the total of `amounts` (tissues, n), which lie at the flat indices `voxels`."""
        _, grey, white = amounts.sum(axis=1, dtype=float).tolist()
        count = max((max(pieces, default=0) for pieces in self.names.values()), default=0) + 1
        parts = zip(self._nearest_pieces, amounts, strict=True)
        totals = np.sum([np.bincount(pieces.take(voxels), amount, count)[:count] for pieces, amount in parts], axis=0)
        named = {name: float(totals[list(pieces)].sum()) for name, pieces in self.names.items()}
        whole = {"brain": grey + white, "GM": grey, "WM": white}
        return whole | named | whole  # first, and not displaced by a user's structure of the same name


def _spread(numbers: np.ndarray) -> np.ndarray:
    """Each empty voxel takes a neighbour's number, so many times over."""
    for _ in range(_REACH):
        nearby = numbers.copy()
        for low, high in map(sides, range(3)):
            np.maximum(nearby[low], numbers[high], out=nearby[low])
            np.maximum(nearby[high], numbers[low], out=nearby[high])
        numbers = numbers + nearby * (numbers == 0)
    return numbers
