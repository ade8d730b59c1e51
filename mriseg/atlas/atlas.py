"""An atlas: the template, tissue priors, named regions and plausible sizes of one kind of brain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mriseg.resampling import Image

TISSUES = ("CSF", "GM", "WM")
CSF, GM, WM = range(len(TISSUES))
PRIOR_STEPS = 12  # a prior is stored as minus its log, in this many steps to the unit
GUIDE_SIGMAS_MM = {"coarse": 5.0, "middle": 3.0, "fine": 1.5}  # the blur at each level of affine registration

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


@dataclass(frozen=True)
class Structure:
    """A region on one side of the brain, or one that lies across the midline."""

    name: str
    label: int
    side: Side | None = None


@dataclass(frozen=True)
class Parcel:
    """A part of the cerebral cortex on one side. `term` is what a sentence calls it, with its side."""

    name: str
    term: str
    lobe: str
    side: Side


@dataclass(frozen=True)
class Region:
    """A part of one tissue, which may have a look of its own.

    Attributes
    ----------
    term : what a sentence calls it
    structures : the left and the right one, or a single one
    compact : whether it is solid and small, so that the atlas alone finds its core, and its look may change quickly
    uniform : whether it takes its class's prototype, and has no maps
    looks_like : a tissue that it resembles more than the one that it counts as
    """

    key: str
    term: str
    tissue: int
    structures: tuple[Structure, ...] = ()
    compact: bool = False
    uniform: bool = False
    looks_like: int | None = None


@dataclass(frozen=True, eq=False)
class Sizes:
    """Where the template's brain lies, and how large real brains are beside it. Only `brain_ml` is not magnified."""

    centre_mm: np.ndarray  # (3,)
    typical_scale: np.ndarray  # (3,) a usual head's lengths over the template's
    mask_ml: float  # of the template's brain
    largest_mask_ml: float
    brain_ml: tuple[float, float]  # plausible grey plus white matter
    grey_share: tuple[float, float]  # plausible, of that
    radius_mm: float  # roughly, of the brain
    head_search_mm: tuple[range, range, range]  # offsets (R, A, S) of the brain's centre from a head's centre of mass
    brain_search_mm: tuple[range, range, range]  # and from a skull-stripped scan's


@dataclass(frozen=True, eq=False)
class Atlas:
    """Maps are read on first use. `depth` is in millimetres below the brain's surface, and the others run from 0 to 1.

    Attributes
    ----------
    space : its name in BIDS. A user's atlas adds a digest of its files, so that a model can tell it from any other
    read_map : gives one map by its name; one of uint8 is out of 255
    read_guide : gives the points (3, n) that guide affine registration, and the template's detail (n, maps) there
    regions : each tissue has at least one, and its first takes whatever the others do not
    parcels : of the first grey region, in pairs of left and right. The map `parcels` numbers the pairs from 0
    to_working : from a user's atlas's own millimetres to those of its maps, which are magnified to a human's size
    has_midline : whether the plane x = 0 parts left from right
    """

    space: str
    read_map: Callable[[str], Image]
    read_guide: Callable[[str], tuple[np.ndarray, np.ndarray]]
    regions: tuple[Region, ...]
    sizes: Sizes
    parcels: tuple[Parcel, ...] = ()
    to_working: np.ndarray | None = None
    has_midline: bool = True
    _kept: dict[object, Image] = field(default_factory=dict, repr=False)

    @property
    def is_shipped(self) -> bool:
        return self.to_working is None

    @property
    def magnification(self) -> float:
        """Of its maps, and so of the scans that it is registered to."""
        return 1.0 if self.to_working is None else float(np.linalg.norm(self.to_working[:3, 0]))

    def maps(self, *names: str) -> Image:
        """The named maps as channels. They are shared, so do not change them."""
        if names not in self._kept:
            self._kept[names] = self._stacked(*names)
        return self._kept[names]

    def priors(self) -> Image:
        """uint8: minus the log of each tissue's prior, in PRIOR_STEPS."""
        if "priors" not in self._kept:
            maps = [self.read_map(f"prior-{tissue}") for tissue in TISSUES]
            steps = [part.data if part.data.dtype == np.uint8 else np.rint(255 * part.data) for part in maps]
            self._kept["priors"] = maps[0].holding(np.array(steps, np.uint8))
        return self._kept["priors"]

    def share_of(self, region: Region) -> Image:
        """The region's share of its tissue, over the box where it has any. Not for a tissue's first region."""
        return self.maps(f"region-{region.key}")

    @property
    def main_regions(self) -> list[Region]:
        """The first of each tissue."""
        return [next(region for region in self.regions if region.tissue == tissue) for tissue in range(len(TISSUES))]

    def appearance(self, whole_head: bool) -> Image:
        """Maps whose weighted sum is roughly a scan of any contrast: the tissues, the brain, and what is round it."""
        if whole_head not in self._kept:
            maps = self._stacked(*TISSUES, "brain", "depth", *(("T1w", "T2w", "head") if whole_head else ()))
            brain, depth = maps.data[3:5]
            np.clip(depth / 3 + 2, 0, 1, out=depth)  # the fluid between cortex and skull, which masks often keep
            maps.data[:3] *= brain
            maps.data[4:] *= 1 - brain
            self._kept[whole_head] = maps
        return self._kept[whole_head]

    def preload(self, whole_head: bool) -> None:
        """Unpack what the steps after affine registration will need, on a core that is idle meanwhile."""
        for with_head in {False, whole_head}:
            self.appearance(with_head)
        for names in (TISSUES, ["ventricles"], ["intermingled"]):
            self.maps(*names)

    def preload_anatomy(self) -> None:
        """Likewise, for the steps after the bias field."""
        self.maps("deep-template")
        self.priors()
        for region in set(self.regions) - set(self.main_regions):
            self.share_of(region)

    def _stacked(self, *names: str) -> Image:
        maps = [self.read_map(name) for name in names]
        stacked = np.empty((len(maps), *maps[0].shape), np.float32)
        for image, channel in zip(maps, stacked, strict=True):
            np.multiply(image.data, np.float32(1 / 255 if image.data.dtype == np.uint8 else 1), out=channel)
        return maps[0].holding(stacked)
