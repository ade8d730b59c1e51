"""What a credal partition says of pairs of objects, and the credal Rand indices that compare two partitions by it."""

from typing import Literal

import numpy as np

from mriseg.cluster.evidential.credal import CredalPartition, disjoint, neither_empty, same_singleton

MOST_PAIRS = 500_000  # beyond this the similarities are estimated from a sample, to about 0.001
_JOUSSELME = np.array([[1, 0, 0, 0], [0, 1, 0, 0.5], [0, 0, 1, 0.5], [0, 0.5, 0.5, 1]])


def pair_forms(sets: np.ndarray) -> np.ndarray:
    """(4, f, f) the bilinear forms of a pair's mass on: the empty set, "same", "different" and "unknown"."""
    empty, same = 1 - neither_empty(sets), same_singleton(sets)
    different = disjoint(sets) - empty
    return np.array([empty, same, different, 1 - empty - same - different])


def pair_masses(partition: CredalPartition, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(4, p) the masses of `pair_forms`, for the pairs of objects `first` (p,) and `second` (p,)."""
    masses, others = partition.masses, partition.masses[second]
    return np.array([np.einsum("pf,pf->p", (masses @ form)[first], others) for form in pair_forms(partition.sets)])


def consistency(first: CredalPartition, second: CredalPartition) -> float:
    """1 less the mean conflict between what the two say of each pair; exact, in linear time.

    A partition that says nothing is consistent with any other, so read this beside `pairwise_nonspecificity`.
    """
    _check_comparable(first, second)
    (empty, same, different, _), (other_empty, other_same, other_different, _) = map(
        pair_forms, (first.sets, second.sets)
    )
    terms = [(1 - empty, 1 - other_empty), (-same, other_different), (-different, other_same)]
    return sum(_mean_product(first.masses, form, second.masses, other) for form, other in terms)


def pairwise_nonspecificity(partition: CredalPartition) -> float:
    """The mean mass of a pair that is on neither "same" nor "different"."""
    empty, _, _, unknown = pair_forms(partition.sets)
    return _mean_product(partition.masses, empty + unknown, np.ones((len(partition.masses), 1)), np.ones((1, 1)))


def credal_rand_index(
    first: CredalPartition, second: CredalPartition, distance: Literal["jousselme", "belief"] = "jousselme"
) -> float:
    """1 less the mean distance between what the two say of each pair. On hard partitions it is the Rand index."""
    _check_comparable(first, second)
    if distance not in ("jousselme", "belief"):
        raise ValueError(f"distance must be jousselme or belief, got {distance!r}")
    count = len(first.masses)
    if count * (count - 1) // 2 <= MOST_PAIRS:
        ones, others = np.triu_indices(count, 1)
    else:
        rng = np.random.default_rng(0)
        ones = rng.integers(count, size=MOST_PAIRS)
        others = (ones + rng.integers(1, count, MOST_PAIRS)) % count
    gaps = pair_masses(first, ones, others) - pair_masses(second, ones, others)
    if distance == "belief":
        return float(1 - np.abs(gaps[:3]).sum(axis=0).mean() / 2)
    return float(1 - np.sqrt((gaps * (_JOUSSELME @ gaps)).sum(axis=0).clip(0) / 2).mean())


def _check_comparable(first: CredalPartition, second: CredalPartition) -> None:
    counts = len(first.masses), len(second.masses)
    if counts[0] != counts[1] or counts[0] < 2:
        raise ValueError(f"the partitions must be of the same objects, at least 2; got {counts[0]} and {counts[1]}")


def _mean_product(masses: np.ndarray, form: np.ndarray, others: np.ndarray, other_form: np.ndarray) -> float:
    """The mean, over pairs of distinct objects, of the product of two symmetric bilinear forms."""
    cross, count = masses.T @ others, len(masses)
    with_itself = (masses @ form * masses).sum(axis=1) @ (others @ other_form * others).sum(axis=1)
    return float((np.trace(form @ cross @ other_form @ cross.T) - with_itself) / (count * (count - 1)))
