import numpy as np
import pytest
from sklearn.datasets import make_blobs

from mriseg.cluster.fuzzy.membership import Memberships


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def true_centres():
    return np.array([[0.0, 10.0], [8.0, 0.0], [16.0, 10.0]])


@pytest.fixture
def true_widths():
    return np.array([0.7, 1.0, 1.4])


@pytest.fixture
def blobs(true_centres, true_widths):
    """Shuffled rows of three Gaussian clusters that rise along the first feature, and their labels."""
    return make_blobs(1800, centers=true_centres, cluster_std=true_widths, random_state=0)


@pytest.fixture
def on_one_feature():
    """Builds memberships from centres and widths of shape (M, K)."""

    def build(centres, widths):
        centres = np.array(centres, float)[:, :, None]
        widths = np.broadcast_to(np.array(widths, float)[..., None], centres.shape)
        return Memberships(centres, widths, np.zeros(centres.shape[1:], np.int8))

    return build
