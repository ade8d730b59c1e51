"""Skull stripping: the registered atlas gives a rough outline, and region growing on the scan refines it."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.preprocess.bias_field import carried_outwards, estimate_bias_field
from mriseg.preprocess.non_brain import OUTER_LIMIT_MM, surely_not_brain
from mriseg.preprocess.registration.affine import AffineFit
from mriseg.preprocess.registration.linear import Overview
from mriseg.preprocess.registration.nonlinear import SKULL_STRIPPING_STAGES, Warp, register_nonlinear
from mriseg.preprocess.scan import Scan
from mriseg.preprocess.voxel_sample import draw_sample
from mriseg.resampling import Box, Image, blur, bounding_box, grow_region

VOXEL_MM = 1.5  # of the grid on which the mask is made
INNER_LIMIT_MM = 3.0  # how far inside the registered atlas's surface the true one may be
FAR_MM, MOST_BEYOND_ATLAS = 2.0, 0.0015  # with more of the brain's bulk so far outside the atlas, some may be cut off
OPENING_MM = 1.8  # sigma of the blur that removes dura, nerves and marrow, but not gyri
CLOSING_MM = 3.5  # sigma of the blur that closes sulci
REGROWTH_VOXELS = 3  # restores the crowns of the gyri, which the opening also removes
MIN_CSF_INTENSITY = 0.2  # of the darker tissue's; darker CSF, as on FLAIR, cannot be told from bone

_MIN_CORE_VOXELS = 1000  # with less of the brain in view, the tissues' intensities cannot be estimated
_SAMPLE_SIZE = 15_000  # voxels, enough for a rough bias field
_VALLEY_MM = 0.8  # sigma of the blur that keeps noise from walling in either side of the watershed
_FLOOD_LEVELS, _FLOOD_STEPS = (0.97, 0.9, 0.8, 0.7, 0.6, 0.5), 6  # of likeness to tissue; voxels of growth at each
_SURE_DEPTH_MM, _SURE_LIKENESS = 7.0, 0.9  # a voxel of the core with either may start the flood
_FLUID_LIMIT_MM = 8.0  # of the fluid between brain and skull
_MARGIN_MM = 2.2  # sigma of the blur that adds the fluid round the brain to the mask
_BULK_MM = 3.0  # sigma of the neighbourhood that must be nearly all tissue
_PATCH_MM = 2.5  # sigma of the neighbourhood that votes on growth towards the skull
# Thresholds on a blurred mask, which is 0.5 at a flat surface: a higher one erodes, and a lower one dilates.
_OPENING_THRESHOLD = 0.8
_CISTERN_THRESHOLD = 0.35
_BULK_THRESHOLD = 0.95
_OUTLINE_THRESHOLD = 0.15
_INTERIOR_THRESHOLD = 0.8


@dataclass(frozen=True)
class Extraction:
    mask: np.ndarray  # on the scan's grid: the brain, its sulci and ventricles, and about 2 mm of fluid round it
    intracranial: Image | None  # over part of that grid: everything inside the skull
    beyond_atlas: float = 0.0  # the share of the brain that is in bulk, and over FAR_MM outside the registered atlas


@dataclass(frozen=True)
class _Head:
    """A coarse, bias-corrected copy of the head round the brain, with its tissues' intensities."""

    image: Image
    depth: np.ndarray  # mm below the registered atlas's brain surface
    csf: float
    dark: float  # the darker of grey and white matter
    bright: float  # and the brighter

    @property
    def darker(self) -> float:
        """What is darker than tissue: CSF if that is dark, and otherwise bone."""
        return self.csf if self.csf < self.dark else 0.3 * self.dark

    @property
    def lower_threshold(self) -> float:
        return min(self.darker + 0.6 * (self.dark - self.darker), 0.75 * self.dark)

    @property
    def upper_threshold(self) -> float:
        """Between tissue and what is brighter: CSF if that is bright, and otherwise fat."""
        if self.csf > 1.4 * self.bright:
            return (self.bright + self.csf) / 2
        return self.bright + max(0.7 * (self.bright - self.dark), 0.25 * self.bright)

    @property
    def like_tissue(self) -> np.ndarray:
        return (self.image.data > self.lower_threshold) & (self.image.data < self.upper_threshold)

    def smooth(self, values: np.ndarray, sigma_mm: float) -> np.ndarray:
        return blur(values, sigma_mm / self.image.spacing)


