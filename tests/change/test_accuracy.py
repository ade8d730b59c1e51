"""Change against known truth."""

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial import KDTree
from visits import posed, thinned, true_percent

import mriseg
from mriseg.preprocess.visits.sharpness import interpolate_sharply, with_curvatures
from mriseg.resampling import interpolate

from lesioned import CENTRES_MM, balls, scan_with
from phantom import make_phantom, rigid_motion, voxels


def test_a_scan_does_not_differ_from_itself_or_from_its_result(three_results, ageing):
    found = mriseg.change(three_results[0], ageing[0].scan(noise=0.01), contrasts="T1w")
    assert set(found.change_percent[1].values()) - {None} == {0}
    assert found.change_percent[1]["Left-Hippocampus"] == 0 and not voxels(found.losses[1]).any()
    assert found.flags == [] and "no more than a rescan shows" in found.description


def test_a_known_loss_is_found_and_given_per_year(three_visits, ageing):
    for later, change in zip(ageing[1:], three_visits.change_percent[1:], strict=True):
        assert change["brain"] == pytest.approx(true_percent(ageing[0], later, "GM", "WM"), rel=0.25)
        assert change["GM"] < 0 < change["ventricles"]
    last = three_visits.summary["visits"][2]
    assert last["years"] == pytest.approx(2, abs=0.01)
    assert last["change_percent_per_year"]["brain"] == pytest.approx(last["change_percent"]["brain"] / 2, rel=0.01)
    line = np.polyfit(range(3), [change["brain"] for change in three_visits.change_percent], 1)
    assert three_visits.rate_percent_per_year["brain"] == pytest.approx(line[0], rel=0.01)
    assert f"lost {-last['change_percent']['brain']:.2f}% of its volume" in last["description"]
    assert three_visits.flags == []


def test_three_visits_give_the_same_volumes_in_any_order(three_visits, three_results):
    for order in ([2, 0, 1], [1, 0, 2]):
        found = mriseg.change([three_results[index] for index in order]).summary["visits"]
        for index, visit in zip(order, found, strict=True):
            assert visit["volumes_ml"] == three_visits.summary["visits"][index]["volumes_ml"]


def test_the_map_and_the_lobes_say_where_the_loss_was(three_results, ageing):
    before, after = (voxels(each.scan(noise=0.01, shading=0)) for each in ageing[::2])
    _, behind_the_front, _ = np.indices(before.shape) < 0.62 * before.shape[1]
    found = mriseg.change(three_results[0], ageing[0].image(np.where(behind_the_front, before, after)), contrasts="T1w")
    change, loss = found.change_percent[1], voxels(found.losses[1])
    assert change["Left-Frontal-Lobe"] < -1.5 and abs(change["Left-Occipital-Lobe"]) < 0.5
    back, _, front = (part[part != 0].mean() for part in np.array_split(loss, 3, axis=1))
    assert front > 1 and abs(back) < 0.3


def test_the_skull_tells_a_scanners_drift_from_a_loss_of_cortex_and_no_image_shows_the_face():
    head = make_phantom(0, 2.5)
    older = thinned(head, 0.1)
    drifted = posed(older.scan(skull=True, noise=0.01, seed=1), rigid_motion((4, 0, -3)) @ np.diag([1.01, 1.01, 1, 1]))
    found = mriseg.change(head.scan(skull=True, noise=0.01), drifted)
    later = found.summary["visits"][1]
    assert later["scanner_scale_percent"] == pytest.approx(2.01, abs=0.25)
    assert later["change_percent"]["brain"] == pytest.approx(true_percent(head, older, "GM", "WM"), rel=0.25)
    assert later["change_percent"]["GM"] == pytest.approx(true_percent(head, older, "GM"), rel=0.25)
    assert abs(later["change_percent"]["WM"]) < 0.4
    shown = nib.affines.apply_affine(found.images[0].affine, np.argwhere(voxels(found.images[0])))
    distances, _ = KDTree(nib.affines.apply_affine(head.affine, np.argwhere(head.mask))).query(shown[::20])
    assert 4 < distances.max() < 14


def test_another_contrast_is_flagged_and_evened_out(three_results, ageing):
    scan = voxels(ageing[0].scan(noise=0.01, seed=5))
    found = mriseg.change(three_results[0], ageing[0].image(scan**1.15), contrasts="T1w")
    assert "protocol" in found.summary["flag_codes"] and "differ in contrast" in " ".join(found.flags)
    assert abs(found.change_percent[1]["brain"]) < 0.6


def test_only_what_a_cut_off_visit_shows_is_compared(three_results, ageing):
    found = mriseg.change(three_results[0], ageing[0].scan(noise=0.01, seed=5).slicer[:, :, :32], contrasts="T1w")
    change = found.change_percent[1]
    assert "cut-off" in found.summary["flag_codes"] and 0.7 < found.summary["share_compared"] < 0.95
    assert abs(change["brain"]) < 0.3
    assert change["Left-Frontal-Lobe"] is None and abs(change["Left-Cerebellum-Cortex"]) < 1


def test_a_new_lesion_is_told_from_a_grown_one_and_from_one_that_stayed():
    phantom = make_phantom(0, 2.5)
    stays, small = balls(phantom, CENTRES_MM[2:3]), balls(phantom, CENTRES_MM[3:4], radius_mm=5)
    large, new = balls(phantom, CENTRES_MM[3:4], radius_mm=8), balls(phantom, CENTRES_MM[:1], radius_mm=6)
    visits = [scan_with(phantom, lesions, "FLAIR") for lesions in (stays | small, stays | large | new)]
    found = mriseg.change(visits, contrasts="FLAIR")
    lesions, voxel_ml = found.summary["visits"][1]["lesions"], 2.5**3 / 1000
    assert (lesions["new_count"], lesions["grown_count"]) == (1, 1)
    assert lesions["new_ml"] == pytest.approx(new.sum() * voxel_ml, rel=0.25)
    assert lesions["grown_ml"] == pytest.approx((large & ~small).sum() * voxel_ml, rel=0.25)
    image = found.lesions[1]
    centre = nib.affines.apply_affine(image.affine, np.argwhere(voxels(image) == 1).mean(axis=0))
    assert np.linalg.norm(centre - CENTRES_MM[0]) < 3
    assert abs(found.change_percent[1]["brain"]) < 0.2 and "1 lesion appeared" in found.description


def test_sharp_interpolation_is_exact_for_a_parabola_and_has_no_jump_between_voxels():
    volume = np.square(np.indices((8, 9, 10), np.float32)).sum(axis=0)
    points = np.random.default_rng(0).uniform(1, 6, (3, 50)).astype(np.float32)
    truth = np.square(points).sum(axis=0)
    assert interpolate_sharply(with_curvatures(volume), points) == pytest.approx(truth, abs=1e-3)
    assert (interpolate(volume, points) - truth).mean() > 0.3
    noise, halves = np.random.default_rng(1).random(volume.shape, np.float32), np.floor(points) + 0.5
    below, above = (interpolate_sharply(with_curvatures(noise), halves + step) for step in (-1e-3, 1e-3))
    assert below == pytest.approx(above, abs=0.02)
