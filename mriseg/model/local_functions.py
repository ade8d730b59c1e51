"""The membership functions that hold at each voxel: for each class, those of the region that suits the voxel best."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import TISSUES, Region
from mriseg.model.model import Model
from mriseg.parallel import in_parallel
from mriseg.preprocess.anatomy import Anatomy, distinct

NO_REGION = -1
SHARE_POWER = 10.0  # on a region's share of its tissue, against the intensities
MOST_MISFIT = 4.0  # minus log truth; beyond it, a voxel is no more like one region than another


@dataclass(frozen=True, eq=False)
class LocalFunctions:
    """Interval type-2 Gaussians at S sites. A site is one cell of one region, or all of a class that has no maps.

    Attributes
    ----------
    centres, half_spans : (d, S) the middle of the M maps' centres, and how far they lie to either side
    narrowest, widest : (d, S) of the M maps' widths
    regions : (S,) int16 indices among the atlas's regions, or NO_REGION
    """

    centres: np.ndarray
    half_spans: np.ndarray
    narrowest: np.ndarray
    widest: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(cls, centres: np.ndarray, widths: np.ndarray, region: int) -> "LocalFunctions":
        """From each map's `centres` (M, d, S) and `widths` (M, d)."""
        first, last = centres.min(axis=0), centres.max(axis=0)
        parts = (first + last) / 2, (last - first) / 2, widths.min(axis=0)[:, None], widths.max(axis=0)[:, None]
        middle, half_span, narrowest, widest = (np.broadcast_to(part, first.shape).astype(np.float32) for part in parts)
        return cls(middle, half_span, narrowest, widest, np.full(first.shape[1], region, np.int16))

    @classmethod
    def joined(cls, parts: list["LocalFunctions"]) -> "LocalFunctions":
        return cls(
            *(np.concatenate(tables, axis=-1) for tables in zip(*(vars(part).values() for part in parts), strict=True))
        )


def locate(model: Model, anatomy: Anatomy | None, values: np.ndarray) -> tuple[LocalFunctions, np.ndarray]:
    """The functions, and each class's site (K, n) at each of the voxels that have these `values` (d, n)."""
    found = in_parallel(lambda index: _locate_class(model, index, anatomy, values), range(len(model.classes)))
    sites, start = np.empty((len(found), values.shape[1]), np.int32), 0
    for row, (functions, own) in zip(sites, found, strict=True):
        np.add(own, start, out=row)
        start += len(functions.regions)
    return LocalFunctions.joined([functions for functions, _ in found]), sites


def _locate_class(
    model: Model, index: int, anatomy: Anatomy | None, values: np.ndarray
) -> tuple[LocalFunctions, np.ndarray]:
    n_voxels, tissue = values.shape[1], model.classes[index].tissue
    if anatomy is None or tissue is None:
        return _of_whole_class(model, index, NO_REGION), np.zeros(n_voxels, np.int32)
    main, *others = (region for region in anatomy.atlas.regions if TISSUES[region.tissue] == tissue)
    functions, sites = _in_cells(model, index, anatomy, main, anatomy.cells)
    parts, precisions = [functions], (model.contrast_weights / model.widths[index] ** 2 / 2).astype(np.float32)

    def suitability(table: LocalFunctions, own: np.ndarray, voxels: np.ndarray, shares: np.ndarray) -> np.ndarray:
        squares = np.fmax((values.take(voxels, axis=1) - table.centres.take(own, axis=1)) ** 2, 0)
        misfit = np.minimum(np.einsum("d,dn->n", precisions, squares), np.float32(MOST_MISFIT))
        return np.float32(SHARE_POWER) * np.log(shares.astype(np.float32)) - misfit

    contested, rest = _left_to_main(anatomy, others)
    best, sites = np.empty(n_voxels, np.float32), sites.copy()
    best[contested] = suitability(functions, sites[contested], contested, rest)
    for region in others:
        extent, start = anatomy.extents[region], sum(len(part.regions) for part in parts)
        functions, own = _in_cells(model, index, anatomy, region, anatomy.cells.take(extent.voxels))
        scores = suitability(functions, own, extent.voxels, extent.shares)
        wins = np.flatnonzero(scores > best.take(extent.voxels))
        won = extent.voxels.take(wins)
        best[won], sites[won] = scores.take(wins), start + own.take(wins)
        parts.append(functions)
    return LocalFunctions.joined(parts), sites


def _left_to_main(anatomy: Anatomy, others: list[Region]) -> tuple[np.ndarray, np.ndarray]:
    """The voxels that other regions of a tissue reach, and the share out of 255 that they leave to its first."""
    taken = np.zeros(len(anatomy.cells), np.int16)
    for region in others:
        taken[anatomy.extents[region].voxels] += anatomy.extents[region].shares
    contested = np.flatnonzero(taken > 0)
    return contested, np.maximum(255 - taken[contested], 1)


def _in_cells(
    model: Model, index: int, anatomy: Anatomy, region: Region, cells: np.ndarray
) -> tuple[LocalFunctions, np.ndarray]:
    """A region's functions, and the site (m,) among them of each of `cells` (m,)."""
    number = anatomy.atlas.regions.index(region)
    # A painted or discovered class lies in its tissue's regions, but has one look in them all.
    if (maps := model.regional_maps.get(region.key)) is None or model.names[index] not in TISSUES:
        return _of_whole_class(model, index, number), np.zeros(len(cells), np.int32)
    used, sites = (slice(None), cells) if cells is anatomy.cells else distinct(cells, anatomy.cell_points.shape[1])
    return LocalFunctions.of(maps.centres_at(anatomy.cell_points[:, used]), maps.widths, number), sites


def _of_whole_class(model: Model, index: int, region: int) -> LocalFunctions:
    return LocalFunctions.of(model.memberships.centres[:, index, :, None], model.memberships.widths[:, index], region)