def extract_brain(affine_fit: AffineFit, scan: Scan, overview: Overview, rng: np.random.Generator) -> Extraction:
    """The brain and intracranial masks of a head. The first is empty if almost no brain is in view."""
    # In a stripped scan nothing but the remains lies round the brain, and a warp would take them for more of it.
    warp = register_nonlinear(affine_fit, overview, True, SKULL_STRIPPING_STAGES if affine_fit.whole_head else ())
    first = _extract(affine_fit.atlas, scan, warp, rng)
    if affine_fit.whole_head and first.beyond_atlas <= MOST_BEYOND_ATLAS:
        return first
    # The atlas fell short, or is not yet warped. It fits what has now been found better.
    warp = register_nonlinear(affine_fit, scan.overview(mask=first.mask), False, SKULL_STRIPPING_STAGES)
    return _extract(affine_fit.atlas, scan, warp, rng)


def _extract(atlas: Atlas, scan: Scan, warp: Warp, rng: np.random.Generator) -> Extraction:
    mask = np.zeros(scan.image.shape, bool)
    coarse_depth = warp.carry(atlas.maps("depth"), scan.image.lattice(3))
    coarse_depth = coarse_depth.cropped(bounding_box(coarse_depth.data[0] > -OUTER_LIMIT_MM, 1))
    box = _box_covering(coarse_depth, scan.image)
    cropped = scan.image.cropped(box)
    image = cropped.coarsened(max(VOXEL_MM, cropped.spacing.min()), blur=0.3)
    depth = coarse_depth.on_grid_of(image)[0]
    if np.count_nonzero(depth > INNER_LIMIT_MM) < _MIN_CORE_VOXELS:
        return Extraction(mask, None)

    head = _corrected_head(image, depth, atlas, warp, rng)
    beyond = _beyond_the_valley(head, rng)
    brain = _grow_brain(head, beyond)
    outline = head.smooth(brain, _MARGIN_MM)
    # Marrow or enhancing dura in the margin would be labelled as tissue.
    solid = head.image.data > head.lower_threshold if head.csf < head.dark else head.like_tissue
    outline[beyond & solid & (outline < 0.5)] = -0.3
    bone_or_air = head.image.data < min(head.lower_threshold, head.csf / 2)
    outline[bone_or_air & (outline < _INTERIOR_THRESHOLD)] = -0.5  # negative, so that interpolation stops short of it
    mask[box] = image.holding(outline).on_grid_of(cropped) > _OUTLINE_THRESHOLD

    bulk = head.smooth(head.like_tissue, _BULK_MM) > _BULK_THRESHOLD  # marrow and muscle come in thinner sheets
    beyond_atlas = float(np.mean((bulk & (depth < -FAR_MM))[brain]))
    if (inside := _inside_skull(head, brain)) is None:
        return Extraction(mask, None, beyond_atlas)
    # Where little fluid parts brain from bone, the mask's margin may hold more than the growth found.
    intracranial = max(image.holding(inside).on_grid_of(cropped) > 0.5, mask[box].copy(), key=np.count_nonzero)
    return Extraction(mask, cropped.holding(intracranial), beyond_atlas)


def _box_covering(region: Image, grid: Image) -> Box:
    """The slices of `grid` that cover a parallel image's field of view."""
    corners = np.linalg.solve(grid.affine, region.affine) @ np.array([[0, 0, 0, 1], [*region.shape, 1]]).T
    return tuple(slice(max(int(low), 0), max(int(high), 2)) for low, high in corners[:3])


