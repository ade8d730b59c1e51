"""The brain mask, and the registration of the atlas to the scan. Each is needed to refine the other."""

from dataclasses import dataclass, field, replace

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.errors import InputError, SegmentationError
from mriseg.flags import format_ml
from mriseg.parallel import side_by_side
from mriseg.preprocess.bright_voids import with_dark_voids
from mriseg.preprocess.coverage import Cause, Coverage, find_coverage
from mriseg.preprocess.loose_stripping import closer_mask
from mriseg.preprocess.registration.affine import AffineFit, register_affine
from mriseg.preprocess.registration.coregistration import read_at_voxels
from mriseg.preprocess.registration.linear import Overview
from mriseg.preprocess.registration.nonlinear import TISSUE_STAGES, Warp, register_nonlinear
from mriseg.preprocess.scan import LARGEST_STRIPPED_ML, Scan, in_working_order, magnified
from mriseg.preprocess.skull_in_slice import shows_skull
from mriseg.preprocess.skull_stripping import extract_brain
from mriseg.resampling import Image, blur, bounding_box, transformed

MIN_AGREEMENT = 0.3  # correlation with the registered atlas, below which the image is not taken for a brain
MARGIN_MM = 8  # kept round the mask: enough to show cortex that it missed, and too little to show a face
MIN_VOXELS = 200  # in a mask; fewer cannot train the model
MIN_COVERAGE = 0.99  # of the atlas's brain in the field of view, for the intracranial volume to be reported
MAX_FIELD_OF_VIEW_MM = 1000  # twice any scanner's, so the header's units must be wrong
_PARTIAL_MASK = 0.7  # of the expected volume; a smaller mask is taken to cover only part of the brain
_MARGIN_THRESHOLD = 0.06  # a mask blurred by half the margin falls to this near the margin's edge
_FOREGROUND = 0.15  # of bright tissue's intensity; background noise is darker


@dataclass(frozen=True)
class Brain:
    scan: Scan  # the first contrast, cropped to the mask and its margin
    mask: np.ndarray
    stripped: bool  # whether the input was already skull-stripped
    affine_fit: AffineFit | None
    warp: Warp | None
    intracranial: Image | None = None  # a mask, on a part of the file's grid, at its true size
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def intracranial_ml(self) -> float | None:
        inside = self.intracranial
        return None if inside is None else np.count_nonzero(inside.data) * inside.voxel_ml

    @property
    def atlas(self) -> Atlas | None:
        return self.affine_fit.atlas if self.affine_fit else None

    def place_mm(self, atlas_point: np.ndarray) -> tuple[float, float, float]:
        """Where the affine puts a point of the atlas, in the file's millimetres."""
        assert self.affine_fit
        x, y, z = ((self.affine_fit.matrix @ [*atlas_point, 1])[:3] / self.scan.magnification).round(2).tolist()
        return x, y, z

    def registered_again(self, gain: np.ndarray) -> "Brain":
        """To the scan without this bias field. The atlas takes a deep shadow for fluid, and shrinks away from it."""
        if self.affine_fit is None or _is_partial(self.mask, self.scan, self.affine_fit):
            return self
        corrected = replace(self.scan, image=self.scan.image.holding(self.scan.image.data / gain))
        warp = register_nonlinear(self.affine_fit, corrected.overview(mask=self.mask), False, TISSUE_STAGES)
        return replace(self, warp=warp)

    def with_margin(self) -> np.ndarray:
        """The mask and any brain that it is known to miss, dilated by about MARGIN_MM."""
        if self.stripped and not (self.scan.content & ~self.mask).any():
            return self.mask
        coarse = self.scan.image.holding(self.mask).coarsened(3)
        if self.affine_fit and (missed := _missed(self.coverage, self.affine_fit, coarse)) is not None:
            coarse = coarse.holding(np.maximum(coarse.data, missed))
        blurred = coarse.holding(blur(coarse.data, MARGIN_MM / 2 / coarse.spacing))
        dilated = blurred.on_grid_of(self.scan.image) > _MARGIN_THRESHOLD
        return self.mask | (dilated & self.scan.content)


