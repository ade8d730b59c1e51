"""Learning how each tissue looks in each place.

The classes' prototypes are only the start. Before each epoch every sampled voxel goes to the region whose present
functions and prior suit it best, and the maps' neighbourhood shrinks from one epoch to the next.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mriseg.atlas.atlas import CSF, GM, PRIOR_STEPS, WM, Atlas, Region
from mriseg.cluster.fuzzy.logic import truest
from mriseg.cluster.fuzzy.regional_som import RegionalMaps, Rows, trained
from mriseg.model.cortex_level import CORTEX, cortex_shift
from mriseg.model.local_functions import locate
from mriseg.model.model import INTENSITY_STEPS, NARROWEST, Model
from mriseg.parallel import in_chunks
from mriseg.preprocess.anatomy import Anatomy, voxel_numbers
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.voxel_sample import neighbour_steps, stratified_draw
from mriseg.resampling import bounding_box

N_MAPS = 3  # for each region, on disjoint parts of the sample
SAMPLE_SIZE = 70_000  # voxels from the whole brain
SMALL_SAMPLE_SIZE = 2_500  # further voxels from each small region
FEWEST_ROWS = 60  # a region with fewer voxels in the sample keeps its start
LEAST_WEIGHT = 10  # of the voxels in a mean
UNIT_MM = 8  # between the units of a map
BLOCK_MM = 8  # each cube of this side trains one of the maps
COMPACT_SCALE = 0.5  # on that, and on the radius, in a compact region
CORE_SHARE = 200  # out of 255; a compact region's core has more of its tissue than this
PRIOR_POWER = 0.12  # the prior only breaks ties here, or the maps would learn the atlas's errors
UNLIKELY = 3.0  # minus log prior; a lesion that looks grey, where there is hardly any, must not teach the cortex
USUAL_REACH, MOST_T1_REACH = 1.5, 3.0  # on T1w, fluid lies this many times as far from grey matter as white does
OUTLIER_WIDTHS = 3.0  # a voxel this far from its centre counts for a quarter
PURITY_POWER = 4  # on the share of a voxel's nearest neighbours that are of its tissue
WIDTH_POOLING = 0.5  # how far, in logs, a region's width moves towards that of the main tissues
CORE_MM = 2.5  # a blur of the usual kinds reaches no further into white matter
FOLD_MM, THICKEST_MM = 2.2, 5.5  # slices thicker than a fold's layers have few pure voxels, and at last no fewer
WIDENING = 1.8  # the maps see the purest voxels, and the rest of a tissue varies more


@dataclass(frozen=True)
class Epoch:
    """A thin layer of fluid only ever pulls grey matter towards fluid, so once the centres are near, voxels on that
    side have their weight raised to `thin_csf_power`."""

    radius_mm: float
    thin_csf_power: int = 1


EPOCHS = (Epoch(10), Epoch(6), Epoch(5, 4), Epoch(4.5, 4))


@dataclass(frozen=True, eq=False)
class _Sample:
    """Arrays over m voxels, all of whose nearest neighbours are in the brain."""

    anatomy: Anatomy
    values: np.ndarray  # (d, m)
    neighbours: np.ndarray  # (6, d, m) their values
    further: np.ndarray  # (6, d, m) the values CORE_MM away
    subsets: np.ndarray  # (m,) which map each trains
    thickness: float  # by which the slices exceed FOLD_MM, as a share of it


def with_regional_maps(model: Model, prepared: Prepared, n_maps: int, rng: np.random.Generator) -> Model:
    """The model with `n_maps` maps for each region of the atlas that has a look of its own."""
    assert prepared.anatomy
    sample, atlas = _draw(prepared, prepared.anatomy, n_maps, rng), prepared.anatomy.atlas
    regions = [region for region in atlas.regions if not region.uniform]
    model = replace(model, regional_maps={region.key: _untrained(model, sample, region, n_maps) for region in regions})
    for epoch in EPOCHS:
        members, weights = _assign(model, sample, epoch)
        found = {region.key: _trained(model, sample, members, weights, epoch, region) for region in regions}
        if epoch is EPOCHS[-1] and atlas.is_shipped:
            shift, maps = cortex_shift(partial(_level, sample, members, weights)), found[CORTEX]
            found[CORTEX] = replace(maps, units=maps.units.holding(maps.units.data + shift[:, None, None, None]))
        model = replace(model, regional_maps=_finished(atlas, found))
    return model


def _draw(prepared: Prepared, anatomy: Anatomy, n_maps: int, rng: np.random.Generator) -> _Sample:
    mask, n_voxels = prepared.mask, prepared.values.shape[1]
    chosen = np.zeros(n_voxels, bool)
    chosen[stratified_draw(np.arange(n_voxels, dtype=np.int32), SAMPLE_SIZE, rng)] = True
    for region, extent in anatomy.extents.items():
        if region.compact or region.tissue == CSF:
            chosen[stratified_draw(extent.voxels, SMALL_SAMPLE_SIZE, rng)] = True
    voxels = np.flatnonzero(chosen)
    numbers, places = voxel_numbers(mask.data), np.flatnonzero(mask.data)[voxels]

    def around(steps: np.ndarray) -> np.ndarray:
        # Across thick slices too: a voxel is pure only if the same tissue lies above and below it.
        steps = np.maximum(steps, 1) * (np.array(mask.shape) > 4) * [mask.data[0].size, mask.shape[2], 1]
        return numbers.take(places + np.concatenate([steps, -steps])[:, None], mode="clip")

    neighbours, further = around(neighbour_steps(mask)), around(np.rint(CORE_MM / mask.spacing).astype(int))
    inner = neighbours.min(axis=0) >= 0
    voxels, rings = voxels[inner], (neighbours, np.where(further < 0, neighbours, further))
    near_values, further_values = (prepared.values.take(ring[:, inner], axis=1).swapaxes(0, 1) for ring in rings)
    return _Sample(
        anatomy.of(voxels),
        prepared.values.take(voxels, axis=1),
        near_values,
        further_values,
        _subsets(anatomy, n_maps)[anatomy.cells[voxels]],
        float(np.clip(mask.spacing.max(), FOLD_MM, THICKEST_MM)) / FOLD_MM - 1,
    )


def _subsets(anatomy: Anatomy, n_maps: int) -> np.ndarray:
    """Which map each cell trains. Whole blocks take turns, since maps of the same places would differ only by noise."""
    return (anatomy.cell_points // BLOCK_MM).astype(int).sum(axis=0) % n_maps


def _untrained(model: Model, sample: _Sample, region: Region, n_maps: int) -> RegionalMaps:
    """Uniform maps at the tissue's prototype, or at what the scan shows in the core of a smaller region."""
    anatomy = sample.anatomy
    centre = model.centres[region.tissue if region.looks_like is None else region.looks_like]
    if region.compact or (region in anatomy.extents and region.tissue != CSF):
        extent = anatomy.extents[region]
        core = extent.voxels[(extent.shares > CORE_SHARE) & (anatomy.priors[region.tissue, extent.voxels] == 0)]
        for contrast, values in enumerate(sample.values[:, core]):
            if len(known := values[~np.isnan(values)]) >= FEWEST_ROWS:
                centre[contrast] = np.median(known)
    if region in anatomy.extents:
        box = anatomy.atlas.share_of(region)
    else:
        brain = anatomy.atlas.maps("brain")
        box = brain.cropped(bounding_box(brain.data[0] > 0.5))
    lattice = box.lattice(UNIT_MM * (COMPACT_SCALE if region.compact else 1))
    return RegionalMaps.uniform(lattice, centre, np.tile(model.widths[GM:].mean(axis=0), (n_maps, 1)))


