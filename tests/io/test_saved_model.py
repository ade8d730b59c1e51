"""Saved predicates on the scan that they came from, on others of its protocol, and on ones that they do not suit."""

import numpy as np
import pytest

import mriseg

from phantom import make_phantom, voxels


def test_the_same_scan_gets_exactly_the_same_labels(cli, t1_file, t1_folder, t1_result, tmp_path):
    assert cli("segment", t1_file, "--model", t1_folder / "sub-01_model.json", "-o", tmp_path).status == 0
    again = mriseg.load(tmp_path)
    assert np.array_equal(voxels(again.labels), voxels(t1_result.labels))
    assert again.volumes_ml == t1_result.volumes_ml


def test_another_person_at_another_gain_is_segmented_by_the_saved_predicates(t1_result):
    other = make_phantom(person=1)
    result = mriseg.segment(other.image(voxels(other.scan(seed=1)) * 0.037), model=t1_result.model)
    assert min(other.dice(result.labels).values()) > 0.94
    assert np.array_equal(result.model.centres, t1_result.model.centres)
    assert result.flags == []


def test_a_persons_fine_detail_is_kept_for_their_own_scan_at_any_gain_and_for_no_other(phantom, t1_result):
    scans = phantom.image(voxels(phantom.scan()) * 0.037), make_phantom(person=1).scan(seed=1)
    own, other = (mriseg.segment(scan, model=t1_result.model).model.regional_maps["cortex"].units for scan in scans)
    assert np.array_equal(own.data, t1_result.model.regional_maps["cortex"].units.data)
    assert other.spacing == pytest.approx(3 * own.spacing)


def test_a_model_made_without_the_atlas_is_applied_without_it(phantom):
    first = mriseg.segment(phantom.scan(), atlas=False, contrasts="T1w")
    assert np.array_equal(voxels(mriseg.segment(phantom.scan(), model=first.model).labels), voxels(first.labels))


@pytest.mark.parametrize(("named", "cause"), [(None, "is a model for T1w"), ("T1w", "another protocol")])
def test_a_model_for_another_contrast_is_refused_even_if_the_image_is_misnamed(phantom, t1_result, named, cause):
    with pytest.raises(mriseg.InputError, match=cause):
        mriseg.segment(phantom.scan("T2w"), contrasts=named, model=t1_result.model)