def find_brain(scan: Scan, given: Image | None, mask_name: str, atlas: Atlas | None, rng: np.random.Generator) -> Brain:
    """Mask the brain, unless a mask is `given`, and register the atlas to it, if there is one."""
    mask = None if given is None else _resample_mask(given, mask_name, scan)
    if atlas is None:
        mask = _mask_without_atlas(scan) if mask is None else mask
        return Brain(*_cropped(scan, mask), scan.may_be_stripped, None, None)

    _check_sizes(scan, mask, mask_name, atlas)
    head = with_dark_voids(scan)
    overview = head.overview()
    affine_fit = _register_or_refuse(atlas, scan, overview)

    intracranial = None
    if affine_fit.whole_head:
        extraction = extract_brain(affine_fit, head, overview, rng)
        coverage = find_coverage(scan, affine_fit, extraction.mask, mask)
        mask = extraction.mask if mask is None else mask
        in_view = overview.in_view(_atlas_brain_voxels(affine_fit, overview)).mean()
        if extraction.intracranial and in_view >= MIN_COVERAGE and not coverage.has(Cause.CUT):
            intracranial = magnified(extraction.intracranial, 1 / scan.magnification)
    else:
        coverage = find_coverage(scan, affine_fit, None, mask)
        if mask is None and (mask := closer_mask(affine_fit, scan, overview, rng)) is None:
            warp = register_nonlinear(affine_fit, overview, False, TISSUE_STAGES)
            return Brain(scan, scan.filled_content(), True, affine_fit, warp, None, coverage)

    scan, mask = _cropped(scan, mask, _missed(coverage, affine_fit, scan.image))
    if given is not None and _is_partial(mask, scan, affine_fit):
        # Register to the unmasked scan, or the whole atlas would be pulled into the partial mask.
        warp = register_nonlinear(affine_fit, overview, affine_fit.whole_head, TISSUE_STAGES)
    else:
        warp = register_nonlinear(affine_fit, scan.overview(mask=mask), False, TISSUE_STAGES)
    return Brain(scan, mask, not affine_fit.whole_head, affine_fit, warp, intracranial, coverage)


def _mask_without_atlas(scan: Scan) -> np.ndarray:
    """The foreground of a scan, which must already be skull-stripped."""
    mask = _foreground(scan) if scan.content.all() else scan.filled_content()
    if _volume_ml(mask, scan) > LARGEST_STRIPPED_ML:
        raise InputError(
            f"{scan.name}: holds more than a brain (a whole head, or noise), and without the atlas the brain "
            "cannot be found; check the image, and give --mask."
        )
    if scan.is_thin and shows_skull(scan.image):
        raise InputError(
            f"{scan.name}: is a slice or slab with the skull in it, where the brain cannot be found; "
            "give --mask, or the whole 3D scan."
        )
    return mask


def _check_sizes(scan: Scan, mask: np.ndarray | None, mask_name: str, atlas: Atlas) -> None:
    brain, head = ("any brain", "a head") if atlas.is_shipped else ("the atlas's brain", "the atlas's head")
    if mask is not None and (mask_ml := _volume_ml(mask, scan)) > atlas.sizes.largest_mask_ml:
        raise InputError(
            f"{mask_name}: the mask covers {format_ml(mask_ml / scan.magnification**3)}, more than {brain}; "
            "give a mask of the brain alone, or none."
        )
    if (extent := (scan.image.spacing * scan.image.shape).max()) > MAX_FIELD_OF_VIEW_MM:
        raise InputError(
            f"{scan.name}: is {extent / scan.magnification:.0f} mm across, far more than {head}; "
            "correct its voxel size or unit, or crop it."
        )