def _corrected_head(image: Image, depth: np.ndarray, atlas: Atlas, warp: Warp, rng: np.random.Generator) -> _Head:
    sample = draw_sample([image.data], image.holding(depth > 1), atlas, warp, rng, _SAMPLE_SIZE)
    bias_field = estimate_bias_field(sample, image.shape)
    gain = bias_field.gain(0, image.shape)
    gain = np.where(depth > 0, gain, carried_outwards(gain, image.holding(depth > 0)).on_grid_of(image))
    corrected = image.holding(image.data / gain)
    csf, grey, white = bias_field.levels.centres[:, 0].tolist()
    return _Head(corrected, depth, csf, min(grey, white), max(grey, white))


def _grow_brain(head: _Head, beyond: np.ndarray) -> np.ndarray:
    """Threshold, open to cut thin bridges, keep what is connected to the atlas's core, then close the sulci."""
    core, tissue = head.depth > INNER_LIMIT_MM, head.like_tissue & ~beyond
    # A thresholded blur works in millimetres, and is quicker than a library's binary morphology (docs/figures.md).
    thick = tissue & (head.smooth(tissue, OPENING_MM) > _OPENING_THRESHOLD)
    connected = grow_region(thick & core, thick, round((INNER_LIMIT_MM + OUTER_LIMIT_MM) / VOXEL_MM))
    brain = grow_region(connected, tissue, REGROWTH_VOXELS) | core

    closed = head.smooth(brain, CLOSING_MM)
    cisterns = (head.depth > 0) & (closed > _CISTERN_THRESHOLD)  # wider than sulci, so closed only inside the atlas
    return brain | (closed > 0.5) | cisterns


def _beyond_the_valley(head: _Head, rng: np.random.Generator) -> np.ndarray:
    """What belongs to the scalp's side of a watershed. The brain's core and the outside each flood what is most like
    tissue first, so they meet in the fluid or bone between them, however thin and faint that is."""
    values, core, fall = head.image.data, head.depth > INNER_LIMIT_MM, head.dark - head.darker
    knots = (
        head.darker,
        head.dark + 0.4 * (head.bright - head.dark),
        head.upper_threshold,
        head.upper_threshold + fall / 2,
    )
    likeness = head.smooth(np.interp(values, knots, [0, 1, 1, 0]).astype(np.float32), _VALLEY_MM)
    # The brighter tissue goes first, so that a gyrus which the atlas fell short of is not reached from outside.
    solid = head.smooth(likeness * (values > (head.dark + head.bright) / 2), 1.0) > 0.6
    # Where the atlas overshoots, its core holds dura or bone, from which the flood would start on the wrong side.
    seeds = (head.depth > _SURE_DEPTH_MM) | (core & (likeness > _SURE_LIKENESS))
    inside = grow_region(seeds, seeds | solid, _FLOOD_STEPS)
    outside = surely_not_brain(values, head.depth, core, rng) & ~inside
    for level in _FLOOD_LEVELS:
        unclaimed = (likeness > level) & ~inside & ~outside
        for _ in range(_FLOOD_STEPS):
            for side in (inside, outside):
                reached = grow_region(side, unclaimed, 1)
                side |= reached
                unclaimed ^= reached
    return outside


def _inside_skull(head: _Head, brain: np.ndarray) -> np.ndarray | None:
    """Grow the brain outwards through CSF, up to the dark inner table of the skull. The result is blurred."""
    if head.csf < MIN_CSF_INTENSITY * head.dark:
        return None
    csf_like = head.image.data > 0.7 * min(head.csf, head.dark)
    if head.csf < head.dark:  # an upper threshold too, to stop at muscle and fat where the bone is thin
        csf_like &= head.image.data < head.dark - 0.2 * (head.dark - head.csf)
    inside = brain
    for _ in range(round(_FLUID_LIMIT_MM / VOXEL_MM)):
        layer = grow_region(inside, head.depth > -OUTER_LIMIT_MM, 1) & ~inside
        # Most of a patch must look like CSF, or noise would let the growth leak through bone into marrow.
        majority = head.smooth(layer * (csf_like - np.float32(0.5)), _PATCH_MM) > 0
        inside = inside | (layer & csf_like & majority)
    return head.smooth(inside, VOXEL_MM)
