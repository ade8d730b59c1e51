"""The structures and cortical parcels that the tissues divide into: each voxel's, and their volumes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.atlas.atlas import GM, TISSUES, Parcel, Region, Structure
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.parallel import in_chunks


def label_type(largest: int) -> type:
    """The smallest type that holds a label, of those that images are stored in."""
    return next((kind for kind in (np.uint8, np.int16) if largest <= np.iinfo(kind).max), np.float32)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The structures that a model's classes can lie in. They are numbered from 1, in order, and 0 is none."""

    model: Model
    regions: tuple[Region, ...]

    @cached_property
    def structures(self) -> tuple[Structure, ...]:
        tissues = {entry.tissue for entry in self.model.classes}
        regions = (region for region in self.regions if TISSUES[region.tissue] in tissues)
        return tuple(dict.fromkeys(structure for region in regions for structure in region.structures))

    @cached_property
    def labels(self) -> np.ndarray:
        """By number."""
        labels = [0, *(structure.label for structure in self.structures)]
        return np.array(labels, label_type(max(labels)))

    @cached_property
    def by_region(self) -> np.ndarray:
        """(regions + 1, 2) each one's numbers, right and then left. The last row is that of NO_REGION."""
        numbers = {structure: number for number, structure in enumerate(self.structures, 1)}
        table = np.zeros((len(self.regions) + 1, 2), np.min_scalar_type(len(numbers)))
        for row, region in zip(table, self.regions, strict=False):
            if region.structures:
                row[:] = numbers.get(region.structures[-1], 0), numbers.get(region.structures[0], 0)
        return table

    @cached_property
    def cortex(self) -> np.ndarray:
        """(2,) the numbers of the right and the left cerebral cortex."""
        return self.by_region[next((index for index, region in enumerate(self.regions) if region.tissue == GM), -1)]

    @cached_property
    def allowed(self) -> np.ndarray:
        """(labels of tissue, numbers) whether a voxel may have both."""
        table = np.zeros((max(self.model.labels) + 1, len(self.labels)), bool)
        table[0, 0] = True
        for label, entry in zip(self.model.labels, self.model.classes, strict=True):
            own = [index for index, region in enumerate(self.regions) if TISSUES[region.tissue] == entry.tissue]
            table[label, self.by_region[own or [-1]]] = True
        return table


@dataclass(frozen=True, eq=False)
class Division:
    """Arrays over n voxels, and volumes in voxels."""

    catalogue: Catalogue
    numbers: np.ndarray  # (n,) the structure of each voxel's label
    parcels: np.ndarray  # (n,) uint8, counted from 1 in the cerebral cortex, and 0 elsewhere
    structure_voxels: dict[Structure, float]
    parcel_voxels: dict[Parcel, float]
    moved: np.ndarray  # the voxels that were given by hand to another structure of their tissue

    @property
    def lobes(self) -> dict[str, list[Parcel]]:
        found: dict[str, list[Parcel]] = {}
        for parcel in self.parcel_voxels:
            found.setdefault(f"{parcel.side}-{parcel.lobe}-lobe".title(), []).append(parcel)
        return found


def divide(
    model: Model, evidence: Evidence, labels: np.ndarray, fractions: np.ndarray, painted: np.ndarray | None = None
) -> Division | None:
    """Give each class's `fractions` (K, n) to the structure that it lies in. None if there are no structures.

    `painted` (n,) are numbers of structures. One takes the share of its voxel's label, if it is of that tissue.
    """
    catalogue = Catalogue(model, evidence.regions)
    if not catalogue.structures:
        return None
    by_site = catalogue.by_region[evidence.functions.regions].ravel()
    parcel_names = evidence.parcel_names if evidence.parcels is not None and catalogue.cortex.all() else ()
    numbers, parcels = np.zeros(len(labels), by_site.dtype), np.zeros(len(labels), np.uint8)
    moved = np.zeros(len(labels), bool)
    n_numbers, (right, left) = len(catalogue.labels), catalogue.cortex

    def fill(part: slice) -> np.ndarray:
        sums = np.zeros(n_numbers + len(parcel_names) + 1)
        is_left = True if evidence.left is None else evidence.left[part]
        for label, entry, sites, shares in zip(model.labels, model.classes, evidence.sites, fractions, strict=True):
            own, wins = by_site.take(2 * sites[part] + is_left), labels[part] == label
            if painted is not None:
                moves = wins & (painted[part] != own) & catalogue.allowed[label].take(painted[part])
                own[moves] = painted[part][moves]
                moved[part] |= moves
            numbers[part] += own * wins
            sums[:n_numbers] += _totals(own, shares[part], n_numbers)
            if parcel_names and evidence.parcels is not None and entry.tissue == TISSUES[GM]:
                # Parcels come in pairs, left first. The side is the structure's, which an edit may have changed.
                first = (evidence.parcels[part] - 1) | 1
                within = first * (own == left) + (first + 1) * (own == right)
                parcels[part] += within * wins
                sums[n_numbers:] += _totals(within, shares[part], len(parcel_names) + 1)
        return sums

    voxels = (np.sum(in_chunks(fill, len(labels)), axis=0) / FRACTION_STEPS).tolist()
    return Division(
        catalogue,
        numbers,
        parcels,
        dict(zip(catalogue.structures, voxels[1:n_numbers], strict=True)),
        dict(zip(parcel_names, voxels[n_numbers + 1 :], strict=True)),
        np.flatnonzero(moved),
    )


def _totals(numbers: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """Neighbouring voxels mostly share a number, so summing each run first is quicker than bincount alone."""
    starts = np.concatenate([[0], np.flatnonzero(numbers[1:] != numbers[:-1]) + 1])
    return np.bincount(numbers[starts], np.add.reduceat(shares, starts, dtype=np.uint32), count)
