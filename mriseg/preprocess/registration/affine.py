"""Where a head lies: the affine map from the atlas to a scan, however the head is turned against its header."""

import itertools
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from mriseg.atlas.atlas import GUIDE_SIGMAS_MM, Atlas
from mriseg.preprocess.registration.linear import Comparison, Match, Overview, ShapePrior, about, rotation
from mriseg.resampling import transformed

SURE_AGREEMENT = 0.52  # a wrong pose stays below this, so no other need be tried

# No head within 50 degrees of its header is more than about 20 degrees from one of these.
_TILTS = [
    rotation(np.array(turn))
    for turn in itertools.product((0, -22, 22, -44, 44), (0, -32, 32), (0, -32, 32))
    if np.linalg.norm(turn) < 56
]
# Some headers name their axes wrongly.
_AXIS_SWAPS = [
    swap
    for order, signs in itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3))
    if np.linalg.det(swap := np.eye(3)[list(order)] * signs) > 0
]


@dataclass(frozen=True)
class AffineFit:
    atlas: Atlas
    matrix: np.ndarray  # atlas millimetres to scan millimetres
    whole_head: bool
    agreement: float  # correlation of the brain's interior with the atlas's

    @property
    def degrees_turned(self) -> float:
        cosine = (np.trace(self.matrix[:3, :3] / np.linalg.norm(self.matrix[:3, :3], axis=0)) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


@dataclass(frozen=True)
class _Attempt:
    turns: list[np.ndarray]
    n_starts: int
    size: float = 1.0  # of the head that is looked for, against a typical adult's


_ATTEMPTS = (
    _Attempt(_TILTS, 6),
    _Attempt(_TILTS, 9, 0.83),
    _Attempt(_TILTS, 9, 1.1),
    _Attempt([swap @ rotation(np.array([nod, 0, 0])) for swap in _AXIS_SWAPS for nod in (0, -22, 22)], 12),
    _Attempt(_TILTS, 24, 0.94),
)


def register_affine(atlas: Atlas, scan: Overview, may_be_stripped: bool) -> AffineFit:
    """The best pose of the atlas. The usual head is looked for first, and others until one is clearly right."""
    interior = Comparison.of(*atlas.read_guide("interior"), scan, GUIDE_SIGMAS_MM["fine"], squashed=True)
    fits = []
    for attempt, with_head in itertools.product(_ATTEMPTS, (False, True) if may_be_stripped else (True,)):
        matrix = _search(atlas, scan, interior, with_head, attempt)
        fits.append(
            AffineFit(
                atlas, matrix, not may_be_stripped or _has_scalp(atlas, scan, matrix), interior.correlation(matrix)
            )
        )
        if fits[-1].agreement > SURE_AGREEMENT:
            break
    # Many tries make a lucky score likelier, so a later pose must be clearly better.
    return reduce(lambda best, affine_fit: affine_fit if affine_fit.agreement > best.agreement + 0.05 else best, fits)


def _has_scalp(atlas: Atlas, scan: Overview, matrix: np.ndarray) -> bool:
    shell = transformed(matrix, atlas.read_guide("scalp")[0])
    shell = shell[:, scan.sees(transformed(np.linalg.inv(scan.affine), shell))]
    return np.count_nonzero(scan.at(shell) > 0.05) > 0.4 * shell.shape[1]


def _search(atlas: Atlas, scan: Overview, interior: Comparison, whole_head: bool, attempt: _Attempt) -> np.ndarray:
    zoom = np.diag([attempt.size] * 3 + [1])
    scan = replace(scan, affine=np.linalg.solve(zoom, scan.affine))
    coarse, middle, fine = (
        Comparison.of(*atlas.read_guide(f"{'head' if whole_head else 'brain'}-{name}"), scan, sigma)
        for name, sigma in GUIDE_SIGMAS_MM.items()
    )
    middle_mm, scale = atlas.sizes.centre_mm, atlas.sizes.typical_scale
    starts = _starts(atlas, coarse, scan, attempt.turns, whole_head)[: attempt.n_starts]
    rough = _distinct(coarse.best(starts, ShapePrior(scale, 1.5)), middle_mm)[: attempt.n_starts // 3]
    # The scalp looks like cortex, and a fit that is one layer off cannot slide out of it.
    resized = [rough[0] @ about(size * np.eye(3), middle_mm, middle_mm) for size in (0.88, 1.08)]
    better = middle.best(rough + resized, ShapePrior(scale, 0.6))
    best = min(better, key=lambda match: match.cost - 2 * interior.correlation(zoom @ match.matrix))
    return zoom @ fine.best([best.matrix], ShapePrior(scale, 0.5))[0].matrix


def _distinct(matches: list[Match], middle_mm: np.ndarray) -> list[np.ndarray]:
    """The matrices, less those that have settled within a few millimetres of a better one."""
    corners, kept = middle_mm[:, None] + 60 * np.eye(3), list[np.ndarray]()
    for match in matches:
        if all(np.abs(transformed(match.matrix - other, corners)).max() > 4 for other in kept):
            kept.append(match.matrix)
    return kept


def _starts(
    atlas: Atlas, comparison: Comparison, scan: Overview, turns: list[np.ndarray], whole_head: bool
) -> list[np.ndarray]:
    """For each turn, its best place on a lattice round the scan's centre of mass; the best turns first."""
    centre = transformed(scan.affine, np.argwhere(scan.data > 0.15).mean(axis=0)[:, None])
    # A neck or shoulders put the centre of mass well below the brain.
    axes = (
        ((-12, 0, 12), range(-24, 25, 12), range(-12, 73, 12))
        if whole_head
        else ((0,), (-10, 0, 10), (-24, -12, 0, 12, 24))
    )
    shifts = np.array(list(itertools.product(*axes))).T
    middle_mm, typical = atlas.sizes.centre_mm, np.diag(atlas.sizes.typical_scale)
    points, maps = comparison.points[:, ::3] - middle_mm[:, None], comparison.maps[::3]
    directions = np.linalg.qr(maps - maps.mean(axis=0))[0].astype(np.float32)
    to_voxels, values = np.linalg.inv(scan.affine), comparison.scan.data[0]
    found = []
    for turn in turns:
        places = centre + turn @ shifts
        spread = (to_voxels[:3, :3] @ turn @ typical @ points + 0.5).astype(np.float32)
        nearest = (transformed(to_voxels, places)[:, :, None] + spread[:, None]).astype(np.intp)
        read = values.take(np.ravel_multi_index(tuple(nearest), values.shape, mode="clip"))
        read -= read.mean(axis=1, keepdims=True)
        explained = np.square(read @ directions).sum(axis=1) / (np.square(read).sum(axis=1) + 1e-6)
        found.append((explained.max(), about(turn @ typical, middle_mm, places[:, explained.argmax()])))
    return [matrix for _, matrix in sorted(found, key=lambda start: -start[0])]
