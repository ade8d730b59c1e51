"""Fuzzy operators, on logs of truths because far from the data the truths themselves underflow to zero.

AND and OR rise with every argument, so on intervals apply them to the lower bounds and to the upper bounds.
"""

from collections.abc import Sequence
from functools import reduce
from math import log
from typing import Literal, get_args

import numpy as np

Logic = Literal["product", "geometric", "min"]

NEGLIGIBLE = -20.0  # the log of a truth that vanishes beside 1 in float32


def fuzzy_and(clauses: Sequence[np.ndarray], logic: Logic = "product", n_known: np.ndarray | None = None) -> np.ndarray:
    """Join log truths, each (K, n), by their product, geometric mean or minimum.

    A clause that is left out of a row is log 1 there. Only the geometric mean would count it, so it takes
    `n_known` (n,), the number of clauses that apply to each row.
    """
    if logic not in get_args(Logic):
        raise ValueError(f"logic must be one of {', '.join(get_args(Logic))}, got {logic!r}")
    if logic == "min":
        return reduce(np.minimum, clauses)
    total = reduce(np.add, clauses)
    if logic == "product":
        return total
    return total / (len(clauses) if n_known is None else n_known.clip(1).astype(total.dtype))


def fuzzy_or(clauses: Sequence[np.ndarray], logic: Logic = "product") -> np.ndarray:
    """The De Morgan dual of `fuzzy_and`."""
    # 1 - truth would lose tiny truths. OR is proportional to them, so raise them first and lower the result.
    shift = np.nan_to_num(np.minimum(reduce(np.maximum, clauses) - NEGLIGIBLE, 0), neginf=0)
    return fuzzy_not(fuzzy_and([fuzzy_not(clause - shift) for clause in clauses], logic)) + shift


def fuzzy_not(log_truth: np.ndarray) -> np.ndarray:
    """The log of 1 - truth, accurate at both ends. On an interval, the bounds change places."""
    with np.errstate(divide="ignore"):
        return np.where(log_truth > log(0.5), np.log(-np.expm1(log_truth)), np.log1p(-np.exp(log_truth)))


def log_measure(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The log of u (l + u) / 2, by which intervals of truth [l, u] are compared, from their logs and in their dtype."""
    with np.errstate(invalid="ignore"):  # both bounds may be log 0; fmax drops the NaN
        measure = lower - upper
    # This is 2 log u + log((1 + l/u) / 2). The floor keeps exp away from slow subnormal numbers.
    np.fmax(measure, np.full(measure.shape[-1:], NEGLIGIBLE, measure.dtype), out=measure)
    np.exp(measure, out=measure)
    measure += 1
    measure *= 0.5
    np.log(measure, out=measure)
    measure += 2 * upper
    return measure


def truest(scores: np.ndarray) -> np.ndarray:
    """(n,) the index of the highest of `scores` (K, n), the first on a tie, as the smallest unsigned type that fits."""
    # argmax along the first axis is many times slower than a pass for each cluster.
    labels = np.zeros(scores.shape[1], np.min_scalar_type(len(scores) - 1))
    best = scores[0].copy()
    for cluster in range(1, len(scores)):
        np.maximum(labels, (scores[cluster] > best) * labels.dtype.type(cluster), out=labels)
        np.maximum(best, scores[cluster], out=best)
    return labels
