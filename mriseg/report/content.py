"""What a report shows, as plain data. The page, the notebook's card and the Matplotlib figures all draw from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.io.labels import Colour, Label
from mriseg.io.results.maps import Map
from mriseg.report.nesting import Nesting
from mriseg.report.volumes import Volumes


@dataclass(frozen=True)
class Key:
    """A class in a legend."""

    name: str
    long_name: str
    colour: Colour


@dataclass(frozen=True)
class Tissue:
    key: Key
    volume_ml: float
    range_ml: Sequence[float]
    description: str
    details: Sequence[str]


@dataclass(frozen=True)
class Measure:
    title: str
    volume_ml: float | None
    definition: str


@dataclass(frozen=True)
class StructureRow:
    title: str
    colour: Colour | None
    volumes_ml: Sequence[float | None]  # left and right, or a single one
    descriptions: Sequence[str]
    links: Sequence[str]  # for each volume, the layer and the labels that the viewer goes to


@dataclass(frozen=True)
class Finding:
    """A flag or a lesion."""

    text: str
    place_mm: Sequence[float] | None  # in RAS
    layer: str  # that shows it best
    volume_ml: float = 0.0
    contrast: int | None = None  # that shows it best, if one does


@dataclass(frozen=True, eq=False)
class Reasons:
    """Why each voxel got its label. Reason 0 is that of the voxels outside the mask."""

    numbers: Callable[[], np.ndarray]  # on the result's grid
    labels: np.ndarray  # uint8, the one that each reason argues for
    sentences: Callable[[np.ndarray], list[str]]  # of some of the numbers


@dataclass(frozen=True, eq=False)
class Slice:
    """Arrays are (rows, columns) as they are seen: the first row is at the top."""

    plane: str
    position: str  # such as "k = 82", in the file's own voxel indices
    sides: tuple[str, str]  # the letters at the left and right edges; empty if the header does not say
    size_mm: tuple[float, float]  # width and height
    scans: Mapping[str, np.ndarray]  # by contrast, from 0 for black to 1 for white
    labels: np.ndarray  # uint8; class k has label k + 1
    scores: Mapping[str, np.ndarray]  # maps from 0 to 1, by name


@dataclass(frozen=True, eq=False)
class Chart:
    """One contrast's histogram, and each class's interval of truth in its main region, at the middle of each bin."""

    contrast: str
    intensities: np.ndarray  # (n,) evenly spaced, in the corrected image's units
    histogram: np.ndarray  # (n,) with a peak of 1
    lower: np.ndarray  # (K, n)
    upper: np.ndarray  # (K, n)
    elsewhere: Sequence[Sequence[np.ndarray]]  # for each class, the upper truth (n,) in each of its other regions
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class Content:
    title: str
    flags: Sequence[Finding]
    checked_against_atlas: bool
    tissues: Sequence[Tissue]
    measures: Sequence[Measure]
    structures: Mapping[str, Sequence[StructureRow]]  # tables, by the heading of their first column
    edited_ml: float
    lesions: Sequence[Finding] | None  # the largest first; None if they were not looked for
    lesion_description: str
    thickness_mm: Mapping[str, float | None]  # of the cortex and each lobe; empty unless it was asked for
    volumes: Volumes
    maps: Mapping[str, Map]
    areas: Mapping[str, Sequence[Label]]  # the labels of each map that has them, by its key
    reasons: Callable[[], Reasons]
    stills: Sequence[Slice]  # one in each plane
    charts: Sequence[Chart]
    nesting: Nesting | None  # of discovered classes
    methods: str
    references: Sequence[str]
    facts: Sequence[tuple[str, str]]  # inputs and versions, each with its heading

    @property
    def headline(self) -> str:
        return "Check this result before use" if self.flags else "No automatic check found a problem"

    @property
    def keys(self) -> list[Key]:
        return [tissue.key for tissue in self.tissues]


def central_slices(planes: Sequence[Sequence[Slice]]) -> list[Slice]:
    """One of each plane."""
    return [row[len(row) // 2] for row in planes]
