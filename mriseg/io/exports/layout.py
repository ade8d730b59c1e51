"""What every export starts from: a result's brain, and the grid that its files are to lie on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.atlas.labels import is_in
from mriseg.errors import InputError
from mriseg.io import Grid
from mriseg.io.exports.averaging import averaged
from mriseg.io.results.maps import LABELS, LESIONS, STRUCTURES, fraction_key
from mriseg.io.results.result_data import ResultData
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.resampling import Box, Image, bounding_box

Writers: TypeAlias = dict[str, Callable[[], bytes]]


@dataclass(frozen=True, eq=False)
class Layout:
    """Arrays cover only the box round the brain, and their axes are reversed, so that they lie in memory in C order.

    Attributes
    ----------
    name : takes the place of the stem in the files' names
    like, like_name : another grid to average onto, and the name of its file
    """

    result: ResultData
    name: str
    like: Grid | None = None
    like_name: str = ""

    @property
    def grid(self) -> Grid:
        return self.like or self.result.grid

    @cached_property
    def whole_labels(self) -> np.ndarray:
        """On the result's own grid, unlike the other arrays."""
        return self.result.maps[LABELS].stored()

    @cached_property
    def labels(self) -> Image:
        return Image(self.whole_labels.T, self.result.grid.affine[:, [2, 1, 0, 3]]).cropped(self._box)

    @cached_property
    def _box(self) -> Box:
        return bounding_box(self.whole_labels.T, 1)

    def cropped(self, key: str) -> np.ndarray:
        return self.result.maps[key].stored().T[self._box]

    @cached_property
    def classes(self) -> np.ndarray:
        """uint8 (K, ...) out of FRACTION_STEPS."""
        return np.array([self.cropped(fraction_key(name)) for name in self.result.model.names])

    def tissues(self, *, with_painted: bool = True) -> np.ndarray:
        """uint8 CSF, GM and WM, out of FRACTION_STEPS. A class counts as the tissue that it mostly covers."""
        model = self.result.model
        used = [with_painted or index not in model.painted for index in range(len(model.classes))]
        own = np.array([[entry.tissue == tissue for entry in model.classes] for tissue in TISSUES])
        if not (own.any(axis=1).all() and own[:, used].any(axis=0).all()):
            raise InputError(
                f"{self.result.stem}: its classes ({', '.join(model.names)}) are not CSF, GM and WM; "
                "segment it into the 3 tissues, or export its `fractions`."
            )
        return np.array([self.classes[row & used].sum(axis=0, dtype=np.uint8) for row in own])

    @cached_property
    def structures(self) -> np.ndarray:
        if not (self.result.atlas and STRUCTURES in self.result.maps):
            raise InputError(
                f"{self.result.stem}: has no nuclei or ventricles from the shipped atlas, which this export needs; "
                "segment the scan again, without --atlas or --no-atlas."
            )
        return np.ascontiguousarray(self.cropped(STRUCTURES))

    def is_in(self, *regions: str) -> np.ndarray:
        return is_in(self.structures, *regions)

    def lesions(self) -> np.ndarray:
        return self.cropped(LESIONS) > 0 if LESIONS in self.result.maps else np.zeros(self.labels.shape, bool)

    def shares(self, steps: np.ndarray | Sequence[np.ndarray]) -> list[np.ndarray]:
        """Channels that are out of FRACTION_STEPS, as float32 volumes from 0 to 1 on `grid`."""
        if self.like is None:
            return [self.placed(channel / np.float32(FRACTION_STEPS)) for channel in steps]
        means = averaged(self.labels.holding(np.asarray(steps)), self.like, FRACTION_STEPS)
        if not means.any() and not averaged(self.labels.holding(self.classes), self.like, FRACTION_STEPS).any():
            raise InputError(f"{self.like_name}: does not overlap the brain; register it to the scan first.")
        return list(means)

    def placed(self, values: np.ndarray) -> np.ndarray:
        """On the result's own grid."""
        volume = np.zeros(self.result.grid.shape, values.dtype, order="F")
        volume.T[self._box] = values
        return volume
