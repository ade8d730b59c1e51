"""The ribbon of cerebral cortex, with the tissues on either side of it."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.labels import is_in
from mriseg.resampling import Image

GREY, WHITE, DEEP = range(3)
_ROUND_THE_CEREBRUM = ("cerebellar-cortex", "cerebellar-white", "brainstem", "fourth-ventricle")


@dataclass(frozen=True, eq=False)
class Ribbon:
    """Volumes on one grid.

    Attributes
    ----------
    fractions : three channels. GREY is the cortex, and WHITE what it lies on. DEEP is the nuclei and ventricles: grey
        that lies against them is their rim, and has no thickness. The rest of a voxel counts as fluid
    cortex : the voxels to measure
    """

    fractions: Image
    cortex: np.ndarray

    @classmethod
    def of_all_grey(cls, grey_and_white: Image, is_grey: np.ndarray) -> "Ribbon":
        """For when no atlas tells the cortex from other grey matter."""
        channels = np.array([*grey_and_white.data, np.zeros(is_grey.shape)], np.float32)
        return cls(grey_and_white.holding(channels), is_grey)

    @classmethod
    def of_cerebrum(cls, grey_and_white: Image, structures: np.ndarray) -> "Ribbon":
        """`structures` has the labels of the shipped atlas."""
        cerebrum = is_in(structures, "cortex", "cerebral-white", "sulci")
        deep = (structures > 0) & ~cerebrum & ~is_in(structures, *_ROUND_THE_CEREBRUM)
        channels = np.array([*(grey_and_white.data * cerebrum), deep], np.float32)
        return cls(grey_and_white.holding(channels), is_in(structures, "cortex"))
