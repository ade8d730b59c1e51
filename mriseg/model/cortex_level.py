"""A bound on the cortex's level, from grey matter that is too thick for blur to hide.

The cortex is thinner than two blurred voxels, so fluid dims all of it, and white matter would grow to match. But it has
more myelin than the hippocampus and the amygdala, and so never truly lies further from white matter than both do.
"""

from collections.abc import Callable

import numpy as np

CORTEX, WHITE, THICK_GREY = "cortex", "cerebral-white", ("hippocampus", "amygdala")
MOST_SHIFT = 0.15  # of the way to white matter; more would mean that the atlas missed the thick grey matter


def cortex_shift(level_of: Callable[[str], np.ndarray]) -> np.ndarray:
    """(d,) what to add to the cortex's maps. `level_of` gives a region's mean (d,), with NaN if too little is seen."""
    cortex = level_of(CORTEX)
    to_white = level_of(WHITE) - cortex
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.min([(level_of(key) - cortex) / to_white for key in THICK_GREY], axis=0)
    return np.nan_to_num(shares.clip(0, MOST_SHIFT) * to_white)
