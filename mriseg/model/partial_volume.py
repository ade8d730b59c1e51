"""Partial volume: each class's share of a voxel is its mean share over the contents, weighed by their truths."""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import CSF, GM
from mriseg.cluster.fuzzy.logic import truest
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model
from mriseg.model.predicates import Evaluation, evaluate

FRACTION_STEPS = 128
NEGLIGIBLE = -30  # the log of a weight; exp is slow where it underflows
THIN_CSF_SAMPLE = 40_000  # voxels that the rate is estimated from


@dataclass(frozen=True)
class Shares:
    """Arrays over n voxels.

    Attributes
    ----------
    weights : (contents, n) summing to 1
    fractions : (K, n) summing to 1
    winners, rivals : (n,) the classes with the largest share and the next. A tie goes to the first
    largest, second : (n,) their shares, before two that are nearly even were made equal
    """

    weights: np.ndarray
    fractions: np.ndarray
    winners: np.ndarray
    rivals: np.ndarray
    largest: np.ndarray
    second: np.ndarray

    def stored(self) -> np.ndarray:
        """(K, n) uint8 that sum to FRACTION_STEPS, and in which the winner still has the largest share."""
        won = self.winners == np.arange(len(self.fractions), dtype=np.uint8)[:, None]
        steps = (self.fractions * FRACTION_STEPS + 0.5).astype(np.uint8) * ~won
        own = FRACTION_STEPS - steps.sum(axis=0, dtype=np.uint8)
        for index, row in enumerate(steps):
            # Among many classes, the others' rounding can leave the winner several steps short.
            while (ahead := (row + (index < self.winners) > own) & (row > 0)).any():
                row -= ahead
                own += ahead
        return steps + own * won


def shares_of(evaluation: Evaluation, even_margin: float) -> Shares:
    weights, n_classes = content_weights(evaluation), evaluation.centres.shape[1]
    fractions = weights[:n_classes].copy()
    for weight, mixture in zip(weights[n_classes:], evaluation.mixtures, strict=True):
        part = weight * mixture.share
        fractions[mixture.second] += part
        fractions[mixture.first] += weight - part

    indices = np.arange(n_classes, dtype=np.uint8)[:, None]
    leaders = truest(fractions)
    others = fractions - 2 * (leaders == indices).astype(np.float32)
    rivals, largest, second = truest(others), fractions.max(axis=0), others.max(axis=0)
    even = np.flatnonzero(largest - second < even_margin)
    pair = leaders[even], rivals[even]
    fractions[pair[0], even] = fractions[pair[1], even] = (largest[even] + second[even]) / 2
    leaders[even], rivals[even] = np.minimum(*pair), np.maximum(*pair)
    return Shares(weights, fractions, leaders, rivals, largest, second)


def content_weights(evaluation: Evaluation) -> np.ndarray:
    """A score is a squared geometric mean. Undoing that gives each clause one effect, however many there are."""
    weights = evaluation.truths.scores * np.float32(len(evaluation.truths.clauses) / 2)
    weights -= weights.max(axis=0)
    np.exp(np.maximum(weights, np.full(weights.shape[1], NEGLIGIBLE, np.float32), out=weights), out=weights)
    weights /= weights.sum(axis=0)
    return weights


def thin_csf_rate(model: Model, evidence: Evidence) -> float:
    """How common grey voxels with a thin layer of fluid are in this scan, against pure ones.

    Sulci thinner than a voxel make no neighbour look like fluid, and early atrophy is mostly such layers. A fixed rate
    would shrink them away or invent them, so it is found by maximum likelihood.
    """
    if (CSF, GM) not in model.tissue_pairs:
        return 0.0
    sample = evidence[:: max(len(evidence) // THIN_CSF_SAMPLE, 1)]
    weights = content_weights(evaluate(model, replace(sample, rates=replace(sample.rates, thin_csf=1.0))))
    pure, thin = weights[GM], weights[len(model.classes)]  # it is the first mixture
    others, rate = 1 - pure - thin, 0.2
    for _ in range(15):
        total = others + (pure + rate * thin) / (1 + rate) + 1e-12
        rate *= float(np.sum(thin / total) / (np.sum(pure / total) + 1))
    return rate
