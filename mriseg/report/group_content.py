"""What the cohort's page shows, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Entry:
    """One scan. The last three are empty if it has no result."""

    name: str
    failure: str
    flags: str
    result: str = ""  # as in volumes.tsv
    labels_id: str = ""
    url: str = ""  # the start of its files' addresses, counted from the page


@dataclass(frozen=True)
class Rating:
    qc: str  # pass, fail, or empty for a note alone
    note: str
    labels_id: str  # of the labels that were rated
    others: Mapping[str, str]  # the user's own columns, which the page saves again as they are


@dataclass(frozen=True)
class Ratings:
    by_result: Mapping[str, Rating] = field(default_factory=dict)
    saved_at: float = 0.0  # seconds since 1970


@dataclass(frozen=True, eq=False)
class GroupContent:
    """Each mapping is by heading, and has a value for each entry: NaN or None where there is none."""

    entries: Sequence[Entry]
    measures: Mapping[str, np.ndarray]  # the volumes that scans are compared on
    further: Mapping[str, np.ndarray]  # measures that are only plotted
    study: Mapping[str, Sequence[float] | Sequence[str | None]]  # the user's columns, age and group first
    kinds: Mapping[str, Sequence[str | None]]  # the ways in which the scans differ that change their volumes
    endings: tuple[str, str]  # of the names of a report and a thumbnail
    ratings: Ratings
    methods: str
