"""Mean thickness over parts of the cortex. As on a surface, each part counts by its area, and not by its volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.measures.thickness.ribbon import GREY, Ribbon


@dataclass(frozen=True, eq=False)
class Columns:
    """Arrays over the n voxels of a ribbon's cortex."""

    thickness: np.ndarray  # (n,) 0 if it was not measured
    areas: np.ndarray  # (n,) how much of the sheet each stands for, in any unit

    @classmethod
    def of(cls, ribbon: Ribbon, thickness: np.ndarray) -> "Columns":
        own, grey = thickness[ribbon.cortex], ribbon.fractions.data[GREY][ribbon.cortex].clip(0, 1)
        return cls(own, (own > 0) * grey / np.maximum(own, ribbon.fractions.spacing.min()))

    def mean(self) -> float | None:
        return self.means(np.zeros(len(self.areas), int), [[0]])[0]

    def means(self, labels: np.ndarray, groups: Sequence[Sequence[int]]) -> list[float | None]:
        """Of the voxels whose `labels` (n,) are in each group. None where nothing was measured."""
        count = max((label for group in groups for label in group), default=0) + 1
        areas, volumes = (np.bincount(labels, values, count) for values in (self.areas, self.areas * self.thickness))
        totals = [(volumes[list(group)].sum(), areas[list(group)].sum()) for group in groups]
        return [float(volume / area) if area else None for volume, area in totals]
