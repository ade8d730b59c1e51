"""What counts as fluid without looking like it: vessels, membranes and cavities."""

import numpy as np

from mriseg.atlas.atlas import CSF, PRIOR_STEPS, WM
from mriseg.model.model import Model
from mriseg.preprocess.anatomy import Anatomy

VESSEL_REACH = 2.5  # the falx and tentorium lie where the atlas has little fluid, but not where it has only white
BEYOND_WIDTHS, BEYOND_LEVEL = 3.0, 0.2  # past white matter by both of these, a value is no tissue's


def vessels_of(model: Model, first_contrast: np.ndarray, anatomy: Anatomy) -> np.ndarray:
    """(n,) what lies far beyond white matter, as enhancing vessels do on T1w and bone on T2w, outside its depths."""
    direction, priors = int(model.memberships.shoulders[WM, 0]), anatomy.priors
    limit = max(BEYOND_WIDTHS * model.widths[WM, 0], BEYOND_LEVEL)
    found = direction * (first_contrast - float(model.centres[WM, 0])) > float(limit)
    found[found] = priors[CSF, found] <= priors[WM, found] + np.int16(VESSEL_REACH * PRIOR_STEPS)
    # A pool's fluid may hold protein or blood, and is fluid all the same.
    return found if anatomy.pooled is None else found | anatomy.pooled
