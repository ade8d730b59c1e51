"""Shading (the bias field): the smooth gain under which unmixed grey and white matter are each uniform."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from mriseg.preprocess.tissue_levels import Levels, find_levels, first_guess
from mriseg.preprocess.voxel_sample import Sample
from mriseg.resampling import along_axes

DEGREE = 5
ROUNDS = 8
STIFFNESS = 1e-5  # for tissue that varies by TYPICAL_VARIATION of its level
TYPICAL_VARIATION = 0.06
GREY_WEIGHT = 4  # cortex reaches every edge of the brain, and white matter near it is thin and mixed
_TERMS = np.array([term for term in itertools.product(range(DEGREE + 1), repeat=3) if 0 < sum(term) <= DEGREE])


@dataclass(frozen=True)
class BiasField:
    coefficients: np.ndarray  # (d, terms) of Legendre polynomials in the log of the gain
    offsets: np.ndarray  # (d,) that make the log of the gain average 0 over the brain
    levels: Levels  # of the corrected scan

    def gain(self, contrast: int, shape: tuple[int, ...]) -> np.ndarray:
        cube = np.zeros((DEGREE + 1,) * 3, np.float32)
        cube[tuple(_TERMS.T)], cube[0, 0, 0] = self.coefficients[contrast], self.offsets[contrast]
        field = along_axes(cube, _polynomials(shape))
        return np.exp(np.clip(field, -1.5, 1.5, out=field), out=field)  # polynomials run away outside the brain


def estimate_bias_field(sample: Sample, shape: tuple[int, ...]) -> BiasField:
    """Fit the gain and the tissue levels in turn, for a sample of a volume of this shape."""
    x, y, z = (table[places] for table, places in zip(_polynomials(shape), sample.voxels, strict=True))
    basis = x[:, _TERMS[:, 0]] * y[:, _TERMS[:, 1]] * z[:, _TERMS[:, 2]]
    basis = np.ascontiguousarray(basis - (mean := basis[~sample.ventricular].mean(axis=0)))
    levels = find_levels(sample, np.ones_like(sample.means), first_guess(sample))
    for _ in range(ROUNDS):
        coefficients = np.array(
            [_fit(basis, means, levels, index) for index, means in enumerate(sample.means)], np.float32
        )
        gains = np.exp(coefficients @ basis.T)
        levels = find_levels(sample, gains, levels.likeliest(sample.priors))
    return BiasField(coefficients, -coefficients @ mean, levels)


def _polynomials(shape: tuple[int, ...]) -> list[np.ndarray]:
    return [legvander(np.linspace(-1, 1, size) * (size > 1), DEGREE).astype(np.float32) for size in shape]


def _fit(basis: np.ndarray, means: np.ndarray, levels: Levels, contrast: int) -> np.ndarray:
    """Weighted least squares for the log of one contrast's gain, with a free level for grey and for white."""
    used = np.flatnonzero(levels.unmixed[1:].any(axis=0) & (means > 0))
    if len(used) < 10 * len(_TERMS):
        return np.zeros(len(_TERMS))
    # Lesions and vessels lie far from either level, and count for almost nothing.
    weights = levels.unmixed[1:, used] / (1 + levels.misses[1:, contrast, used] ** 2 / 4) ** 2
    weights[0] *= GREY_WEIGHT
    weights /= weights.sum()
    columns = np.column_stack([basis[used], np.log(means[used] / means[used].mean())])
    sums = (weights @ columns).astype(float)
    columns *= np.sqrt(weights.sum(axis=0))[:, None]
    products = columns.T @ columns - sums.T @ (sums / (weights.sum(axis=1, keepdims=True) + 1e-12))
    # Where tissue varies by itself, a supple field would take that anatomy for shading.
    variation = levels.spreads[contrast] / (np.abs(levels.centres[1:, contrast]).mean() + 1e-30)
    degrees = _TERMS.sum(axis=1)
    penalty = STIFFNESS * min(variation / TYPICAL_VARIATION, 3) ** 4 * (np.maximum(degrees - 1, 0.1) * degrees) ** 2
    return np.linalg.solve(products[:-1, :-1] + np.diag(penalty + 1e-6), products[:-1, -1])
