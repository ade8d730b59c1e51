"""A tree of how discovered classes nest, laid out for drawing."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fork:
    """Two branches, each a (row, level), that join at `level`. Rows count from 0, and a class itself has level 1."""

    branches: tuple[tuple[float, float], tuple[float, float]]
    level: float


@dataclass(frozen=True)
class Nesting:
    order: list[int]  # the classes from the top row down, so that no branches cross
    forks: list[Fork]  # from the most alike pair to the root


def nesting_of(prototypes: np.ndarray) -> Nesting:
    """The quasi-equivalence hierarchy of `prototypes` (K, d), whose features are scaled alike."""
    from mriseg.cluster.density.quasi_equivalence import (
        quasi_equivalence,  # it loads SciPy, which three tissues never need
    )

    tree = quasi_equivalence(prototypes)
    members = [[index] for index in range(len(prototypes))]
    for children in tree.children:
        first, second = sorted(members[child] for child in children)
        members.append(first + second)
    order, forks = members[-1], []
    places = [(float(order.index(index)), 1.0) for index in range(len(order))]
    for (first, second), level in zip(tree.children, tree.levels.tolist(), strict=True):
        forks.append(Fork((places[first], places[second]), level))
        places.append(((places[first][0] + places[second][0]) / 2, level))
    return Nesting(order, forks)
