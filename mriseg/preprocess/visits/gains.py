"""The difference in bias field between visits.

It is a polynomial, as each visit's own field was, so the errors of those fits are removed exactly. A blurred ratio
would fall short at the brain's surface, which is where change is measured.
"""

import itertools

import numpy as np
from numpy.polynomial.legendre import legvander

from mriseg.preprocess.bias_field import FINE_DEGREE
from mriseg.resampling import along_axes

_TERMS = np.array([term for term in itertools.product(range(FINE_DEGREE + 1), repeat=3) if sum(term) <= FINE_DEGREE])
_RIDGE = 1e-9  # times a term's degree to the fourth, which keeps the field tame where no tissue is
_SAMPLE_VOXELS = 15_000
_OUTLIER = 0.1  # of the ratio; a visit that differs by so much has a lesion or a vessel there
_MOST_GAIN = 2  # polynomials diverge outside the brain


def fit_gains(images: np.ndarray, solid: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(visits, ...) each of the `images` over their mean.

    It is fitted at two sets of voxels, given as flat indices. The `solid` ones set its level. The `other` ones are of
    a tissue whose level may differ by a constant, and only help with its shape.
    """
    shape, voxels = images.shape[1:], np.concatenate([solid, other])
    is_other = np.arange(len(voxels)) >= len(solid)
    every = slice(None, None, len(voxels) // _SAMPLE_VOXELS + 1)
    values = images.reshape(len(images), -1)[:, voxels[every]]
    ratios = values / np.maximum(values.mean(axis=0), np.float32(1e-3)) - 1
    tables = [legvander(np.linspace(-1, 1, size), FINE_DEGREE).astype(np.float32) for size in shape]
    x, y, z = (
        table.T.take(index, axis=1) for table, index in zip(tables, np.unravel_index(voxels[every], shape), strict=True)
    )
    basis = np.vstack([x[_TERMS[:, 0]] * y[_TERMS[:, 1]] * z[_TERMS[:, 2]], is_other[every]])
    roots = (basis.shape[1] * (1 + np.square(ratios / _OUTLIER).mean(axis=0) ** 2)).astype(float) ** -0.5
    basis, ratios = basis * roots, ratios * roots
    penalty = np.diag([*_RIDGE * (1 + _TERMS.sum(axis=1)) ** 4, _RIDGE])
    coefficients = np.zeros((len(images), *(FINE_DEGREE + 1,) * 3), np.float32)
    coefficients[:, *_TERMS.T] = np.linalg.solve(basis @ basis.T + penalty, basis @ ratios.T)[:-1].T
    coefficients[:, 0, 0, 0] += 1
    return np.clip(along_axes(coefficients, tables), 1 / _MOST_GAIN, _MOST_GAIN)
