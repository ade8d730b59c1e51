"""Which voxels are brain, and how the atlas lies on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.errors import InputError, SegmentationError
from mriseg.parallel import side_by_side
from mriseg.preprocess.registration.affine import AffineFit, register_affine
from mriseg.preprocess.registration.coregistration import read_at_voxels
from mriseg.preprocess.registration.nonlinear import TO_FIND_THE_BRAIN, TO_FIND_THE_TISSUES, Warp, register_nonlinear
from mriseg.preprocess.scan import LARGEST_STRIPPED_ML, Scan, in_working_order
from mriseg.preprocess.skull_stripping import extract_brain, with_quiet_air
from mriseg.resampling import Image, blur, bounding_box, interpolate, transformed, within

LEAST_AGREEMENT = 0.3
MARGIN_MM = 8  # kept round the brain so that lost cortex shows, and too little for a face
FEWEST_VOXELS = 200
WHOLE = 0.99  # of the skull's contents must be in view for their volume to be reported
WIDEST_VIEW_MM = 1000  # twice what a scanner sees
_SKULL_DEPTH_MM = 30  # scalp and bone lie within this of the skin
_SKULL_DARKNESS = 0.7  # bone's layer is under this share of the scalp's level and of the brain's


@dataclass(frozen=True)
class Brain:
    scan: Scan  # the first contrast, cropped to the mask and its margin
    mask: np.ndarray
    stripped: bool  # whether the scan came without a skull
    affine_fit: AffineFit | None
    warp: Warp | None
    intracranial_ml: float | None = None

    @property
    def atlas(self) -> Atlas | None:
        return self.affine_fit.atlas if self.affine_fit else None

    @cached_property
    def share_in_view(self) -> float:
        """How much of the posed atlas's brain is in the mask; less than 1 for a brain that is cut off."""
        if self.affine_fit is None:
            return 1.0
        voxels = transformed(
            np.linalg.solve(self.scan.image.affine, self.affine_fit.matrix), _atlas_brain(self.affine_fit.atlas, 5)
        )
        return float(np.mean(within(voxels, self.mask.shape) & (interpolate(self.mask, voxels) > 0)))

    def with_margin(self) -> np.ndarray:
        """The mask and what lies just outside it."""
        if self.stripped and not (self.scan.content & ~self.mask).any():
            return self.mask
        coarse = self.scan.image.holding(self.mask).coarsened(3)
        spread = coarse.holding(blur(coarse.data, MARGIN_MM / 2 / coarse.spacing))
        return self.mask | (spread.on_grid_of(self.scan.image) > 0.06) & self.scan.content


def find_brain(scan: Scan, given: Image | None, mask_name: str, atlas: Atlas | None, rng: np.random.Generator) -> Brain:
    mask = None if given is None else _on_grid(given, mask_name, scan)
    if atlas is None:
        if mask is None:
            mask = _foreground(scan) if scan.content.all() else scan.filled_content()
            if np.count_nonzero(mask) * scan.image.voxel_ml > LARGEST_STRIPPED_ML:
                raise InputError(
                    f"{scan.name}: holds more than a brain (a whole head, or noise), and without the atlas the brain "
                    "cannot be found; check the image, and give --mask."
                )
            if scan.is_thin and _shows_skull(scan):
                raise InputError(
                    f"{scan.name}: is a slice or slab with the skull in it, where the brain cannot be found; "
                    "give --mask, or the whole 3D scan."
                )
        return Brain(*_cropped(scan, mask), scan.may_be_stripped, None, None)

    if mask is not None and (given_ml := np.count_nonzero(mask) * scan.image.voxel_ml) > atlas.sizes.largest_mask_ml:
        raise InputError(
            f"{mask_name}: the mask covers {given_ml:.0f} mL, more than any brain; "
            "give a mask of the brain alone, or none."
        )
    if (extent := (scan.image.spacing * scan.image.shape).max()) > WIDEST_VIEW_MM:
        raise InputError(
            f"{scan.name}: is {extent:.0f} mm across, far more than a head; correct its voxel size or unit, or crop it."
        )
    quiet = with_quiet_air(scan)
    overview = quiet.overview()
    bare = scan.may_be_stripped
    affine_fit, _ = side_by_side(lambda: register_affine(atlas, overview, bare), lambda: atlas.preload(not bare))
    if affine_fit.agreement < LEAST_AGREEMENT:
        raise SegmentationError(
            f"{scan.name}: no human brain was found in it; check the image and its voxel size, "
            "or use --no-atlas with --mask for an animal, a specimen or a small part of a brain."
        )
    intracranial_ml = None
    if affine_fit.whole_head:
        found = extract_brain(atlas, quiet, register_nonlinear(affine_fit, overview, True, TO_FIND_THE_BRAIN), rng)
        mask, intracranial_ml = found.mask if mask is None else mask, found.intracranial_ml
        if (
            overview.sees(
                transformed(np.linalg.solve(overview.affine, affine_fit.matrix), _atlas_brain(atlas, 0))
            ).mean()
            < WHOLE
        ):
            intracranial_ml = None
    elif mask is None:
        return Brain(
            scan,
            scan.filled_content(),
            True,
            affine_fit,
            register_nonlinear(affine_fit, overview, False, TO_FIND_THE_TISSUES),
        )
    scan, mask = _cropped(scan, mask)
    # A mask of only part of the brain would drag the whole atlas into it.
    expected_ml = atlas.sizes.mask_ml * np.linalg.det(affine_fit.matrix[:3, :3])
    if given is not None and np.count_nonzero(mask) * scan.image.voxel_ml < 0.7 * expected_ml:
        warp = register_nonlinear(affine_fit, overview, affine_fit.whole_head, TO_FIND_THE_TISSUES)
    else:
        warp = register_nonlinear(affine_fit, scan.overview(mask=mask), False, TO_FIND_THE_TISSUES)
    return Brain(scan, mask, not affine_fit.whole_head, affine_fit, warp, intracranial_ml)


