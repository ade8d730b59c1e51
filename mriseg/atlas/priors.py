"""From an atlas's tissue probabilities to the priors that the predicates read."""

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.resampling import Image

PRIOR_WEIGHT = 0.8  # a power below 1, as one brain's folds are not the average's
LEAST_PROBABILITY = 0.02
FAR_COST = 12  # minus the log of the prior of a tissue that is far from anywhere that the atlas has it
NEAR_MM = 2  # registration errs by this much


def prior_costs(probabilities: Image, wet: np.ndarray, weight: np.ndarray | float = PRIOR_WEIGHT) -> np.ndarray:
    """(3, ...) minus the log of the prior of CSF, GM and WM, from their `probabilities`.

    `wet` is where fluid may be found: in the fluid, or in a fold that the average has blurred away.
    """
    grey, white = probabilities.data[GM], probabilities.data[WM]
    costs = -weight * np.log(probabilities.data + LEAST_PROBABILITY)
    # Blades of white matter reach further from the average's than cortex or sulci do.
    for tissue, found, far_mm in ((CSF, wet, 8), (GM, grey > 0.2, 8), (WM, white > 0.1, 14)):
        costs[tissue] += FAR_COST * ramp(distance_to(probabilities.holding(found)), NEAR_MM, far_mm)
    return costs


def distance_to(region: Image) -> np.ndarray:
    """Each voxel's distance from a mask, in millimetres."""
    from scipy import ndimage

    return ndimage.distance_transform_edt(~region.data, region.spacing).astype(np.float32)


def depth_in(brain: Image) -> np.ndarray:
    """Millimetres below the surface of a mask; negative outside it."""
    half_voxel = brain.spacing.min() / 2
    return np.where(brain.data, distance_to(brain.holding(~brain.data)) - half_voxel, half_voxel - distance_to(brain))


def ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
