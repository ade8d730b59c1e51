"""The number of clusters, by the Bayesian information criterion."""

import numpy as np

from mriseg.cluster.fuzzy.fcm import nearest_centre
from mriseg.cluster.fuzzy.som import Codebook


def bic(codebook: Codebook, centres: np.ndarray) -> float:
    """How well spherical Gaussians of one width explain the codebook's rows, split by nearest centre (K, d).

    Larger is better. A cluster of fewer than two rows gives minus infinity.
    """
    shares = nearest_centre(centres, codebook.vectors)
    sizes = shares @ codebook.weights
    if sizes.min() < 2:
        return -np.inf
    counts, _, variances = codebook.moments(shares)
    n_rows, n_values, n_means = sizes.sum(), counts.sum(), np.count_nonzero(counts)
    freedom = max(n_values - n_means, 1)
    variance = max((counts * variances).sum() / freedom, np.finfo(float).tiny)
    log_likelihood = sizes @ np.log(sizes / n_rows) - n_values / 2 * np.log(2 * np.pi * variance) - freedom / 2
    return float(log_likelihood - (n_means + len(centres)) / 2 * np.log(n_rows))


def knee(curve: np.ndarray) -> int:
    """The number of clusters at which `curve`, the BIC of 1, 2, ... clusters, stands highest above a steady rise.

    The maximum itself overshoots, because real clusters are not spherical and splitting them goes on paying.
    """
    if curve.argmax() == 0:
        return 1
    gain = (curve - curve[0]) / (curve.max() - curve[0])
    return 2 + int((gain - np.linspace(0, 1, len(curve)))[1:].argmax())
