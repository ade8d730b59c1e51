"""Bias field estimation: the smooth multiplicative field that makes pure grey and white matter each uniform.

The log of the field is a Legendre polynomial. It is fitted in turn with the tissues' mean intensities.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander

from mriseg.preprocess.pools import Pools, find_pools, is_wet
from mriseg.preprocess.tissue_levels import Levels, find_levels, initial_labels
from mriseg.preprocess.voxel_sample import Sample
from mriseg.resampling import Image, along_axes, blur

DEGREE, FINE_DEGREE = 5, 7  # of the polynomial, and of that for a strong field
STRONG_FIELD = 0.11  # standard deviation of the log gain over the brain; a 40% field has less
MOST_RELAXATION = 30  # of a strong field's penalty
ITERATIONS = 8  # at most
SETTLED = 0.003  # a change in the log gain; well under the noise of any scan
REGULARISATION = 1e-5  # weight of the roughness penalty, for a scan with TYPICAL_VARIATION
TYPICAL_VARIATION = 0.06  # coefficient of variation of pure grey and white matter
GREY_WEIGHT = 4  # relative to white matter: only cortex reaches every edge of the brain
MAX_LOG_GAIN = 1.5  # polynomials diverge outside the brain, so the field is clipped
_MAX_RELATIVE_VARIATION = 3  # times the typical; the penalty grows no further
_OUTLIER_SCALE = 2  # standard deviations from its tissue's mean at which a voxel has a quarter of the weight
_MIN_VOXELS_PER_TERM = 10  # with fewer, the field is left flat
_COARSE_VOXELS = 40  # along the box's longest side, for carrying the field outwards
_NEAR_BLUR, _FAR_BLUR = 1, 6  # in those voxels
_FAR_WEIGHT = 1e-2  # the far blur counts only where the near one has no brain
_POWERS = np.array(sorted(itertools.product(range(FINE_DEGREE + 1), repeat=3), key=sum))
_TERMS = _POWERS[1:][_POWERS[1:].sum(axis=1) <= FINE_DEGREE]  # lower degrees first


@dataclass(frozen=True)
class BiasField:
    coefficients: np.ndarray  # (d, terms) of the log field of each contrast
    offsets: np.ndarray  # (d,) constant terms, which make the log field average 0 over the brain
    strengths: np.ndarray  # (d,) standard deviations of the log field over the brain
    levels: Levels  # of the corrected scan
    pools: Pools | None = None  # which the fit left out

    def gain(self, contrast: int, shape: tuple[int, ...]) -> np.ndarray:
        """The field as a volume. Divide the scan by it."""
        return polynomial_gain(self.coefficients[contrast], self.offsets[contrast], shape)


def polynomial_gain(terms: np.ndarray, offset: float, shape: tuple[int, ...]) -> np.ndarray:
    """Summaries store these arguments, so their meaning is part of the format."""
    coefficients = np.zeros((FINE_DEGREE + 1,) * 3, np.float32)
    coefficients[tuple(_TERMS[: len(terms)].T)] = terms
    coefficients[0, 0, 0] = offset
    field = along_axes(coefficients, _polynomials(shape))
    np.clip(field, -MAX_LOG_GAIN, MAX_LOG_GAIN, out=field)
    return np.exp(field, out=field)


def carried_outwards(gain: np.ndarray, brain: Image) -> Image:
    """A coarse, wider image of the gain of the brain nearby. Beyond the `brain`, a polynomial runs wild."""
    coarse_mm = float((brain.spacing * brain.shape).max()) / _COARSE_VOXELS
    known = brain.holding(np.array([gain * brain.data, brain.data])).coarsened(coarse_mm)
    margin = 2 * _FAR_BLUR
    padded = np.pad(known.data, [(0, 0)] + [(margin, margin)] * 3)
    total, weight = blur(padded, _NEAR_BLUR) + np.float32(_FAR_WEIGHT) * blur(padded, _FAR_BLUR)
    shift = np.eye(4)
    shift[:3, 3] = -margin
    tiny = np.float32(1e-7)  # far from the brain, the gain returns to 1
    return Image((total + tiny) / (weight + tiny), known.affine @ shift)


def estimate_bias_field(sample: Sample, shape: tuple[int, ...]) -> BiasField:
    """The bias field of each contrast, from a sample of a volume of this shape."""
    field = _estimate(sample, shape)
    if pools := find_pools(sample, field.levels):
        pooled = (pools.distances(sample.voxels, sample.means[0]) < 0.5) & ~sample.ventricular
        around = _estimate(replace(sample, ordinary=sample.ordinary & ~pooled), shape)
        # In a deep shadow white matter can look like a pool too, until the tissue round it has set the field.
        corrected = sample.means[0, pooled] / around.gain(0, shape)[*sample.voxels[:, pooled]]
        if is_wet(np.median(corrected), around.levels):
            return replace(around, pools=pools)
    return field


def _uncorrected_levels(sample: Sample) -> Levels:
    return find_levels(sample, np.ones_like(sample.means), initial_labels(sample))


def _estimate(sample: Sample, shape: tuple[int, ...]) -> BiasField:
    field = _fit(sample, shape, _uncorrected_levels(sample), DEGREE, np.ones(len(sample.means)))
    if sample.priors is None or field.strengths.max() <= STRONG_FIELD:
        return field
    # What makes a field strong, a short wavelength at 7 T or small coils close to the head, also makes it uneven.
    relaxations = np.clip((field.strengths / STRONG_FIELD) ** 8, 1, MOST_RELAXATION)
    return _fit(sample, shape, field.levels, FINE_DEGREE, relaxations)


def _fit(sample: Sample, shape: tuple[int, ...], levels: Levels, degree: int, relaxations: np.ndarray) -> BiasField:
    """The field, starting from `levels`."""
    terms = _TERMS[_TERMS.sum(axis=1) <= degree]
    basis = np.ones((sample.voxels.shape[1], len(terms)), np.float32)
    for table, powers, indices in zip(_polynomials(shape), terms.T, sample.voxels, strict=True):
        basis *= table.take(powers, axis=1).take(indices, axis=0)
    brain_mean = (~sample.ventricular / np.float32(np.count_nonzero(~sample.ventricular))) @ basis
    basis -= brain_mean
    log_gains = np.zeros_like(sample.means)
    for _ in range(ITERATIONS):
        fits = [
            _fit_log_field(basis, means, levels, contrast, _penalty(levels, contrast, terms) / relaxations[contrast])
            for contrast, means in enumerate(sample.means)
        ]
        coefficients = np.array(fits, np.float32)
        earlier, log_gains = log_gains, coefficients @ basis.T
        levels = find_levels(sample, np.exp(log_gains), levels.likeliest(sample.priors))
        if (log_gains - earlier).std(axis=1).max() < SETTLED:
            break
    return BiasField(coefficients, -coefficients @ brain_mean, log_gains[:, ~sample.ventricular].std(axis=1), levels)


def _polynomials(shape: tuple[int, ...]) -> list[np.ndarray]:
    """For each axis, (size, FINE_DEGREE + 1) Legendre polynomials at its voxels."""
    return [legvander(np.linspace(-1, 1, size) * (size > 1), FINE_DEGREE).astype(np.float32) for size in shape]


def _fit_log_field(
    basis: np.ndarray, means: np.ndarray, levels: Levels, contrast: int, penalty: np.ndarray
) -> np.ndarray:
    """Penalised weighted least squares on log intensity, with one intercept for grey and one for white matter."""
    used = np.flatnonzero(levels.unmixed[1:].any(axis=0) & (means > 0))
    if len(used) < _MIN_VOXELS_PER_TERM * len(penalty):
        return np.zeros(len(penalty))
    # Geman-McClure weights, so that lesions and vessels count for almost nothing.
    z_scores = levels.misses[1:, contrast, used]
    weights = levels.unmixed[1:, used] / (1 + z_scores**2 / _OUTLIER_SCALE**2) ** 2
    weights[0] *= GREY_WEIGHT
    weights /= weights.sum()

    # The normal equations, with the two intercepts eliminated.
    columns, response = basis.take(used, axis=0), np.log(means[used] / means[used].mean())
    tissue_sums = (weights @ columns).astype(float)
    tissue_means = tissue_sums / (weights.sum(axis=1, keepdims=True) + 1e-12)
    targets = (weights.sum(axis=0) * response) @ columns - (weights @ response) @ tissue_means
    columns *= np.sqrt(weights.sum(axis=0))[:, None]
    products = columns.T @ columns - tissue_sums.T @ tissue_means
    return np.linalg.solve(products + np.diag(penalty + 1e-6), targets)


def _penalty(levels: Levels, contrast: int, terms: np.ndarray) -> np.ndarray:
    """(terms,) ridge penalties. They grow with the tissue's own variation, which a flexible field would absorb."""
    variation = levels.spreads[contrast] / (np.abs(levels.centres[1:, contrast]).mean() + 1e-30)
    strength = REGULARISATION * min(variation / TYPICAL_VARIATION, _MAX_RELATIVE_VARIATION) ** 4
    degrees = terms.sum(axis=1)
    curvature = np.maximum(degrees - 1, 0.1) * degrees  # linear terms are almost free
    return strength * curvature**2
