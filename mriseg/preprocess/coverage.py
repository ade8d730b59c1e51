"""Which parts of the registered atlas's brain a scan or its mask lacks.

The atlas is placed by its affine alone, since a warp would pull it into whatever is left of the brain.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.preprocess.registration.affine import AffineFit
from mriseg.preprocess.scan import Scan
from mriseg.resampling import Image, blur, bounding_box, transformed, within

PROBE_MM = 4.0  # between the points of the atlas at which the scan is read
_MARGIN_MM = 12  # of probes round the atlas's brain, where a shifted mask shows
# Below the atlas's surface. The affine places the brain's far ends better than the dips in its outline.
_END_DEPTH_MM, _CORE_DEPTH_MM = 2, 5
# Shares of the brain, counted below those depths.
_LEAST_CUT, _LEAST_HOLE, _LEAST_MISSED, _LEAST_UNFOUND = 0.005, 0.001, 0.003, 0.05
_THICK = 0.45  # a blur by one probe leaves this much of a patch, and less of a sulcus or a rim
_NEAR = 0.02  # and a blur by two probes, this much at the surface above the patch
_LEAST_SHIFT_MM, _SHIFTED_SHARE = 3, 0.02  # a shifted mask loses this share of the brain, and gains as much
_BLANK_SLICE, _SOLID_SLICE = 0.02, 0.2  # of the slices on either side, and of the fullest one
_NEAR_ZERO, _CLIPPED_FLUID = 0.1, 0.005  # of tissue's intensity, and the share that is darker where fluid reaches zero
_BLANK_VENTRICLES = 0.4  # of those of the atlas; a hole in one hemisphere takes less


class Cause(Enum):
    CUT = auto()  # by the field of view, defacing or skull stripping
    HOLE = auto()
    BLANK_SLICES = auto()
    MASK = auto()


@dataclass(frozen=True, eq=False)
class Loss:
    cause: Cause
    probes: Image  # a mask in the atlas's space
    share: float  # of the brain


@dataclass(frozen=True, eq=False)
class Coverage:
    losses: tuple[Loss, ...] = ()
    mask_shift_mm: float | None = None  # of a given mask from the brain, if it is shifted

    @property
    def share_in_view(self) -> float:
        return max(1 - sum(loss.share for loss in self.losses), 0.0)

    def has(self, *causes: Cause) -> bool:
        return any(loss.cause in causes for loss in self.losses)


def probe_depths(atlas: Atlas) -> Image:
    """The probes, each with its millimetres below the surface of the atlas's brain."""
    depth = atlas.maps("depth")
    step = max(round(PROBE_MM / depth.spacing[0]), 1)
    coarse = Image(depth.data[0, ::step, ::step, ::step], depth.affine @ np.diag([step, step, step, 1]))
    return coarse.cropped(bounding_box(coarse.data > -_MARGIN_MM))


