"""How open the choice of class is, from how the winner's interval of truth and its best rival's overlap."""

import numpy as np

from mriseg.cluster.fuzzy.predicates import Truths
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model

HALF_DOUBT = 2.0  # a rival e^2 times less true than the winner, over all clauses together, leaves a doubt of one half


def uncertainty_of(truths: Truths, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n,) from 0 to 1, which is where a rival's upper truth reaches the middle of the winner's interval.

    Also (K, 2): the voxels that each class could lose, and could gain, because the two intervals overlap at all.
    """
    won = classes == np.arange(len(truths.scores), dtype=np.uint8)[:, None]
    winning = won.astype(np.float32)
    rivals = truths.upper - np.float32(1e12) * winning
    reach = rivals.max(axis=0)
    overlap = reach > np.einsum("kn,kn->n", truths.lower, winning)
    contested = [[np.count_nonzero(row & overlap) for row in side] for side in (won, rivals == reach)]
    middle = np.einsum("kn,kn->n", truths.scores - truths.upper, winning)  # the measure is upper times middle
    # Undoing the geometric mean's root keeps the scale the same for any number of clauses.
    lead = np.maximum(middle - reach, 0) * np.float32(len(truths.clauses))
    return 1 / (1 + lead / np.float32(HALF_DOUBT)), np.transpose(contested)


UNREMARKABLE, REMARKABLE = 1.0, 7.0  # misfits, in minus log truth, between which a voxel becomes atypical
LEAST_TOLERANCE = 0.1  # of the span of the classes: however clean a scan is, a smaller departure means nothing
PRIOR_WEIGHT = 0.4


def atypicality(model: Model, evidence: Evidence, fractions: np.ndarray) -> np.ndarray:
    """(n,) from 0 to 1: intensities that the voxel's `fractions` (K, n) do not explain, or a tissue out of place."""
    tolerance = np.maximum(
        model.widths.max(axis=0) / np.sqrt(model.contrast_weights), LEAST_TOLERANCE * np.ptp(model.centres, axis=0)
    )
    misses = (evidence.values() - model.centres.T.astype(np.float32) @ fractions) / tolerance[:, None].astype(
        np.float32
    )
    misfit = np.fmax.reduce(misses * misses, axis=0, initial=0) / 2
    if (place := evidence.log_priors()) is not None:
        misfit -= np.einsum("kn,kn->n", place, fractions) * np.float32(PRIOR_WEIGHT)
    for exception in evidence.log_exceptions().values():
        np.maximum(misfit, REMARKABLE + 2 * exception, out=misfit)  # it counts as a tissue, but is no typical one
    return np.clip((misfit - UNREMARKABLE) / (REMARKABLE - UNREMARKABLE), 0, 1)
