"""How open each label is, and how badly every predicate fits."""

import numpy as np

from mriseg.model.evidence import Evidence
from mriseg.model.lesions.predicate import are_lesions
from mriseg.model.model import Model
from mriseg.model.partial_volume import Shares
from mriseg.model.predicates import Evaluation

HALF_UNCERTAIN_LEAD = 2.0  # a rival whose share is e^2 times smaller than the winner's leaves an uncertainty of a half
UNREMARKABLE, REMARKABLE = 1.0, 7.0  # misfits, in minus log truth, between which a voxel becomes atypical
LEAST_TOLERANCE = 0.1  # of the span of the classes: however clean a scan is, a smaller departure means nothing
TOLERANCE_WIDTHS = 1.4
PRIOR_WEIGHT = 0.4  # of a tissue out of place, against intensities that do not fit


def uncertainty_of(evaluation: Evaluation, shares: Shares) -> np.ndarray:
    """(n,) from 0 to 1, which is where the maps disagree enough for the rival's share to reach the winner's."""
    truths, n_classes = evaluation.truths, len(shares.fractions)
    # The intervals bear on the shares twice: on the weight of each content, and on the proportions of a mixture.
    log_width = np.einsum("cn,cn->n", shares.weights, truths.upper - truths.lower) * np.float32(len(truths.clauses))
    leeway = shares.largest * shares.second * np.minimum(log_width, np.float32(1)) / 2
    for weight, mixture in zip(shares.weights[n_classes:], evaluation.mixtures, strict=True):
        leeway += weight * mixture.leeway
    lead = np.log(np.maximum((shares.largest - leeway) / (shares.second + leeway + np.float32(1e-12)), np.float32(1)))
    return 1 / (1 + lead / np.float32(HALF_UNCERTAIN_LEAD))


def contested(shares: Shares, uncertainty: np.ndarray) -> np.ndarray:
    """(K, 2) the voxels that each class could lose, and could gain, within the maps' disagreement."""
    is_open = np.flatnonzero(uncertainty == 1)
    # The two classes of an open voxel hold about half of it each, so either could lose or gain that much.
    halves = np.bincount(np.append(shares.winners[is_open], shares.rivals[is_open]), minlength=len(shares.fractions))
    return np.column_stack([halves, halves]) / 2


def atypicality(model: Model, evidence: Evidence, evaluation: Evaluation, shares: Shares) -> np.ndarray:
    """(n,) from 0 to 1: intensities that the voxel's fractions do not explain, or a tissue out of place."""
    widths = TOLERANCE_WIDTHS * model.widths.max(axis=0) / np.sqrt(model.contrast_weights)
    tolerance = np.maximum(widths, LEAST_TOLERANCE * np.ptp(model.centres, axis=0)).astype(np.float32)
    misses = (evidence.values() - np.einsum("dkn,kn->dn", evaluation.centres, shares.fractions)) / tolerance[:, None]
    misfit = np.fmax.reduce(misses * misses, axis=0, initial=0) / 2
    if (priors := evidence.log_priors()) is not None:
        misfit -= np.einsum("kn,kn->n", priors, shares.fractions) * np.float32(PRIOR_WEIGHT)
    for truth in evidence.log_alternatives():
        np.maximum(misfit, REMARKABLE + 2 * truth, out=misfit)  # it counts as a tissue, but is no typical one
    if evidence.lesions is not None:
        misfit *= ~are_lesions(evidence.lesions)  # these fit a class of their own
    return np.clip((misfit - UNREMARKABLE) / (REMARKABLE - UNREMARKABLE), 0, 1)
