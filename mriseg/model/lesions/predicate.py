"""What is kept of the lesion predicate, so that it can be put into words: its look, and its finding at each voxel."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mriseg.cluster.fuzzy.membership import interval_gaussian
from mriseg.cluster.fuzzy.wording import HALF_TRUE


class Finding(IntEnum):
    """The first clause that a voxel fails, or how it came to be a lesion. Results store these numbers."""

    UNLIKE = 0  # it lacks the look, or lies where there is no white matter
    RIM = 1  # of a ventricle
    MIDLINE = 2  # the septum or the fornix
    LIKE_CORTEX = 3
    NO_CORE = 4
    PATCH = 5
    BORDER = 6  # it adjoins a patch, and has the look
    HOLLOW = 7  # it adjoins a patch, and only another contrast shows it
    DRAWN = 8


def are_lesions(findings: np.ndarray) -> np.ndarray:
    return findings >= Finding.PATCH.value  # against the enum itself, NumPy would widen them to 64 bits


@dataclass(frozen=True)
class LesionLook:
    """An interval type-2 Gaussian with a shoulder, on the contrast that shows lesions best. In a model's units.

    Attributes
    ----------
    centres : the median of the lesions' cores in each of several subsets
    edge : where the truth is a half
    directions : for each contrast, 1 if lesions are brighter than white matter and -1 if darker
    """

    contrast: int
    centres: tuple[float, ...]
    edge: float
    directions: tuple[int, ...]

    @property
    def centre(self) -> float:
        return (min(self.centres) + max(self.centres)) / 2

    @property
    def typical(self) -> tuple[float, float]:
        """The values between which the truth is at least a half, leaving the shoulder aside."""
        reach = abs(self.centre - self.edge)
        return self.centre - reach, self.centre + reach

    def log_truth(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper bound (n,) for `values` (d, n)."""
        precision = (HALF_TRUE / (self.centre - self.edge)) ** 2
        offsets, half_span = values[self.contrast] - self.centre, max(self.centres) - self.centre
        return interval_gaussian(offsets, half_span, precision, precision, self.directions[self.contrast])
