"""Cortex covers white matter, so what looks white at the brain's own surface is something else.

The atlas cannot say this, as it does not know where one person's sulci lie.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, PRIOR_STEPS, WM
from mriseg.model.evidence import NEVER, Evidence
from mriseg.model.model import Model
from mriseg.resampling import Image, grow_region, looked_up

MEMBRANE_MM, CORTEX_MM = 1.0, 2.0  # the cortex is seldom thinner
POSSIBLE = 2 * PRIOR_STEPS  # minus the log of a prior
BARE_COST = 4 * PRIOR_STEPS  # added to minus the log of white matter's prior


@dataclass(frozen=True, eq=False)
class Bare:
    """Of the voxels that look white, (n,) those that are `membranes` or vessels, and those that lie in the `cortex`."""

    membranes: np.ndarray
    cortex: np.ndarray

    def priors(self, priors: np.ndarray) -> np.ndarray:
        """A copy of `priors` (K, n) that doubts white matter in the cortex."""
        priors = priors.copy()
        priors[WM, self.cortex] = np.minimum(priors[WM, self.cortex], NEVER - BARE_COST) + BARE_COST
        return priors


def bare_white(model: Model, evidence: Evidence, classes: np.ndarray, mask: Image) -> Bare:
    """Among voxels whose likeliest `classes` (n,) are known.

    On T1w only dura that takes up gadolinium, or a film of fat, looks white, and lies at the mask's edge. On T2w and
    FLAIR so do the membranes and vessels of every sulcus, and on FLAIR cortex with a little fluid in it.
    """
    assert evidence.priors is not None
    outer, is_white = ~mask.data, classes == WM

    def within(millimetres: float) -> np.ndarray:
        return grow_region(outer, mask.data | outer, np.rint(millimetres / mask.spacing).astype(int))[mask.data]

    if model.has_bright_white:
        return Bare(is_white & (evidence.priors[WM] > POSSIBLE) & within(CORTEX_MM), np.zeros_like(is_white))
    has_cortex = evidence.priors[GM] < POSSIBLE  # the brainstem and the callosum have none
    in_sulci = looked_up(evidence.functions.regions == evidence.main_region(CSF), evidence.sites[CSF])
    outer[mask.data] = (classes == CSF) & has_cortex & in_sulci
    return Bare(*(is_white & has_cortex & within(millimetres) for millimetres in (MEMBRANE_MM, CORTEX_MM)))
