"""The ensemble of hard partitions for millions of objects that have few distinct patterns of labels.

Under the average rule, an object's mean belief of being with a class's members is the sum, over the partitions, of
reliability times the share of the class that has the object's label. No pair of objects need be formed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MAX_ROUNDS = 20
LEAST_RELIABILITY = 0.01  # partitions that agree with none of the others still decide what nothing else does


@dataclass(frozen=True, eq=False)
class Consensus:
    """Each object's `labels`, as the first partition numbers them, and the share of partitions that `dissent` from it.

    `reliabilities` has each partition's mean adjusted Rand index with the others.
    """

    labels: np.ndarray
    dissent: np.ndarray
    reliabilities: np.ndarray


def fuse_labels(partitions: Sequence[np.ndarray]) -> Consensus:
    """The consensus of two or more labellings (n,), whose classes are those of the first."""
    pattern_of, examples, counts = _patterns(partitions)
    names, columns = zip(*(np.unique(labels[examples], return_inverse=True) for labels in partitions), strict=True)
    # What all leave at 0 is background, and would make any two partitions look alike.
    telling = counts * np.any([labels[examples] != 0 for labels in partitions], axis=0)
    reliabilities = _reliabilities(columns, telling)
    n_classes = len(names[0])

    # The first partition's own errors must not define the classes, so a vote of matched labels starts them.
    support = np.zeros((len(counts), n_classes))
    for column, reliability in zip(columns, reliabilities, strict=True):
        table = _table(column, columns[0], counts, n_classes)
        support[np.arange(len(counts)), (table**2 / table.sum(axis=0)).argmax(axis=1)[column]] += reliability
    classes = support.argmax(axis=1)
    for _ in range(MAX_ROUNDS):
        tables = [_table(column, classes, counts, n_classes) for column in columns]
        support[:] = 0
        for table, column, reliability in zip(tables, columns, reliabilities, strict=True):
            support += (reliability * table / table.sum(axis=0).clip(1))[column]
        previous, classes = classes, support.argmax(axis=1)
        if np.array_equal(previous, classes):
            break

    # A label agrees with the class that it mostly lies in, and with any class that mostly has it.
    agreeing = [
        (table.argmax(axis=1)[column] == classes) | (table.argmax(axis=0)[classes] == column)
        for table, column in zip(tables, columns, strict=True)
    ]
    dissent = (1 - np.mean(agreeing, axis=0)).astype(np.float32)
    return Consensus(names[0][classes][pattern_of], dissent[pattern_of], reliabilities)


def _patterns(partitions: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each object's pattern (n,); and for each pattern, one object that has it and how many do."""
    pattern_of = np.zeros(len(partitions[0]), np.int64)
    for labels in partitions:
        names = np.unique(labels)
        keys = pattern_of * len(names) + np.searchsorted(names, labels)
        pattern_of = np.searchsorted(np.unique(keys), keys)
    counts = np.bincount(pattern_of)
    examples = np.empty(len(counts), np.int64)
    examples[pattern_of] = np.arange(len(pattern_of))
    return pattern_of, examples, counts


def _table(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, counts, (rows.max() + 1) * width).reshape(-1, width)


def _reliabilities(columns: Sequence[np.ndarray], counts: np.ndarray) -> np.ndarray:
    def agreement(first: np.ndarray, second: np.ndarray) -> float:
        table = _table(first, second, counts, second.max() + 1) / max(counts.sum(), 1)
        both, one, other = ((shares**2).sum() for shares in (table, table.sum(axis=1), table.sum(axis=0)))
        return (both - one * other) / max((one + other) / 2 - one * other, 1e-12)

    agreements = np.array([[agreement(first, second) for second in columns] for first in columns])
    np.fill_diagonal(agreements, 0)
    return np.maximum(agreements.sum(axis=1) / (len(columns) - 1), LEAST_RELIABILITY)
