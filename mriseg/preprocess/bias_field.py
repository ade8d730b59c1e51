"""Bias field estimation: the smooth multiplicative field that makes pure grey and white matter each uniform.

The log of the field is a Legendre polynomial. It is fitted in turn with the tissues' mean intensities.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from mriseg.preprocess.tissue_levels import Levels, find_levels, initial_labels
from mriseg.preprocess.voxel_sample import Sample
from mriseg.resampling import along_axes

DEGREE = 5  # of the polynomial
ITERATIONS = 8
REGULARISATION = 1e-5  # weight of the roughness penalty, for a scan with TYPICAL_VARIATION
TYPICAL_VARIATION = 0.06  # coefficient of variation of pure grey and white matter
GREY_WEIGHT = 4  # relative to white matter: only cortex reaches every edge of the brain
MAX_LOG_GAIN = 1.5  # polynomials diverge outside the brain, so the field is clipped
_MAX_RELATIVE_VARIATION = 3  # times the typical; the penalty grows no further
_OUTLIER_SCALE = 2  # standard deviations from its tissue's mean at which a voxel has a quarter of the weight
_MIN_VOXELS_PER_TERM = 10  # with fewer, the field is left flat
_TERMS = np.array([term for term in itertools.product(range(DEGREE + 1), repeat=3) if 0 < sum(term) <= DEGREE])


@dataclass(frozen=True)
class BiasField:
    coefficients: np.ndarray  # (d, terms) of the log field of each contrast
    offsets: np.ndarray  # (d,) constant terms, which make the log field average 0 over the brain
    levels: Levels  # of the corrected scan

    def gain(self, contrast: int, shape: tuple[int, ...]) -> np.ndarray:
        """The field as a volume. Divide the scan by it."""
        coefficients = np.zeros((DEGREE + 1,) * 3, np.float32)
        coefficients[tuple(_TERMS.T)] = self.coefficients[contrast]
        coefficients[0, 0, 0] = self.offsets[contrast]
        field = along_axes(coefficients, _polynomials(shape))
        np.clip(field, -MAX_LOG_GAIN, MAX_LOG_GAIN, out=field)
        return np.exp(field, out=field)


def estimate_bias_field(sample: Sample, shape: tuple[int, ...]) -> BiasField:
    """The bias field of each contrast, from a sample of a volume of this shape."""
    x, y, z = (table[indices] for table, indices in zip(_polynomials(shape), sample.voxels, strict=True))
    basis = x[:, _TERMS[:, 0]] * y[:, _TERMS[:, 1]] * z[:, _TERMS[:, 2]]
    brain_mean = basis[~sample.ventricular].mean(axis=0)
    basis = np.ascontiguousarray(basis - brain_mean)

    levels = find_levels(sample, np.ones_like(sample.means), initial_labels(sample))
    for _ in range(ITERATIONS):
        fits = [_fit_log_field(basis, means, levels, contrast) for contrast, means in enumerate(sample.means)]
        coefficients = np.array(fits, np.float32)
        gains = np.exp(coefficients @ basis.T)
        levels = find_levels(sample, gains, levels.likeliest(sample.priors))
    return BiasField(coefficients, -coefficients @ brain_mean, levels)


def _polynomials(shape: tuple[int, ...]) -> list[np.ndarray]:
    """For each axis, (size, DEGREE + 1) Legendre polynomials at its voxels."""
    return [legvander(np.linspace(-1, 1, size) * (size > 1), DEGREE).astype(np.float32) for size in shape]


def _fit_log_field(basis: np.ndarray, means: np.ndarray, levels: Levels, contrast: int) -> np.ndarray:
    """Penalised weighted least squares on log intensity, with one intercept for grey and one for white matter."""
    used = np.flatnonzero(levels.unmixed[1:].any(axis=0) & (means > 0))
    if len(used) < _MIN_VOXELS_PER_TERM * len(_TERMS):
        return np.zeros(len(_TERMS))
    # Geman-McClure weights, so that lesions and vessels count for almost nothing.
    z_scores = levels.misses[1:, contrast, used]
    weights = levels.unmixed[1:, used] / (1 + z_scores**2 / _OUTLIER_SCALE**2) ** 2
    weights[0] *= GREY_WEIGHT
    weights /= weights.sum()

    # The normal equations, with the response as the last column and the two intercepts eliminated.
    columns = np.column_stack([basis[used], np.log(means[used] / means[used].mean())])
    tissue_sums = (weights @ columns).astype(float)
    tissue_means = tissue_sums / (weights.sum(axis=1, keepdims=True) + 1e-12)
    columns *= np.sqrt(weights.sum(axis=0))[:, None]
    products = columns.T @ columns - tissue_sums.T @ tissue_means
    return np.linalg.solve(products[:-1, :-1] + np.diag(_penalty(levels, contrast) + 1e-6), products[:-1, -1])


def _penalty(levels: Levels, contrast: int) -> np.ndarray:
    """(terms,) ridge penalties. They grow with the tissue's own variation, which a flexible field would absorb."""
    variation = levels.spreads[contrast] / (np.abs(levels.centres[1:, contrast]).mean() + 1e-30)
    strength = REGULARISATION * min(variation / TYPICAL_VARIATION, _MAX_RELATIVE_VARIATION) ** 4
    degrees = _TERMS.sum(axis=1)
    curvature = np.maximum(degrees - 1, 0.1) * degrees  # linear terms are almost free
    return strength * curvature**2
