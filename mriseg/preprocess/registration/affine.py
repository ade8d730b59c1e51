"""Affine registration of the atlas to a scan, from many starts, so that a tilted head or a wrong header is found."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import GUIDE_SIGMAS_MM, Atlas, Sizes
from mriseg.preprocess.registration.linear import Comparison, Match, Overview, ShapePrior, about, rotation
from mriseg.resampling import transformed

SURE_AGREEMENT = 0.52  # a failed registration correlates less than this, so the search can stop
_MIN_IMPROVEMENT = 0.05  # in correlation, for a later attempt to win: many attempts make a lucky score likelier
_COARSE_STIFFNESS, _MIDDLE_STIFFNESS, _FINE_STIFFNESS = 1.5, 0.6, 0.5  # of the prior on scale and shear
_RESCALINGS = (0.88, 1.08)  # scalp resembles cortex, so a fit that is one layer off is a local minimum
_INTERIOR_WEIGHT = 2  # of the interior's correlation against the cost, in choosing among candidates
_MANTLE_MM = 20  # below the brain's surface
_SAME_FIT_MM = 4  # two transforms that differ by less have found the same minimum
_HEAD_THRESHOLD = 0.15  # of bright tissue's intensity, for the centre of mass
_SCALP_THRESHOLD = 0.05  # of bright tissue's intensity
_SCALP_FRACTION = 0.4  # of the atlas's scalp, which must have signal in a whole head

# Degrees of pitch, roll and yaw. Any rotation of up to 50 degrees is within about 20 of one of these.
_TILTS = [
    rotation(np.array(degrees))
    for degrees in itertools.product((0, -22, 22, -44, 44), (0, -32, 32), (0, -32, 32))
    if np.linalg.norm(degrees) < 56
]
# The 24 right-angle rotations, each at three pitches, for headers that name their axes wrongly.
_AXIS_SWAPS = [
    swap @ rotation(np.array([pitch, 0, 0]))
    for order, signs in itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3))
    if np.linalg.det(swap := np.eye(3)[list(order)] * signs) > 0
    for pitch in (0, -22, 22)
]


@dataclass(frozen=True)
class AffineFit:
    atlas: Atlas
    matrix: np.ndarray  # atlas millimetres to scan millimetres
    whole_head: bool  # whether the scan has a scalp
    agreement: float  # correlation of the brain's interior with the atlas's

    @property
    def degrees_turned(self) -> float:
        """The angle of the head's rotation from the orientation in its header."""
        linear = self.matrix[:3, :3]
        cosine = (np.trace(linear / np.linalg.norm(linear, axis=0)) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


@dataclass(frozen=True)
class _Attempt:
    rotations: list[np.ndarray]
    n_starts: int  # the best so many rotations are optimised
    size: float = 1.0  # of the head that is looked for, relative to a typical one


_ATTEMPTS = (
    _Attempt(_TILTS, n_starts=6),
    _Attempt(_TILTS, n_starts=9, size=0.83),
    _Attempt(_TILTS, n_starts=9, size=1.1),
    _Attempt(_AXIS_SWAPS, n_starts=12),
    _Attempt(_TILTS, n_starts=24, size=0.94),
)


def register_affine(atlas: Atlas, scan: Overview, may_be_stripped: bool) -> AffineFit:
    """Try a typical head first, then other sizes and orientations until one registration is clearly right."""
    interior = Comparison.of(*atlas.read_guide("interior"), scan, GUIDE_SIGMAS_MM["fine"], robust=True)
    best = None
    for attempt, with_head in itertools.product(_ATTEMPTS, (False, True) if may_be_stripped else (True,)):
        matrix = _search(atlas, scan, interior, with_head, attempt)
        whole_head = not may_be_stripped or _has_scalp(atlas, scan, matrix)
        agreement = interior.correlation(matrix)
        is_sure = agreement > SURE_AGREEMENT
        if not is_sure:  # swollen ventricles spoil the interior's correlation, but leave the mantle round them in place
            agreement = max(agreement, _mantle(atlas, interior).correlation(matrix))
        fit = AffineFit(atlas, matrix, whole_head, agreement)
        if best is None or fit.agreement > best.agreement + _MIN_IMPROVEMENT:
            best = fit
        if is_sure:
            break
    assert best is not None
    return best


def _mantle(atlas: Atlas, interior: Comparison) -> Comparison:
    shallow = atlas.maps("depth").at(interior.points)[0] < _MANTLE_MM
    return Comparison(interior.points[:, shallow], interior.maps[shallow], interior.scan)


def _has_scalp(atlas: Atlas, scan: Overview, matrix: np.ndarray) -> bool:
    scalp = transformed(matrix, atlas.read_guide("scalp")[0])
    scalp = scalp[:, scan.in_view(transformed(np.linalg.inv(scan.affine), scalp))]
    return np.count_nonzero(scan.at(scalp) > _SCALP_THRESHOLD) > _SCALP_FRACTION * scalp.shape[1]


def _search(atlas: Atlas, scan: Overview, interior: Comparison, whole_head: bool, attempt: _Attempt) -> np.ndarray:
    """One coarse-to-fine registration, which keeps fewer candidates at each level."""
    zoom = np.diag([attempt.size] * 3 + [1])
    scan = replace(scan, affine=np.linalg.solve(zoom, scan.affine))
    target = "head" if whole_head else "brain"
    coarse, middle, fine = (
        Comparison.of(*atlas.read_guide(f"{target}-{level}"), scan, sigma) for level, sigma in GUIDE_SIGMAS_MM.items()
    )
    centre, scale = atlas.sizes.centre_mm, atlas.sizes.typical_scale

    starts = _grid_search(atlas.sizes, coarse, scan, attempt.rotations, whole_head)[: attempt.n_starts]
    matches = coarse.optimise(starts, ShapePrior(scale, _COARSE_STIFFNESS))
    candidates = _distinct(matches, atlas.sizes)[: attempt.n_starts // 3]
    rescaled = [candidates[0] @ about(factor * np.eye(3), centre, centre) for factor in _RESCALINGS]
    matches = middle.optimise(candidates + rescaled, ShapePrior(scale, _MIDDLE_STIFFNESS))
    best = min(matches, key=lambda match: match.cost - _INTERIOR_WEIGHT * interior.correlation(zoom @ match.matrix))
    return zoom @ fine.optimise([best.matrix], ShapePrior(scale, _FINE_STIFFNESS))[0].matrix


def _distinct(matches: list[Match], sizes: Sizes) -> list[np.ndarray]:
    """The matrices, without those that converged to an earlier one."""
    landmarks = sizes.centre_mm[:, None] + sizes.radius_mm * np.eye(3)
    kept: list[np.ndarray] = []
    for match in matches:
        if all(np.abs(transformed(match.matrix - other, landmarks)).max() > _SAME_FIT_MM for other in kept):
            kept.append(match.matrix)
    return kept


def _grid_search(
    sizes: Sizes, comparison: Comparison, scan: Overview, rotations: list[np.ndarray], whole_head: bool
) -> list[np.ndarray]:
    """For each rotation, the affine with its best translation near the scan's centre of mass; the best first."""
    centre_of_mass = transformed(scan.affine, np.argwhere(scan.data > _HEAD_THRESHOLD).mean(axis=0)[:, None])
    offsets_by_axis = sizes.head_search_mm if whole_head else sizes.brain_search_mm
    offsets = np.array(list(itertools.product(*offsets_by_axis))).T
    scaling = np.diag(sizes.typical_scale)
    # Every third point and nearest-neighbour sampling are enough to rank the starts.
    points = comparison.points[:, ::3] - sizes.centre_mm[:, None]
    maps = comparison.maps[::3]
    orthonormal_maps = np.linalg.qr(maps - maps.mean(axis=0))[0].astype(np.float32)
    to_voxels, volume = np.linalg.inv(scan.affine), comparison.scan.data[0]

    starts = []
    for rotated in rotations:
        centres = centre_of_mass + rotated @ offsets
        from_centre = (to_voxels[:3, :3] @ rotated @ scaling @ points + 0.5).astype(np.float32)
        voxels = (transformed(to_voxels, centres)[:, :, None] + from_centre[:, None]).astype(np.intp)
        values = volume.take(np.ravel_multi_index(tuple(voxels), volume.shape, mode="clip"))
        values -= values.mean(axis=1, keepdims=True)
        r_squared = np.square(values @ orthonormal_maps).sum(axis=1) / (np.square(values).sum(axis=1) + 1e-6)
        matrix = about(rotated @ scaling, sizes.centre_mm, centres[:, r_squared.argmax()])
        starts.append((r_squared.max(), matrix))
    return [matrix for _, matrix in sorted(starts, key=lambda start: -start[0])]
