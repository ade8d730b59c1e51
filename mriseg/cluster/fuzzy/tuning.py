"""Tuning of the membership functions for the likelihood of the data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mriseg.cluster.fuzzy.membership import Memberships, floored_widths

PROTOTYPE_ROWS = 1.0  # a prototype counts as this many rows, so a cluster that a subset lacks stays where it was


def tune(
    memberships: Memberships,
    subsets: Sequence[np.ndarray],
    priors: Sequence[np.ndarray] | None = None,
    *,
    steps: int = 5,
) -> Memberships:
    """Refine each subset's centres and widths on its own rows, by steps of expectation-maximisation.

    The subsets never meet, so their disagreement, which makes the intervals, survives. Shoulders are kept, but
    play no part: a function with one is not a density.

    Parameters
    ----------
    subsets : M arrays (n, d), with NaN for a missing value
    priors : M arrays (K, n), in proportion to how likely each cluster is for each row, and not logs.
        Without them, the clusters' sizes are estimated too.
    """
    each_prior = [None] * len(subsets) if priors is None else priors
    starts = zip(memberships.centres, memberships.widths, subsets, each_prior, strict=True)
    centres, widths = zip(*(_tune_subset(*start, steps) for start in starts), strict=True)
    return replace(memberships, centres=np.array(centres), widths=np.array(widths))


def _tune_subset(
    centres: np.ndarray, widths: np.ndarray, rows: np.ndarray, priors: np.ndarray | None, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    origin = centres.mean(axis=0)  # sums of squares lose their precision far from zero
    centres = centres - origin
    known = ~np.isnan(rows.T)
    values = np.where(known, rows.T - origin[:, None], 0)
    # A Gaussian's log is linear in these powers, and its best fit is a ratio of their sums: two products a step.
    powers = np.vstack([known, values, values**2])
    _, overall = _mean_and_variance(powers.sum(axis=1))
    prototypes = PROTOTYPE_ROWS * np.hstack([np.ones_like(centres), centres, centres**2 + widths**2])
    log_priors = 0.0 if priors is None else np.log(np.maximum(priors, 1e-30))

    for _ in range(steps):
        precisions = widths**-2.0
        terms = np.hstack([-np.log(widths) - centres**2 * precisions / 2, centres * precisions, -precisions / 2])
        logs = terms @ powers + log_priors
        shares = np.exp(logs - logs.max(axis=0))
        shares /= shares.sum(axis=0)
        centres, variances = _mean_and_variance(shares @ powers.T + prototypes)
        widths = floored_widths(variances, overall)
        if priors is None:  # taken as equal in size, a small cluster would creep into its large neighbour
            log_priors = np.log(shares.sum(axis=1, keepdims=True) + PROTOTYPE_ROWS)
    return centres + origin, widths


def _mean_and_variance(power_sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts, sums, squares = np.split(power_sums, 3, axis=-1)
    counts = counts.clip(1e-12)
    return sums / counts, squares / counts - (sums / counts) ** 2
