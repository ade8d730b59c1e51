"""Membership functions put into words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mriseg.cluster.fuzzy.membership import Memberships

Vocabulary = Sequence[Sequence[str]]  # scales of words, each from low to high

DEFAULT_VOCABULARY: Vocabulary = (
    ("low", "high"),
    ("low", "medium", "high"),
    ("low", "fairly low", "fairly high", "high"),
    ("very low", "low", "medium", "high", "very high"),
    ("very low", "low", "fairly low", "fairly high", "high", "very high"),
    ("very low", "low", "fairly low", "medium", "fairly high", "high", "very high"),
)
SAME_LEVEL = 0.6  # functions that overlap by more than this get the same word
HALF_TRUE = np.sqrt(2 * np.log(2))  # widths from its centre at which a Gaussian is 0.5


def typical_range(memberships: Memberships, feature: int) -> np.ndarray:
    """(K, 2) the values between which each cluster's upper truth is at least 0.5, leaving shoulders aside."""
    centres = memberships.centres[:, :, feature]
    reach = HALF_TRUE * memberships.widths[:, :, feature].max(axis=0)
    return np.column_stack([centres.min(axis=0) - reach, centres.max(axis=0) + reach])


def group_levels(memberships: Memberships, feature: int) -> np.ndarray:
    """(K,) each cluster's level on a feature, from 0 upwards. Clusters that it cannot tell apart share one."""
    ranges = typical_range(memberships, feature)
    # Each function gets grid points of its own, since one may be far narrower than the span of them all.
    grid = np.sort(ranges.mean(axis=1) + np.linspace(-2, 2, 64)[:, None] * np.ptp(ranges, axis=1), axis=None)
    bells = replace(memberships, shoulders=np.zeros_like(memberships.shoulders))
    areas = np.exp(bells.log_truth(grid, feature)[1]) * np.gradient(grid)

    levels = np.zeros(len(ranges), int)
    founder, *others = np.argsort(memberships.centres[:, :, feature].mean(axis=0), kind="stable")
    for cluster in others:
        # Comparing with a level's first cluster, not its latest, stops a chain of neighbours from merging.
        pair = areas[[founder, cluster]]
        apart = pair.min(axis=0).sum() <= SAME_LEVEL * pair.max(axis=0).sum()
        levels[cluster] = levels[founder] + apart
        founder = cluster if apart else founder
    return levels


def name_levels(memberships: Memberships, feature: int, vocabulary: Vocabulary = DEFAULT_VOCABULARY) -> list[str]:
    """A word for each cluster, spread over the shortest scale that has one for every level.

    If no scale is long enough, neighbouring levels share a word of the longest. A lone level takes a middle word.
    """
    if not vocabulary or any(isinstance(scale, str) or not scale for scale in vocabulary):
        raise ValueError(f"a vocabulary is a list of scales, such as [['low', 'medium', 'high']], got {vocabulary!r}")
    levels = group_levels(memberships, feature)
    top = levels.max()
    places, needed = (levels / top, top + 1) if top else (levels + 0.5, 3)
    scales = sorted(vocabulary, key=len)
    scale = next((scale for scale in scales if len(scale) >= needed), scales[-1])
    return [scale[round(place * (len(scale) - 1))] for place in places]


def format_range(low: float, high: float) -> str:
    """Two ends rounded to the second digit of their difference, such as '880 to 1130'."""
    decimals = 1 - int(np.floor(np.log10(high - low or abs(high) or 1)))
    return " to ".join(f"{round(end, decimals):z.{max(decimals, 0)}f}" for end in (low, high))


def describe_clusters(
    memberships: Memberships, feature_names: Sequence[str], vocabulary: Vocabulary = DEFAULT_VOCABULARY
) -> list[str]:
    """A sentence for each cluster. Features on which all clusters share a level are left out, unless all are such."""
    features = range(len(feature_names))
    telling = [feature for feature in features if group_levels(memberships, feature).any()] or features
    clauses = [
        [
            f"{feature_names[feature]} is {word} (typically {format_range(*ends)})"
            for word, ends in zip(
                name_levels(memberships, feature, vocabulary), typical_range(memberships, feature), strict=True
            )
        ]
        for feature in telling
    ]
    return [
        f"A row is in cluster {cluster} if {' and '.join(own)}."
        for cluster, own in enumerate(zip(*clauses, strict=True))
    ]
