"""An Atlas from a user's template, brain mask, tissue probabilities and regions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import CSF, GM, PRIOR_STEPS, TISSUES, WM, Atlas, Region, Sizes, Structure
from mriseg.atlas.guides import guides_of, unpacked
from mriseg.atlas.icbm152 import SIZES
from mriseg.atlas.placement import placement_of
from mriseg.atlas.priors import depth_in, prior_costs, ramp
from mriseg.resampling import Image, blur, bounding_box, transformed, within

# Lengths are in working millimetres. The head's maps are on the coarser grid, and the priors on the finer.
HEAD_VOXEL_MM, HEAD_MARGIN_MM = 2.0, 30
FINE_VOXEL_MM, FINE_MARGIN_MM = 1.5, 14
BLUR_MM = 1.0  # of the regions, whose borders no brain matches exactly
VENTRICLE_DEPTH_MM = 12  # fluid below this is in no sulcus
LAYERS_MM = (5, 11, 19)  # from the brain, the middles of the layers that stand in for a stripped template's head
PLAUSIBLE_VOLUME, PLAUSIBLE_GREY = (0.5, 1.6), 0.15  # as factors on the atlas's volume, and either side of its share
HALO, HALO_MM = 0.02, 3.0  # round each region, so that the nearest takes a place that none has
_MAIN_REGIONS = (
    Region("fluid", "fluid", CSF, uniform=True),
    Region("grey", "grey matter", GM),
    Region("white", "white matter", WM),
)


@dataclass(frozen=True, eq=False)
class Sources:
    """Images in one space, each on any grid. `names` are those of the labels of `regions`."""

    template: Image
    mask: Image
    tissues: list[Image]  # CSF, GM and WM, on one scale
    regions: Image | None
    names: Mapping[int, str]


def build_atlas(space: str, sources: Sources) -> Atlas:
    placement = placement_of(sources.mask, sources.tissues)
    template, mask, *tissues = map(placement.of, (sources.template, sources.mask, *sources.tissues))
    head, fine = _grid_round(mask, HEAD_VOXEL_MM, HEAD_MARGIN_MM), _grid_round(mask, FINE_VOXEL_MM, FINE_MARGIN_MM)
    brain = _on(fine, mask)
    probabilities = fine.holding(_probabilities(np.stack([_on(fine, tissue) for tissue in tissues]), brain))
    maps = _head_maps(head, template, mask, probabilities)
    maps |= _prior_maps(probabilities, maps["depth"].on_grid_of(fine))
    regions: dict[Region, Image] = {}
    if sources.regions:
        regions = _regions(placement.of(sources.regions), sources.names, probabilities, brain)
    maps |= {f"region-{region.key}": share for region, share in regions.items()}

    true_ml = (probabilities.data * brain).sum(axis=(1, 2, 3)) * fine.voxel_ml / np.linalg.det(placement.matrix)
    guides: dict[str, np.ndarray] = {}
    atlas = Atlas(
        space,
        maps.__getitem__,
        lambda name: unpacked(guides[name]),
        (*_MAIN_REGIONS, *regions),
        _sizes(true_ml),
        to_working=placement.matrix,
        has_midline=placement.has_midline,
    )
    guides |= guides_of(atlas)
    return atlas


def _grid_round(mask: Image, voxel_mm: float, margin_mm: float) -> Image:
    """An empty grid along the world's axes."""
    coarse = mask.coarsened(3)
    inside = coarse.points()[:, coarse.data > 0.25]
    low, high = np.floor(inside.min(axis=1) - margin_mm), inside.max(axis=1) + margin_mm
    affine = np.diag([voxel_mm] * 3 + [1])
    affine[:3, 3] = low
    return Image(np.empty((0, *np.ceil((high - low) / voxel_mm).astype(int) + 1)), affine)


def _on(grid: Image, image: Image) -> np.ndarray:
    if image.spacing.min() < grid.spacing[0] / 1.5:  # or it would alias
        image = image.coarsened(grid.spacing[0] / 1.5)
    return values_at(image, grid.points())


def values_at(image: Image, points: np.ndarray) -> np.ndarray:
    """0 beyond the image's field of view."""
    return image.at(points) * within(transformed(np.linalg.inv(image.affine), points), image.shape)


