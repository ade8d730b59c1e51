"""What counts as a tissue without looking like it: the features behind the predicates' "or".

By the field's convention a lesion is white matter, and a vessel, membrane or sliver of bone in the mask goes with CSF.
"""

from dataclasses import replace

import numpy as np

from mriseg.atlas.atlas import CSF, GM, PRIOR_STEPS, WM
from mriseg.model.evidence import NEVER, Evidence
from mriseg.model.model import Alternative, Model
from mriseg.model.neighbours import neighbour_shares
from mriseg.model.predicates import likeliest_class
from mriseg.preprocess.anatomy import Anatomy
from mriseg.resampling import Image

TO_FLUID, TO_WHITE = 0.75, 0.25  # how much of the way from grey matter to each a lesion can look
THICK = 0.5  # the share of like neighbours that no film of partial volume along a ventricle has
THINNESS_COST = 60
BRIGHT = 2.0  # deviations above grey matter at which a FLAIR value is fully a lesion
LEAST_DEVIATION = 0.04  # of tissue's intensity: however clean a scan is, a lesion is plainly brighter
VESSEL_REACH = 2.5  # the falx and tentorium lie where the atlas has little fluid, but not where it has only white
PAINTED_REACH = 3.0  # widths from a painted class, within which a voxel may be of it
BEYOND_WIDTHS, BEYOND_LEVEL = 3.0, 0.2  # past white matter by both of these, a value is no tissue's


def alternatives_of(model: Model, evidence: Evidence, anatomy: Anatomy, mask: Image) -> np.ndarray | None:
    """(a, n) uint8: minus the log of the truth of each of the model's alternatives, in PRIOR_STEPS."""
    if not model.alternatives:
        return None
    values = evidence.values()
    lesion = _grey_patches(model, values, anatomy.deep_white, mask)
    if "FLAIR" in model.contrasts:
        np.minimum(lesion, _bright_on_flair(model, values, anatomy.priors), out=lesion)
    found = {Alternative.LESION: lesion, Alternative.VESSEL: _vessels(model, values, anatomy.priors)}
    if anatomy.pooled is not None:  # its fluid may hold protein or blood, and is fluid all the same
        found[Alternative.VESSEL][anatomy.pooled] = 0
    costs = np.stack([found[alternative] for alternative in model.alternatives.values()])
    if model.painted:  # what looks like a painted class needs no excuse to be a tissue
        suspects = np.flatnonzero((costs < NEVER).any(axis=0))
        looks = likeliest_class(model, replace(evidence[suspects], priors=None))
        offsets = (values[:, suspects] - model.centres[model.painted, :, None]) / model.widths[model.painted, :, None]
        near = (np.nansum(offsets**2, axis=1) < PAINTED_REACH**2).any(axis=0)
        costs[:, suspects[near | np.isin(looks, model.painted)]] = NEVER
    return costs


def _grey_patches(model: Model, values: np.ndarray, deep_white: np.ndarray, mask: Image) -> np.ndarray:
    """It is part of a thick patch that looks grey, deep in the white matter where there is no grey."""
    deep = np.flatnonzero(deep_white)
    noise = model.noise[:, None]
    fluid, grey, white = model.centres[:3, :, None] / noise
    offsets = np.nan_to_num(values[:, deep] / noise - grey)
    to_fluid, to_white = ((offsets * (end - grey)).sum(axis=0) / np.sum((end - grey) ** 2) for end in (fluid, white))
    suspects = deep[(to_fluid < TO_FLUID) & (to_white < TO_WHITE)]
    looks_grey, costs = np.zeros(len(deep_white), np.uint8), np.full(len(deep_white), NEVER, np.uint8)
    looks_grey[suspects] = 1
    costs[suspects] = _stored(THINNESS_COST * (THICK - neighbour_shares(looks_grey, 2, mask)[1, suspects] / 255))
    return costs


def _bright_on_flair(model: Model, values: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """It is brighter on FLAIR than grey matter, in a place that suits white."""
    flair = model.contrasts.index("FLAIR")
    above = (values[flair] - float(model.centres[GM, flair])) / max(float(model.widths[GM, flair]), LEAST_DEVIATION)
    shortfall = np.maximum(BRIGHT - np.nan_to_num(above), 0)
    return _stored(2 * (shortfall**2 + priors[WM] / np.float32(PRIOR_STEPS)))


def _vessels(model: Model, values: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """It lies far beyond white matter, as enhancing vessels do on T1w and bone on T2w, outside the white's depths."""
    costs = np.full(values.shape[1], NEVER, np.uint8)
    direction = int(model.memberships.shoulders[WM, 0])
    limit = max(BEYOND_WIDTHS * model.widths[WM, 0], BEYOND_LEVEL)
    beyond = np.flatnonzero(direction * (values[0] - float(model.centres[WM, 0])) > float(limit))
    costs[beyond[priors[CSF, beyond] <= priors[WM, beyond] + np.int16(VESSEL_REACH * PRIOR_STEPS)]] = 0
    return costs


def _stored(costs: np.ndarray) -> np.ndarray:
    return np.clip(costs * PRIOR_STEPS + 0.5, 0, NEVER).astype(np.uint8)
