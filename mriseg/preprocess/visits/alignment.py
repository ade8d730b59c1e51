"""Affine registration of all the visits to their mean, by the brain for their poses and by the skull for their scale.

Each step moves every visit towards the mean of all, and the steps sum to nothing, so no visit is the target.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from mriseg.parallel import in_parallel
from mriseg.preprocess.brain_mask import MARGIN_MM
from mriseg.preprocess.registration.linear import about, nearest_rotation
from mriseg.preprocess.visits.visit import SMOOTH_MM, Visit, blurred_where_shown, carried, dilated, robust_weights
from mriseg.resampling import Image, transformed

_LEVELS = ((5.0, 7.0, 0.5), (2.5, 6.0, 0.8), (1.0, 4.0, 0.9))  # mm of blur, mm between points, and least support
_LEVER_MM = 50.0  # rotation and scale are measured by how far they move a point this far from the centre
_MOST_STEPS, _CONVERGED_MM = 12, 0.004  # a scale that is 0.004 mm out at the lever is 0.02% of volume
_OUTLIER = 2.4  # robust deviations at which a residual's weight is halved: Cauchy's usual constant
_FEWEST_POINTS = 300
_DETAIL_MM = (1.0, 4.0)  # the band of sizes in which the folds of two people differ
_SKULL_STEP_MM = 2.0
_CLEARANCE_MM = 1.5  # from the brain's mask, so that the cortex's retreat is not taken for scale
_LEAST_SKULL_LIKENESS = 0.6  # correlation of its outward slopes; one head's scans reach 0.95
_LEAST_SKULL_ML = 80  # of about 300 in the margin round a whole brain


def align_brains(visits: Sequence[Visit]) -> list[np.ndarray]:
    """For each visit, the affine from the half-way space to its millimetres that best fits its brain."""
    turn = nearest_rotation(np.mean([visit.turn for visit in visits], axis=0))
    if np.linalg.det(turn) < 0:  # the headers disagree so much that they have no mean
        turn = np.eye(3)
    centre = np.mean([visit.centre for visit in visits], axis=0)
    matrices = [about(visit.turn @ turn.T, centre, visit.centre) for visit in visits]
    for sigma_mm, step_mm, least_support in _LEVELS:
        images = [blurred_where_shown(visit.overview, sigma_mm) for visit in visits]
        values, supports = ([image.holding(image.data[channel]) for image in images] for channel in (0, 1))
        points = _shown_by_all(supports, matrices, lattice_round(visits, matrices, step_mm).points(), least_support)
        matrices = _fit(values, matrices, points, max(sigma_mm, 1.5))
    return matrices


def without_scale(visits: Sequence[Visit], matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The rigid transforms that agree with these affines at the brain's centre."""
    centre = np.mean([visit.centre for visit in visits], axis=0)
    return [about(nearest_rotation(each[:3, :3]), centre, each[:3, :3] @ centre + each[:3, 3]) for each in matrices]


def align_skulls(visits: Sequence[Visit], poses: Sequence[np.ndarray]) -> list[np.ndarray] | None:
    """The affines that fit the skulls, which keep their size while a scanner's scale drifts. None without skulls."""
    if not all(visit.has_skull for visit in visits):
        return None

    def skull_of(visit: Visit) -> Image:
        brain = dilated(visit.mask, max(round(_CLEARANCE_MM / visit.images.spacing.min()), 2))
        return visit.images.holding((visit.shown[0] & ~brain).view(np.uint8))

    lattice = lattice_round(visits, poses, _SKULL_STEP_MM, MARGIN_MM)
    points = _shown_by_all(list(map(skull_of, visits)), poses, lattice.points(), 0.5)
    if points.shape[1] * lattice.voxel_ml < _LEAST_SKULL_ML:
        return None
    images = [visit.smooth for visit in visits]
    matrices = _fit(images, poses, points, SMOOTH_MM)
    # A band that shows little but noise would give any scale.
    outward = points - points.mean(axis=1, keepdims=True)
    outward *= SMOOTH_MM / np.linalg.norm(outward, axis=0)
    slopes = [
        carried(image, matrix, points + outward) - carried(image, matrix, points - outward)
        for image, matrix in zip(images, matrices, strict=True)
    ]
    return matrices if np.corrcoef(slopes).min() >= _LEAST_SKULL_LIKENESS else None