def _probabilities(tissues: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """(3, ...) summing to 1. Whatever a mask keeps outside the brain is fluid."""
    tissues = np.maximum(tissues, 0)
    total = tissues.sum(axis=0)
    whole = np.percentile(total[brain > 0.5], 75)  # maps come out of 1, 100 or 255
    # At the brain's edge the maps fade together, to half, and that is no sign of fluid.
    tissues /= np.maximum(total, whole / 2)
    tissues *= ramp(brain, 0, 0.5)
    tissues[CSF] = np.maximum(1 - tissues[GM] - tissues[WM], 0)
    return tissues


def _head_maps(grid: Image, template: Image, mask: Image, probabilities: Image) -> dict[str, Image]:
    brain = _on(grid, mask)
    depth = np.clip(depth_in(grid.holding(brain > 0.5)), -HEAD_MARGIN_MM, HEAD_MARGIN_MM).astype(np.float32)
    maps = dict(zip(TISSUES, probabilities.on_grid_of(grid), strict=True)) | {"brain": brain, "depth": depth}
    surroundings = _surroundings(_on(grid, template), depth)
    maps |= zip(("T1w", "T2w", "head"), surroundings, strict=True)
    return {name: grid.holding(values) for name, values in maps.items()}


def _surroundings(template: np.ndarray, depth: np.ndarray) -> list[np.ndarray]:
    """Three maps whose weighted sum is roughly the head round the brain, in any contrast."""
    scaled = np.clip(template / (np.percentile(np.abs(template[depth > 0]), 95) or 1), 0, 1.3).astype(np.float32)
    layers = [np.exp(-0.5 * ((depth + middle) / 3) ** 2) for middle in LAYERS_MM]
    if np.mean(scaled[(depth < -6) & (depth > -17)] > 0.1) < 0.3:
        return layers
    return [scaled, layers[0], blur(scaled > 0.1, 1)]


def _prior_maps(probabilities: Image, depth: np.ndarray) -> dict[str, Image]:
    fluid, grey, white = probabilities.data
    costs = prior_costs(probabilities, fluid + grey > 0.3, weight=1)  # as given: many brains have no folds to allow for
    costs = np.minimum((costs - costs.min(axis=0)) * PRIOR_STEPS / 255, 1).astype(np.float32)
    maps = {f"prior-{name}": cost for name, cost in zip(TISSUES, costs, strict=True)}
    # Where lesions are common and where the tissues intermingle is known only of adult humans.
    maps["intermingled"] = np.zeros_like(fluid)
    maps["ventricles"] = fluid * (depth > VENTRICLE_DEPTH_MM)
    deep = probabilities.holding(grey / 2 + white).cropped(bounding_box(depth > VENTRICLE_DEPTH_MM))
    return {name: probabilities.holding(values) for name, values in maps.items()} | {"deep-template": deep}


def _regions(labels: Image, names: Mapping[int, str], probabilities: Image, brain: np.ndarray) -> dict[Region, Image]:
    """Each region that shows on the priors' grid, and its share of the tissue that it mostly covers."""
    from scipy import ndimage

    voxels = transformed(np.linalg.inv(labels.affine), probabilities.points())
    found = ndimage.map_coordinates(labels.data, voxels, order=0, mode="grid-constant") * (brain > 0)
    indices = np.union1d(found, [0])
    numbers = np.searchsorted(indices, found)
    covered = np.array([np.bincount(numbers.ravel(), part.ravel()) for part in probabilities.data])
    tissue_of = covered.argmax(axis=0)
    # A tissue's first region keeps what is clearly of that tissue, and in none of its other regions.
    totals = [
        _with_halo(((tissue_of[numbers] == tissue) & (numbers > 0)) | (part * brain > 0.5)) + 1e-3
        for tissue, part in enumerate(probabilities.data)
    ]
    repeats, margin = Counter(names.values()), round(2 * HALO_MM / FINE_VOXEL_MM)
    regions = {}
    for number, index in enumerate(indices.tolist()[1:], 1):
        name, tissue = names.get(index) or f"region {index}", int(tissue_of[number])
        name = f"{name} {index}" if repeats[name] > 1 else name
        own = numbers == number
        box = bounding_box(own, margin)
        share = np.minimum(_with_halo(own[box]) / totals[tissue][box], 1)
        share[[0, -1]] = share[:, [0, -1]] = share[:, :, [0, -1]] = 0  # a map's edge is repeated beyond it
        region = Region(f"label-{index}", name, tissue, (Structure(name, index),), uniform=tissue == CSF)
        regions[region] = probabilities.cropped(box).holding(share)
    return regions


def _with_halo(values: np.ndarray) -> np.ndarray:
    return blur(values, BLUR_MM / FINE_VOXEL_MM) + np.float32(HALO) * blur(values, HALO_MM / FINE_VOXEL_MM)


def _sizes(tissue_ml: np.ndarray) -> Sizes:
    """Once placed, the brain has the shipped one's centre and volume. Its head may lie to any side of it."""
    brain_ml = float(tissue_ml[GM:].sum())
    grey_share = float(tissue_ml[GM]) / brain_ml
    return replace(
        SIZES,
        typical_scale=np.ones(3),
        largest_mask_ml=PLAUSIBLE_VOLUME[1] * SIZES.mask_ml,
        brain_ml=(PLAUSIBLE_VOLUME[0] * brain_ml, PLAUSIBLE_VOLUME[1] * brain_ml),
        grey_share=(grey_share - PLAUSIBLE_GREY, grey_share + PLAUSIBLE_GREY),
        head_search_mm=(range(-12, 13, 12), range(-60, 61, 12), range(-12, 85, 12)),
    )