def _assign(model: Model, sample: _Sample, epoch: Epoch) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's region (m,), and its weight (m,) as an example of that region's pure tissue."""
    functions, sites = locate(model, sample.anatomy, sample.values)
    by_anatomy = np.array([region.compact or region.looks_like is not None for region in sample.anatomy.atlas.regions])
    regions, weights = np.empty(sites.shape[1], np.int16), np.empty(sites.shape[1], np.float32)
    pulls = _pulls(model, sample, epoch)

    def fill(part: slice) -> None:
        values, own_sites = sample.values[:, part], sites[:, part].astype(np.intp)
        centres, widths = functions.centres.take(own_sites, axis=1), functions.widest.take(own_sites[GM:], axis=1)
        precisions = model.contrast_weights.astype(np.float32)[:, None] / (widths**2).mean(axis=1)
        log_priors = sample.anatomy.priors[:, part] * np.float32(-PRIOR_POWER / PRIOR_STEPS)

        def fits_of(some: np.ndarray) -> np.ndarray:
            squares = np.fmax((some[:, None] - centres) ** 2, np.zeros_like(some[0]))
            return np.einsum("dm,dkm->km", precisions, squares) / -2

        fits, each = fits_of(values), np.arange(values.shape[1])
        tissues = truest(fits + log_priors)
        regions[part] = functions.regions[own_sites[tissues, each]]
        typicality = (1 - 2 * fits[tissues, each] / np.float32(OUTLIER_WIDTHS**2 * model.contrast_weights.sum())) ** -2
        for tissue, neighbour, power in pulls:
            towards = precisions * (centres[:, neighbour] - centres[:, tissue])
            is_pulled = (towards * np.nan_to_num(values - centres[:, tissue])).sum(axis=0) > 0
            typicality[np.flatnonzero(is_pulled & (tissues == tissue))] **= power
        # White matter is thick enough to be learnt from its core, which looks the same however blurred the scan is.
        has_core = (tissues == WM) & ~by_anatomy[regions[part]]
        ring = np.where(has_core, sample.further[:, :, part], sample.neighbours[:, :, part])
        alike = [truest(fits_of(other) + log_priors) == tissues for other in ring]
        # A lesion is white matter by its prior alone, and must not teach the maps how white matter looks.
        trusted = by_anatomy[regions[part]] | (truest(fits) == tissues)
        trusted &= sample.anatomy.priors[:, part][tissues, each] <= UNLIKELY * PRIOR_STEPS
        weights[part] = typicality * np.mean(alike, axis=0, dtype=np.float32) ** PURITY_POWER * trusted

    in_chunks(fill, len(regions), 1 << 15)
    return regions, weights


def _pulls(model: Model, sample: _Sample, epoch: Epoch) -> list[tuple[int, int, float]]:
    """Each tissue that partial volume pulls only one way, what pulls it, and the power on such voxels' weights.

    Fluid too thin to see pulls the cortex, the more as it differs from tissue. Thick slices hide more of it, and also
    mix the cortex into white matter that looks pure.
    """
    fluid, grey, white = model.centres[:3] / model.noise
    reach = float(np.linalg.norm(fluid - grey) / np.linalg.norm(white - grey))
    blur = 1 + sample.thickness * min(reach / USUAL_REACH, 1.2) * (epoch.thin_csf_power > 1)
    return [(GM, CSF, epoch.thin_csf_power * max(reach / MOST_T1_REACH, 1) * blur**0.5), (WM, GM, blur**2)]


def _trained(
    model: Model, sample: _Sample, members: np.ndarray, weights: np.ndarray, epoch: Epoch, region: Region
) -> RegionalMaps:
    anatomy, maps = sample.anatomy, model.regional_maps[region.key]
    own = np.flatnonzero((members == anatomy.atlas.regions.index(region)) & (weights > 0))
    if len(own) < FEWEST_ROWS:
        return replace(maps, widths=maps.widths / WIDENING)
    points = anatomy.cell_points.take(anatomy.cells[own], axis=1)
    rows = Rows(points, sample.values.take(own, axis=1), sample.subsets[own], weights[own])
    return trained(maps, rows, epoch.radius_mm * (COMPACT_SCALE if region.compact else 1))


def _level(sample: _Sample, members: np.ndarray, weights: np.ndarray, key: str) -> np.ndarray:
    """(d,) the mean of a region's pure tissue."""
    own = np.flatnonzero(members == [region.key for region in sample.anatomy.atlas.regions].index(key))
    values = sample.values.take(own, axis=1)
    counted = weights[own] * ~np.isnan(values)
    totals = counted.sum(axis=1)
    return np.nansum(values * counted, axis=1) / np.where(totals >= LEAST_WEIGHT, totals, np.float32(np.nan))


def _finished(atlas: Atlas, found: dict[str, RegionalMaps]) -> dict[str, RegionalMaps]:
    """With widths for all of each region's voxels, and units that a model file holds exactly."""
    common = np.mean([found[region.key].widths for region in atlas.main_regions[GM:]], axis=(0, 1))
    return {
        key: RegionalMaps(
            maps.units.holding(np.rint(maps.units.data * INTENSITY_STEPS) / INTENSITY_STEPS),
            np.fmax(WIDENING * maps.widths ** (1 - WIDTH_POOLING) * common**WIDTH_POOLING, NARROWEST),
        )
        for key, maps in found.items()
    }