def likenesses(visits: Sequence[Visit], matrices: Sequence[np.ndarray]) -> np.ndarray:
    """(visits, visits) the correlation of the brains' folds, where both show them; NaN if they hardly overlap."""
    points = lattice_round(visits, matrices, 4).points().reshape(3, -1)
    details, shown = [], []
    for visit, matrix in zip(visits, matrices, strict=True):
        fine, coarse = (carried(blurred_where_shown(visit.overview, mm), matrix, points) for mm in _DETAIL_MM)
        details.append(fine[0] - coarse[0])
        shown.append(fine[1] > 0.9)
    found = np.where(np.eye(len(visits)), 1, np.nan)
    for first, second in itertools.combinations(range(len(visits)), 2):
        if np.count_nonzero(both := shown[first] & shown[second]) >= _FEWEST_POINTS:
            found[first, second] = found[second, first] = np.corrcoef(details[first][both], details[second][both])[0, 1]
    return found


def lattice_round(
    visits: Sequence[Visit], matrices: Sequence[np.ndarray], step_mm: float, margin_mm: float = 0
) -> Image:
    """An empty grid in the half-way space that holds every brain. Its axes point superior, anterior and right."""
    corners = []
    for visit, matrix in zip(visits, matrices, strict=True):
        voxels = np.array(np.nonzero(visit.overview.data[2] > 0.25), np.float32)
        points = transformed(np.linalg.solve(matrix, visit.overview.affine), voxels)
        corners += [points.min(axis=1), points.max(axis=1)]
    low, high = np.floor(np.min(corners, axis=0) - margin_mm), np.max(corners, axis=0) + margin_mm
    affine = np.eye(4)
    affine[:3] = np.column_stack([step_mm * np.eye(3)[::-1], low])
    return Image(np.empty((0, *np.ceil((high - low)[::-1] / step_mm + 1).astype(int))), affine)


def _shown_by_all(
    images: Sequence[Image], matrices: Sequence[np.ndarray], points: np.ndarray, least_support: float
) -> np.ndarray:
    points = points.reshape(3, -1)
    for image, matrix in zip(images, matrices, strict=True):
        points = points[:, carried(image, matrix, points) > least_support]
    return points


def _fit(images: Sequence[Image], start: Sequence[np.ndarray], points: np.ndarray, reach_mm: float) -> list[np.ndarray]:
    """Gauss-Newton steps on each visit's difference from the mean, which may also be shading, contrast or blur."""
    matrices = list(start)
    if points.shape[1] < _FEWEST_POINTS:
        return matrices

    def values_at(places: np.ndarray) -> np.ndarray:
        return np.array(in_parallel(lambda i: images[i].at(transformed(matrices[i], places)), range(len(images))))

    centre = points.mean(axis=1)
    places = np.vstack([(points - centre[:, None]) / np.float32(_LEVER_MM), np.ones_like(points[:1])])
    shading = [first * second for first, second in itertools.combinations_with_replacement(places, 2)]
    steps = np.float32(reach_mm / 2) * np.eye(3, dtype=np.float32)[:, :, None]
    for number in range(_MOST_STEPS):
        values = values_at(points)
        mean = values.mean(axis=0)
        if number % 4 == 0:  # the mean's slopes change little
            ahead, behind = (np.array([values_at(points + sign * step).mean(0) for step in steps]) for sign in (1, -1))
            motion = ((ahead - behind)[:, None] / reach_mm * places).reshape(12, -1)
            columns = np.vstack([motion, mean * shading, mean**2, places[3], ahead + behind - 2 * mean])
            fitted = np.zeros((len(values), len(columns)), np.float32)
        differences = values - mean
        errors = np.square(differences - fitted[:, 12:] @ columns[12:]).mean(axis=0)
        weighted = columns * robust_weights(errors, errors, _OUTLIER)
        normal = (weighted @ columns.T).astype(float)
        normal += 1e-6 * np.diag(np.diag(normal)) + 1e-9 * np.eye(len(normal))
        fitted = np.linalg.solve(normal, weighted @ differences.T).T.astype(np.float32)
        for index, change in enumerate(-fitted[:, :12].reshape(-1, 3, 4).astype(float)):
            linear = np.eye(3) + change[:, :3] / _LEVER_MM
            matrices[index] = matrices[index] @ about(linear, centre, centre + change[:, 3])
        if np.abs(fitted[:, :12]).max() < _CONVERGED_MM * reach_mm**2:
            break
    return matrices
