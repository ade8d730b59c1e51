"""`load_features`, for people who bring their own clustering."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import mriseg

from phantom import tissue_levels, voxels


@pytest.fixture(scope="module")
def features(phantom):
    return mriseg.load_features([phantom.scan(contrast, shading=0.5) for contrast in ("T1w", "T2w")])


def test_a_row_for_each_voxel_and_a_column_for_each_contrast(phantom, features):
    assert features.names == ("T1w", "T2w")
    assert features.values.shape == (phantom.mask.sum(), 2)


@pytest.mark.parametrize(("column", "contrast"), [(0, "T1w"), (1, "T2w")])
def test_values_are_in_the_scans_units_and_free_of_shading(phantom, features, column, contrast):
    white = phantom.fractions["WM"] == 1
    corrected = voxels(features.to_image(features.values[:, column]))[white]
    assert corrected.mean() == pytest.approx(tissue_levels(contrast)["WM"], rel=0.03)
    assert corrected.std() < 0.6 * voxels(phantom.scan(contrast, shading=0.5))[white].std()


def test_other_clusterings_come_back_as_images(phantom, features):
    clusters = KMeans(3, n_init=3, random_state=0).fit(features.values)
    by_t1 = np.argsort(np.argsort(clusters.cluster_centers_[:, 0]))
    image = features.to_image(by_t1[clusters.labels_] + 1)
    assert np.array_equal(image.affine, phantom.affine)
    assert min(phantom.dice(image).values()) > 0.93


def test_large_labels_do_not_wrap(phantom, features):
    numbers = np.arange(len(features.values)) + 1
    assert np.array_equal(np.sort(voxels(features.to_image(numbers))[phantom.mask]), numbers)


def test_the_wrong_number_of_labels_is_refused(features):
    with pytest.raises(mriseg.InputError, match=f"{len(features.values)} rows"):
        features.to_image(np.ones(7))
