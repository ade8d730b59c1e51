"""Everything that the predicates read about each voxel, rounded as it is stored."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, PRIOR_STEPS, WM

INTENSITY_STEPS = 2048
NEVER = 255
MISSING = np.iinfo(np.int16).min


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays over n voxels. A clause whose evidence is None is left out of the predicates.

    Attributes
    ----------
    intensities : (d, n) int16, in steps of a model's unit
    place : (K, n) uint8, how badly the atlas says that the place suits each class
    neighbours : (K, n) uint8, the share of the surrounding voxels that look like each class, out of 255
    exceptions : (2, n) uint8, how unlike the voxel is to what counts as CSF, and as WM, without looking like it
    """

    intensities: np.ndarray
    place: np.ndarray | None = None
    neighbours: np.ndarray | None = None
    exceptions: np.ndarray | None = None

    @classmethod
    def of(cls, values: np.ndarray, place: np.ndarray | None) -> "Evidence":
        steps = np.clip(values * np.float32(INTENSITY_STEPS), MISSING + 1, -MISSING - 1)
        return cls(np.fmax(np.rint(steps, out=steps), MISSING, out=steps).astype(np.int16), place)  # NaN is MISSING

    def __len__(self) -> int:
        return self.intensities.shape[1]

    def __getitem__(self, voxels: slice | np.ndarray) -> "Evidence":
        context = (None if part is None else part[:, voxels] for part in (self.place, self.neighbours, self.exceptions))
        return Evidence(self.intensities[:, voxels], *context)

    def values(self) -> np.ndarray:
        """(d, n) float32 intensities in a model's units, NaN where missing."""
        values = self.intensities * np.float32(1 / INTENSITY_STEPS)
        if self.intensities.min(initial=0) == MISSING:
            values[self.intensities == MISSING] = np.nan
        return values

    def log_priors(self) -> np.ndarray | None:
        return None if self.place is None else self.place * np.float32(-1 / PRIOR_STEPS)

    def log_exceptions(self) -> dict[int, np.ndarray]:
        """For each class that has an exception, the log (n,) of its truth."""
        if self.exceptions is None:
            return {}
        logs = self.exceptions * np.float32(-1 / PRIOR_STEPS) - (self.exceptions == NEVER) * np.float32(1e6)
        return {CSF: logs[0], WM: logs[1]}

    def neighbour_shares(self) -> np.ndarray | None:
        return None if self.neighbours is None else self.neighbours * np.float32(1 / 255)
