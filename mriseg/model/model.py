"""A fitted model: one predicate for each class, free of any scan's gain."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from itertools import combinations, pairwise
from typing import Literal

import numpy as np

from mriseg.atlas.atlas import TISSUES, WM
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.regional_som import RegionalMaps
from mriseg.cluster.fuzzy.som import Codebook

MOST_CLASSES = 20
LARGEST_LABEL = 255
INTENSITY_STEPS = 2048  # to a model's unit, in stored intensities and maps
NARROWEST = 0.004  # of a width, as a share of the level of solid tissue; for images without noise
PAINTED_PRIOR_POWER = 4  # a painted class is rarer than the tissue round it, so needs a high prior for that tissue
LONG_NAMES = {"CSF": "cerebrospinal fluid", "GM": "grey matter", "WM": "white matter"}


Classes = int | Literal["auto"]


class Mode(Enum):
    """What the classes are."""

    TISSUES = auto()  # CSF, GM and WM, then any that were painted
    DISCOVERY = auto()  # clusters of intensity

    @classmethod
    def asked_for(cls, classes: Classes) -> "Mode":
        return cls.TISSUES if classes == len(TISSUES) else cls.DISCOVERY


class Alternative(StrEnum):
    """What counts as a class without looking like it. It joins the intensity clauses by OR."""

    VESSEL = auto()
    LESION = auto()


@dataclass(frozen=True)
class TissueClass:
    """A class, and the clauses that its predicate holds beside those on intensity and neighbours."""

    name: str  # letters and digits only, since it becomes part of file names
    tissue: str | None  # the one of TISSUES that it is, or mostly covers
    label: int | None = None  # the value that it was painted with, if strokes made it
    prior_power: int = 0  # on the prior of its tissue; 0 leaves that clause out
    alternative: Alternative | None = None

    def with_anatomy(self) -> "TissueClass":
        """The class with the clauses that an atlas allows. A discovered one has none."""
        if self.label:
            return replace(self, prior_power=PAINTED_PRIOR_POWER)
        return replace(self, prior_power=1, alternative=_ALTERNATIVES.get(self.name)) if self.name in TISSUES else self

    @property
    def long_name(self) -> str:
        if self.name in LONG_NAMES:
            return LONG_NAMES[self.name]
        return self.name if self.tissue is None else f"{self.name} (mostly {LONG_NAMES[self.tissue]})"


_ALTERNATIVES = {"CSF": Alternative.VESSEL, "WM": Alternative.LESION}


@dataclass(frozen=True, eq=False)
class Model:
    """Intensities are in units of each scan's level of solid tissue, so a model suits any gain.

    Attributes
    ----------
    classes : K of them; class k has label k + 1, unless it was painted
    memberships : over M subsets, the K classes and the d contrasts
    contrast_weights : (d,) the power, at most 1, on each contrast's clauses; less for a contrast that blurs the borders
    codebooks : the M maps that the prototypes came from
    atlas : the space of the atlas that scans are prepared with, if any
    regional_maps : by region; where a region has none, its class's `memberships` hold
    source_levels : (3, d) the provisional levels of the one scan whose fine detail the maps hold, if they hold any
    painted_lesion : (d,) the median of the strokes that were painted on lesions, if any were
    """

    contrasts: tuple[str, ...]
    classes: tuple[TissueClass, ...]
    memberships: Memberships
    contrast_weights: np.ndarray
    codebooks: tuple[Codebook, ...]
    atlas: str | None
    regional_maps: Mapping[str, RegionalMaps] = field(default_factory=dict)
    source_levels: np.ndarray | None = None
    painted_lesion: np.ndarray | None = None

    @property
    def has_priors(self) -> bool:
        return any(entry.prior_power for entry in self.classes)

    @property
    def alternatives(self) -> dict[int, Alternative]:
        """By the index of the class that holds each."""
        return {index: entry.alternative for index, entry in enumerate(self.classes) if entry.alternative}

    @property
    def has_bright_white(self) -> bool:
        """Whether white matter is the brightest tissue on the first contrast, as it is on T1w."""
        return int(self.centres[: len(TISSUES), 0].argmax()) == WM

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
    def painted(self) -> list[int]:
        """The indices of the classes that strokes made."""
        return [index for index, entry in enumerate(self.classes) if entry.label]

    def labels_for(self, classes: np.ndarray) -> np.ndarray:
        """uint8 labels of `classes`, which count from 0."""
        return np.array(self.labels, np.uint8)[classes]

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
        return self.widths.min(axis=0) / np.sqrt(self.contrast_weights)

    @property
    def mode(self) -> Mode:
        return Mode.TISSUES if self.names[: len(TISSUES)] == TISSUES else Mode.DISCOVERY

    @property
    def tissue_pairs(self) -> list[tuple[int, int]]:
        """Every two of CSF, GM and WM; none if the classes were discovered."""
        return list(combinations((index for index, name in enumerate(self.names) if name in TISSUES), 2))

    @property
    def mixtures(self) -> list[tuple[int, int]]:
        """The pairs that can share a voxel: any two tissues, but discovered classes only if next in intensity."""
        if self.mode is Mode.TISSUES:  # CSF with WM is the ventricles' wall
            return self.tissue_pairs  # mixtures with a painted class would pass for cortex, and swell its volume
        return list(pairwise(np.argsort(self.centres[:, 0]).tolist()))