def _atlas_brain(atlas: Atlas, least_depth: float) -> np.ndarray:
    """Points (3, n) spread evenly through the atlas's brain."""
    depth = atlas.maps("depth")
    return transformed(depth.affine, np.argwhere(depth.data[0, ::3, ::3, ::3] > least_depth).T * 3)


def _on_grid(given: Image, name: str, scan: Scan) -> np.ndarray:
    given = in_working_order(given)
    to_given = np.linalg.solve(given.affine, scan.image.affine)
    source = np.ascontiguousarray(given.data).view(np.uint8)
    mask = read_at_voxels(source, to_given, np.ones(scan.image.shape, bool), 0).reshape(scan.image.shape) >= 0.5
    mask &= scan.filled_content()
    if np.count_nonzero(mask) < FEWEST_VOXELS:
        raise InputError(
            f"{name}: the mask covers only {np.count_nonzero(mask)} voxels of {scan.name}, too few to learn tissues "
            f"from; give one of at least {FEWEST_VOXELS} that was drawn on this scan."
        )
    return mask


def _foreground(scan: Scan) -> np.ndarray:
    """Whatever stands out from noisy air."""
    smooth = blur(scan.image.data, 1.0)
    return smooth > 0.15 * np.percentile(smooth[smooth >= smooth.mean()], 90)


def _shows_skull(scan: Scan) -> bool:
    """Whether a thin scan has a dark layer under a brighter surface, as a head has and a bare brain has not."""
    from scipy import ndimage

    across = int(np.argmin(scan.image.spacing * scan.image.shape))
    middle, spacing = scan.image.shape[across] // 2, np.delete(scan.image.spacing, across)
    plane, body = (np.pad(part.take(middle, across), 4) for part in (scan.image.data, _foreground(scan)))
    body = ndimage.binary_fill_holes(ndimage.binary_closing(body, iterations=3))
    step = max(2.0, spacing.max())
    layers = np.ceil(ndimage.distance_transform_edt(body, spacing) / step).astype(int)
    levels = ndimage.median(plane, layers, np.arange(1, max(min(layers.max(), _SKULL_DEPTH_MM // step), 1) + 1))
    outside, inside = np.maximum.accumulate(levels), np.maximum.accumulate(levels[::-1])[::-1]
    return bool((np.abs(levels) < _SKULL_DARKNESS * np.minimum(outside, inside)).any())


def _cropped(scan: Scan, mask: np.ndarray) -> tuple[Scan, np.ndarray]:
    mask = mask if scan.holes is None else mask & ~scan.holes
    if np.count_nonzero(mask) < FEWEST_VOXELS:
        raise SegmentationError(f"{scan.name}: too few voxels of brain were found; check the image, or give --mask.")
    box = bounding_box(mask, np.ceil(MARGIN_MM / scan.image.spacing))
    return scan.cropped(box), np.ascontiguousarray(mask[box])