def _register_or_refuse(atlas: Atlas, scan: Scan, overview: Overview) -> AffineFit:
    stripped = scan.may_be_stripped
    affine_fit, _ = side_by_side(
        lambda: register_affine(atlas, overview, stripped),
        lambda: atlas.preload(not stripped),
    )
    if affine_fit.agreement >= MIN_AGREEMENT:
        return affine_fit
    if atlas.is_shipped:
        raise SegmentationError(
            f"{scan.name}: no human brain was found in it; check the image and its voxel size, give --atlas for an "
            "infant or an animal, or use --no-atlas with --mask for a specimen or a small part of a brain."
        )
    raise SegmentationError(
        f"{scan.name}: no brain like the atlas's was found in it; check the image, its voxel size, and that the atlas "
        "is of its species and age."
    )


def _is_partial(mask: np.ndarray, scan: Scan, affine_fit: AffineFit) -> bool:
    expected_ml = affine_fit.atlas.sizes.mask_ml * np.linalg.det(affine_fit.matrix[:3, :3])
    return bool(_volume_ml(mask, scan) < _PARTIAL_MASK * expected_ml)


def _volume_ml(mask: np.ndarray, scan: Scan) -> float:
    return np.count_nonzero(mask) * scan.image.voxel_ml


def _atlas_brain_voxels(affine_fit: AffineFit, grid: Image) -> np.ndarray:
    """(3, n) evenly spaced points of the registered atlas's brain, as voxel coordinates of `grid`."""
    depth = affine_fit.atlas.maps("depth")
    indices = np.argwhere(depth.data[0, ::3, ::3, ::3] > 0).T * 3
    atlas_to_grid = np.linalg.solve(grid.affine, affine_fit.matrix)
    return transformed(atlas_to_grid, transformed(depth.affine, indices))


def _resample_mask(given: Image, name: str, scan: Scan) -> np.ndarray:
    """The user's mask on the scan's grid."""
    given = magnified(in_working_order(given), scan.magnification)
    to_given = np.linalg.solve(given.affine, scan.image.affine)
    source = np.ascontiguousarray(given.data).view(np.uint8)
    everywhere = np.ones(scan.image.shape, bool)
    mask = read_at_voxels(source, to_given, everywhere, 0).reshape(scan.image.shape) >= 0.5
    mask &= scan.filled_content()
    if np.count_nonzero(mask) < MIN_VOXELS:
        raise InputError(
            f"{name}: the mask covers only {np.count_nonzero(mask)} voxels of {scan.name}, too few to learn tissues "
            f"from; give one of at least {MIN_VOXELS} that was drawn on this scan."
        )
    return mask


def _foreground(scan: Scan) -> np.ndarray:
    """The voxels that are brighter than background noise."""
    smooth = blur(scan.image.data, 1.0)
    bright_tissue = np.percentile(smooth[smooth >= smooth.mean()], 90)
    return smooth > _FOREGROUND * bright_tissue


def _missed(coverage: Coverage, affine_fit: AffineFit, grid: Image) -> np.ndarray | None:
    """The voxels of `grid` that the checks take for brain outside the mask, if there are any."""
    for loss in coverage.losses:
        if loss.cause is Cause.MASK:
            lost = Image(loss.probes.data[None].astype(np.float32), affine_fit.matrix @ loss.probes.affine)
            coarse = grid.lattice(3)
            return coarse.holding(lost.at(coarse.points())[0]).on_grid_of(grid) > 0.5
    return None


def _cropped(scan: Scan, mask: np.ndarray, missed: np.ndarray | None = None) -> tuple[Scan, np.ndarray]:
    mask = mask if scan.holes is None else mask & ~scan.holes
    if np.count_nonzero(mask) < MIN_VOXELS:
        raise SegmentationError(f"{scan.name}: too few voxels of brain were found; check the image, or give --mask.")
    box = bounding_box(mask if missed is None else mask | missed, np.ceil(MARGIN_MM / scan.image.spacing))
    return scan.cropped(box), np.ascontiguousarray(mask[box])
