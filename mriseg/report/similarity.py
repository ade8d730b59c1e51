"""A group's scans compared on all their measures at once: which have few like them, and which fall into groups."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from mriseg.cluster.density.natural import N_NEIGHBOURS, local_radii
from mriseg.cluster.density.quasi_equivalence import quasi_equivalence
from mriseg.report.ranking import LEAST_SPREAD, log_offsets

FEWEST_SCANS = 10  # fewer have too few neighbours to estimate a density
MOST_UNUSUAL = 6  # scans that the page shows
TREE_SCANS = 400  # the hierarchy's time is cubic; any other scan goes with the nearest of these
SMALLEST_GROUP = 0.05  # of the scans, and never fewer than FEWEST_IN_A_GROUP
FEWEST_IN_A_GROUP = 4
CLEAR_GAP = 2.0  # groups lie this many times further apart than the links that hold nine scans in ten
_QUARTILE_TO_DEVIATION = 2.22  # for the differences between pairs of normal values


@dataclass(frozen=True)
class Unusual:
    scan: int  # its place in the group
    remoteness: float  # its natural neighbours' distance, as a multiple of the median scan's
    measure: str  # the one on which it lies furthest from the median
    high: bool


@dataclass(frozen=True)
class Group:
    scans: list[int]  # the most typical first
    medians: dict[str, float]


@dataclass(frozen=True)
class Similarity:
    unusual: list[Unusual]  # the least dense first
    groups: list[Group]  # the largest first; none unless there are at least two
    ungrouped: int


def similarity_of(measures: Mapping[str, np.ndarray]) -> Similarity | None:
    """From a value or NaN for each scan under each heading. None if too few scans can be compared."""
    known = {name: np.isfinite(values) for name, values in measures.items()}
    n_measured = np.any(list(known.values()), axis=0).sum()
    names = [name for name in known if known[name].sum() > n_measured / 2 and np.nanmax(measures[name]) > 0]
    scans = np.flatnonzero(np.any([known[name] for name in names], axis=0))
    if len(scans) < FEWEST_SCANS:
        return None
    points = np.nan_to_num(np.column_stack([log_offsets(measures[name][scans]) for name in names]))
    drawn = np.random.default_rng(0).permutation(len(scans))[:TREE_SCANS]
    points /= [_spread(column) for column in points[drawn].T]

    radii = local_radii(points, min(N_NEIGHBOURS, len(scans) // 3))
    unusual = []
    for row in np.argsort(-radii, kind="stable")[: min(MOST_UNUSUAL, len(scans) // 4)]:
        column = np.abs(points[row]).argmax()
        unusual.append(Unusual(int(scans[row]), radii[row] / np.median(radii), names[column], points[row, column] > 0))

    classes = [scans[rows[radii[rows].argsort(kind="stable")]] for rows in _classes(points, drawn)]
    groups = [Group(own.tolist(), {name: _median(measures[name][own]) for name in names}) for own in classes]
    return Similarity(unusual, groups, len(scans) - sum(map(len, classes)))


def _spread(values: np.ndarray) -> float:
    """From the closest quarter of all pairs. A deviation about the median would count the gap between two groups."""
    return max(_QUARTILE_TO_DEVIATION * float(np.quantile(pdist(values[:, None]), 0.25)), LEAST_SPREAD)


def _classes(points: np.ndarray, drawn: np.ndarray) -> list[np.ndarray]:
    """The rows of each large class that a clear gap sets apart."""
    tree = quasi_equivalence(points[drawn])
    usual_link = 1 - np.quantile(tree.levels, 0.1)
    one_deviation = 1 / pdist(points[drawn]).max(initial=1)  # less is no gap, however crowded its two sides are
    labels = tree.cut_at(1 - max(CLEAR_GAP * usual_link, one_deviation))[KDTree(points[drawn]).query(points)[1]]
    sizes = np.bincount(labels)
    large = np.flatnonzero(sizes >= max(SMALLEST_GROUP * len(points), FEWEST_IN_A_GROUP))
    ranked = large[np.argsort(-sizes[large], kind="stable")]
    return [np.flatnonzero(labels == label) for label in ranked] if len(large) > 1 else []


def _median(values: np.ndarray) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan
