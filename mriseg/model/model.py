"""A fitted model: one predicate for each class, free of any scan's gain."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.icbm152 import TISSUES
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.som import Codebook

CSF, GM, WM = range(3)
MOST_CLASSES = 20
LARGEST_LABEL = 255
LONG_NAMES = {"CSF": "cerebrospinal fluid", "GM": "grey matter", "WM": "white matter"}


@dataclass(frozen=True)
class TissueClass:
    name: str  # letters and digits only, since it becomes part of file names
    tissue: str | None  # the one of TISSUES that it is, or mostly covers
    label: int | None = None  # the value that it was painted with, if strokes made it

    @property
    def long_name(self) -> str:
        if self.name in LONG_NAMES:
            return LONG_NAMES[self.name]
        return self.name if self.tissue is None else f"{self.name} (mostly {LONG_NAMES[self.tissue]})"


@dataclass(frozen=True, eq=False)
class Model:
    """Intensities are in units of each scan's level of solid tissue, so a model suits any gain.

    Attributes
    ----------
    classes : K of them; class k has label k + 1, unless it was painted
    memberships : over M subsets, the K classes and the d contrasts
    says : (d,) the power, at most 1, on each contrast's clauses; less for a contrast that blurs the borders
    codebooks : the M maps that the prototypes came from
    atlas : whether scans are prepared with the atlas
    """

    contrasts: tuple[str, ...]
    classes: tuple[TissueClass, ...]
    memberships: Memberships
    says: np.ndarray
    codebooks: tuple[Codebook, ...]
    atlas: bool

    @property
    def uses_place(self) -> bool:
        """Whether the predicates have the clauses that need the atlas. Discovered classes have none."""
        return self.atlas and self.is_tissues

    @property
    def is_pooled(self) -> bool:
        """Whether the subsets are scans, which keep their own codebooks, and not parts of one brain."""
        return not self.codebooks

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.classes)

    @property
    def labels(self) -> tuple[int, ...]:
        """Each class's value in the label image."""
        return tuple(entry.label or index + 1 for index, entry in enumerate(self.classes))

    @property
    def has_painted(self) -> bool:
        return any(entry.label for entry in self.classes)

    def labels_for(self, classes: np.ndarray) -> np.ndarray:
        """uint8 labels of `classes`, which count from 0."""
        return np.array(self.labels, np.uint8)[classes] if self.has_painted else classes + 1

    @property
    def centres(self) -> np.ndarray:
        """(K, d) the prototypes, averaged over the subsets."""
        return self.memberships.centres.mean(axis=0)

    @property
    def widths(self) -> np.ndarray:
        """(K, d) averaged over the subsets."""
        return self.memberships.widths.mean(axis=0)

    @property
    def noise(self) -> np.ndarray:
        """(d,) how far each contrast can be trusted: the width of its tightest class, widened if it has little say."""
        return self.widths.min(axis=0) / np.sqrt(self.says)

    @property
    def is_tissues(self) -> bool:
        """Whether the classes are CSF, GM and WM, then any painted ones, and not discovered or numbered."""
        return self.names[: len(TISSUES)] == TISSUES