def find_coverage(scan: Scan, fit: AffineFit, found: np.ndarray | None, given: np.ndarray | None) -> Coverage:
    """`found` is the brain as it was found in a whole head, and `given` the user's mask; both on the scan's grid."""
    probes = probe_depths(fit.atlas)
    depth, brain = probes.data, probes.data > 0
    voxels = transformed(np.linalg.solve(scan.image.affine, fit.matrix), probes.points())
    in_view = within(voxels, scan.image.shape)
    nearest = np.ravel_multi_index(tuple(np.rint(voxels).astype(np.intp)), scan.image.shape, mode="clip")

    def read(volume: np.ndarray) -> np.ndarray:
        return volume.take(nearest) * in_view

    signal = read(scan.image.data)
    unknown = np.zeros_like(brain) if scan.holes is None else read(scan.holes)
    present, losses = (signal != 0) & ~unknown, []
    if not (tissue := signal[present & (depth > _CORE_DEPTH_MM)]).size:
        return Coverage()

    def note(cause: Cause, core: np.ndarray, least: float, lacking: np.ndarray) -> None:
        if core.sum() > least * brain.sum():
            lost = lacking & brain & (core | (blur(core, 2) > _NEAR))
            losses.append(Loss(cause, probes.holding(lost), float(lost.sum() / brain.sum())))

    blank, sliced = in_view & ~present, np.zeros_like(brain)
    for line, spacing, planes in zip(voxels, scan.image.spacing, blank_slices(scan), strict=True):
        for plane in planes:
            sliced |= brain & (np.abs(line - plane) * spacing <= max(spacing, PROBE_MM) / 2)
    if sliced.any():
        losses.append(Loss(Cause.BLANK_SLICES, probes.holding(sliced), float((sliced & blank).sum() / brain.sum())))
    blank &= ~sliced

    thick, enclosed = blank & (blur(blank, 1) > _THICK) & (depth > _CORE_DEPTH_MM), _enclosed(present & brain)
    beyond = ~in_view & (depth > _END_DEPTH_MM)
    outside = blank & ~enclosed
    note(Cause.CUT, beyond | (thick & outside), _LEAST_CUT, ~in_view | outside)
    holes = thick & enclosed
    if holes.any() and _has_blank_fluid(fit.atlas, probes.holding(blank), tissue):
        holes &= unknown
    note(Cause.HOLE, holes, _LEAST_HOLE, blank & enclosed)

    if given is None:
        if found is not None:
            unfound = present & ~read(found)
            note(Cause.MASK, unfound & (depth > _CORE_DEPTH_MM), _LEAST_UNFOUND, unfound)
        return Coverage(tuple(losses))
    wanted, kept = present if found is None else present & read(found), read(given)
    low, high = np.percentile(tissue, [10, 90])  # fluid lies beyond one of these, and a tight mask may leave it out
    missed = wanted & ~kept & (signal >= low) & (signal <= high)
    shift_mm = _shift_mm(probes, wanted, kept & present, missed)
    core = missed if shift_mm else missed & (blur(missed, 1) > _THICK) & (depth > _END_DEPTH_MM)
    note(Cause.MASK, core, _LEAST_MISSED, wanted & ~kept)
    return Coverage(tuple(losses), shift_mm)


def blank_slices(scan: Scan) -> list[np.ndarray]:
    """Along each axis, the slices that are empty between others that are not."""
    found = []
    for axis in range(3):
        planes = np.moveaxis(scan.image.data, axis, 0)[:, ::8, ::8]
        filled = planes != 0
        if scan.holes is not None:
            filled &= ~np.moveaxis(scan.holes, axis, 0)[:, ::8, ::8]
        counts = filled.sum(axis=(1, 2))
        sides = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        # A share of too few voxels means nothing.
        solid = sides > max(_SOLID_SLICE * counts.max(), 1 / _BLANK_SLICE / 2)
        found.append(np.flatnonzero(solid & (counts < _BLANK_SLICE * sides)))
    return found


def _has_blank_fluid(atlas: Atlas, blank: Image, tissue: np.ndarray) -> bool:
    """Whether fluid is so dark that it rounds to zero, or the ventricles were masked out. Neither is damage."""
    if np.mean(np.abs(tissue) < _NEAR_ZERO * np.median(tissue)) > _CLIPPED_FLUID:
        return True
    ventricles = atlas.maps("ventricles").at(blank.points())[0] > 0.5
    return bool(blank.data[ventricles].sum() > _BLANK_VENTRICLES * ventricles.sum())


def _enclosed(solid: np.ndarray) -> np.ndarray:
    """The probes that have `solid` ones in all six directions."""
    enclosed = np.ones_like(solid)
    for axis in range(3):
        enclosed &= np.logical_or.accumulate(solid, axis)
        enclosed &= np.flip(np.logical_or.accumulate(np.flip(solid, axis), axis), axis)
    return enclosed


def _shift_mm(probes: Image, brain: np.ndarray, mask: np.ndarray, missed: np.ndarray) -> float | None:
    """How far a mask lies from the brain, if it gains on one side what it misses on the other."""
    gained, least = mask & ~brain, _SHIFTED_SHARE * brain.sum()
    if min(gained.sum(), missed.sum()) <= least or gained.sum() < missed.sum() / 2:
        return None
    points = probes.points()
    distance = float(np.linalg.norm(points[:, mask].mean(axis=1) - points[:, brain].mean(axis=1)))
    return distance if distance > _LEAST_SHIFT_MM else None
