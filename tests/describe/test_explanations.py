"""Explanations agree with the labels, and their sentences with the clauses and the anatomy."""

import json
import math
import re
import shutil

import nibabel as nib
import numpy as np
import pytest

import mriseg
from mriseg.atlas.icbm152 import icbm152
from mriseg.describe.explanation_text import format_truth

from phantom import tissue_levels, voxels


def some_voxels(result, count):
    """Half are the most uncertain, and half are drawn from the whole mask."""
    inside = np.argwhere(voxels(result.mask))
    doubt = voxels(result.uncertainty)[tuple(inside.T)]
    drawn = np.random.default_rng(0).choice(len(inside), count // 2)
    return list(map(tuple, inside[np.concatenate([np.argsort(doubt)[-count // 2 :], drawn])]))


def voxel_at(result, atlas_mm):
    inside = np.argwhere(voxels(result.mask))
    points = result.warp.to_atlas(nib.affines.apply_affine(result.labels.affine, inside).T)
    return tuple(inside[np.linalg.norm(points.T - atlas_mm, axis=1).argmin()])


@pytest.fixture(scope="module")
def flipped_result(phantom):
    """Noisy, so that many voxels are close calls."""
    return mriseg.segment(phantom.scan("T2w", noise=0.06).as_reoriented([[2, -1], [0, 1], [1, -1]]))


@pytest.fixture(scope="module")
def discovered_result(phantom):
    return mriseg.segment(phantom.scan(), classes=5, atlas=False)


@pytest.mark.parametrize("name", ["head_result", "three_contrast_result", "flipped_result", "discovered_result"])
def test_explanation_and_label_agree_before_and_after_saving(request, tmp_path, name):
    result = request.getfixturevalue(name)
    loaded = mriseg.load(result.save(tmp_path / "out"))
    labels, doubt = voxels(result.labels), voxels(result.uncertainty)
    fractions = {tissue: voxels(image) for tissue, image in result.fractions.items()}
    for number, voxel in enumerate(some_voxels(result, 800)):
        found = loaded.explain(voxel)
        scores = {name: predicate["score"] for name, predicate in found["predicates"].items()}
        assert found["label"] == labels[voxel] == result.summary["tissues"][found["tissue"]]["label"]
        assert found["tissue"] == max(scores, key=scores.get)
        for tissue, predicate in found["predicates"].items():
            assert abs(predicate["share"] - fractions[tissue][voxel]) < 0.02
        assert scores[found["runner_up"]] >= sorted(scores.values())[-2] or sorted(scores.values())[-2] < -20
        assert abs(found["uncertainty"] - doubt[voxel]) < 0.005
        assert number % 4 or result.explain(voxel) == found


def test_the_numbers_follow_from_the_clauses(three_contrast_result):
    for voxel in some_voxels(three_contrast_result, 40):
        for predicate in three_contrast_result.explain(voxel)["predicates"].values():
            assert [clause["name"] for clause in predicate["clauses"]] == ["T1w", "T2w", "PDw", "place", "neighbours"]
            low, high = np.mean([clause["log_truth"] for clause in predicate["clauses"]], axis=0)
            assert predicate["truth"] == pytest.approx(np.exp([low, high]), rel=1e-3)
            assert predicate["score"] == pytest.approx(math.log(predicate["share"]))


def test_the_shares_follow_from_the_contents_that_are_listed(t1_result):
    for voxel in some_voxels(t1_result, 100):
        found = t1_result.explain(voxel)
        unlisted = 1 - sum(content["weight"] for content in [*found["predicates"].values(), *found["mixtures"]])
        assert -1e-5 < unlisted < 0.2
        for name, predicate in found["predicates"].items():
            mixed = sum(mixture["weight"] * mixture["shares"].get(name, 0) for mixture in found["mixtures"])
            evened = 1 / 16 if "evenly" in found["reason"] else 1e-5
            assert abs(predicate["share"] - predicate["weight"] - mixed) <= unlisted + evened


def test_mixed_voxels_and_even_splits_are_told_as_they_are(phantom, t1_result):
    told, true, evens = [], [], 0
    for voxel in some_voxels(t1_result, 600):
        found = t1_result.explain(voxel)
        winner, rival = (found["predicates"][found[key]] for key in ("tissue", "runner_up"))
        assert ("split evenly" in found["reason"]) == (winner["share"] == rival["share"])
        if winner["share"] == rival["share"]:
            evens += 1
            assert winner["label"] < rival["label"]
        elif mixed := re.match(rf"It is about (\d+)% {winner['term']}", found["reason"]):
            assert int(mixed[1]) == pytest.approx(100 * winner["share"], abs=2.5)
            assert f"mixture of {found['mixtures'][0]['text']}" in str(found)
            told.append(winner["share"])
            true.append(phantom.fractions[found["tissue"]][voxel])
    assert evens > 20 and len(told) > 20
    assert np.median(np.abs(np.subtract(told, true))) < 0.15


def test_a_clause_quotes_the_function_that_gave_its_truth(t1_result):
    ranges = set()
    for voxel in some_voxels(t1_result, 300):
        found = t1_result.explain(voxel)
        clause, value = found["predicates"]["GM"]["clauses"][0], found["intensities"]["T1w"]
        low, high = map(float, re.search(r"for the [\w ]+ \(typically (\d+) to (\d+) here", clause["text"]).groups())
        ranges.add((low, high))
        if min(abs(value - low), abs(value - high)) > 0.06 * (high - low):  # the ends are rounded
            assert (clause["truth"][1] >= 0.5) == (low < value < high)
    assert len(ranges) > 3


def test_each_reason_stands_on_the_side_that_its_clause_favours(phantom):
    result = mriseg.segment(phantom.scan("T2w", noise=0.12))
    marks = {"T2w": ("typical", "in intensity"), "place": ("atlas favours",), "neighbours": ("surrounded", "next to")}
    conceded = 0
    for voxel in np.random.default_rng(0).choice(np.argwhere(voxels(result.uncertainty) > 0.3), 1500):
        found = result.explain(voxel)
        if not (named := re.match("It is (.+?) rather than (.+?)[,:]", found["reason"])):
            continue
        clauses = {predicate["term"]: predicate["clauses"] for predicate in found["predicates"].values()}
        winner, rival = (clauses[term] for term in named.groups())
        cons, _, pros = found["reason"].partition(": ")[2].rpartition(", but ")
        conceded += bool(cons)
        for own, other in zip(winner, rival, strict=True):
            for side, (better, worse) in ((pros, (own, other)), (cons, (other, own))):
                if any(mark in side for mark in marks[own["name"]]) and ", or " not in own["text"]:
                    assert np.greater(better["log_truth"], worse["log_truth"]).any(), found
    assert conceded > 5


def test_a_trace_of_a_class_is_not_what_the_reason_argues_against(t1_result):
    traces = 0
    for voxel in some_voxels(t1_result, 600):
        found = t1_result.explain(voxel)
        others = [predicate for name, predicate in found["predicates"].items() if name != found["tissue"]]
        truest, next_truest = sorted(others, key=lambda predicate: -predicate["log_truth"][0])
        if max(other["share"] for other in others) < 0.1 and truest["log_truth"][0] > next_truest["log_truth"][1]:
            assert f"rather than {truest['term']}" in found["reason"]
            traces += next_truest["share"] > truest["share"]
    assert traces


def test_intensities_are_in_the_images_units(three_contrast_result):
    found = three_contrast_result.explain(voxel_at(three_contrast_result, (26, -10, 34)))
    assert found["intensities"] == pytest.approx({c: tissue_levels(c)["WM"] for c in ("T1w", "T2w", "PDw")}, rel=0.1)


@pytest.mark.parametrize(
    ("atlas_mm", "place", "structure"),
    [
        ((12, -19, 7), "in the right thalamus", "Right-Thalamus"),
        ((-26, 2, 0), "in the left putamen", "Left-Putamen"),
        ((-27, -20, -16), "in the left hippocampus", "Left-Hippocampus"),
        ((26, -10, 34), "in the right cerebral white matter", "Right-Cerebral-White-Matter"),
        ((0, -28, -34), "in the brainstem", "Brain-Stem"),
        ((-10, -4, 22), "in the left lateral ventricle", "Left-Lateral-Ventricle"),
        ((39, 6, -2), "in the right insular cortex", "Right-Cerebral-Cortex"),
    ],
)
def test_places_have_their_anatomical_names(flipped_result, atlas_mm, place, structure):
    found = flipped_result.explain(voxel_at(flipped_result, atlas_mm))
    assert (found["place"], found["structure"]) == (place, structure)


def test_without_the_atlas_a_voxel_has_no_place(discovered_result):
    found = discovered_result.explain((34, 55, 58))
    assert found["label"] and found["place"] is found["structure"] is found["atlas_mm"] is None
    assert "atlas" not in str(found)


def test_the_warp_lays_the_atlas_ventricles_on_the_scans(phantom, t1_folder, discovered_result):
    points = nib.affines.apply_affine(phantom.affine, np.argwhere(phantom.mask)).T
    ventricles = icbm152().maps("ventricles").at(mriseg.load(t1_folder).warp.to_atlas(points))[0] > 0.9
    assert np.mean(phantom.labels[phantom.mask][ventricles] == 1) > 0.9  # the true warp gives 0.91: the rest is plexus
    assert discovered_result.warp is None


@pytest.mark.parametrize(
    ("atlas_mm", "level", "tissue", "reason"),
    [
        ((12, -19, 7), {"GM": 0.7, "WM": 0.3}, "GM", "where the atlas favours the thalamus"),
        ((26, -10, 32), {"GM": 1}, "WM", "It is a lesion, which counts as white matter: it is darker than white"),
        ((0, 30, 30), {"WM": 1.6}, "CSF", "but possibly a vessel"),
    ],
)
def test_the_reason_names_what_speaks_for_an_odd_intensity(phantom, t1_result, atlas_mm, level, tissue, reason):
    voxel, data = voxel_at(t1_result, atlas_mm), voxels(phantom.scan(noise=0.06, shading=0)).copy()
    value = sum(share * tissue_levels("T1w")[name] for name, share in level.items())
    data[tuple(slice(index - 1, index + 2) for index in voxel)] = value
    found = mriseg.segment(phantom.image(data)).explain(voxel)
    assert found["tissue"] == tissue and reason in found["reason"]
    assert (", or a" in found["predicates"][tissue]["clauses"][0]["text"]) == ("atlas" not in reason)


def test_a_contrast_that_does_not_reach_is_left_out(phantom):
    result = mriseg.segment([phantom.scan(), phantom.scan("T2w").slicer[:, :, :70]])
    found = result.explain(voxel_at(result, (20, -20, 74)))
    assert json.loads(json.dumps(found, allow_nan=False))["intensities"]["T2w"] is None
    assert "T2w missing" in str(found) and "T2w" not in found["reason"]


def test_a_hand_edit_is_pointed_out(t1_result, t1_folder, tmp_path):
    folder, voxel = shutil.copytree(t1_folder, tmp_path / "edited"), voxel_at(t1_result, (26, -10, 34))
    labels = voxels(t1_result.labels).copy()
    labels[voxel] = 1
    nib.save(nib.Nifti1Image(labels, t1_result.labels.affine), folder / "sub-01_dseg.nii.gz")
    found = mriseg.load(folder).explain(voxel)
    assert (found["label"], found["edited_label"]) == (3, 1) and "changed afterwards" in str(found)
    assert t1_result.explain(voxel)["edited_label"] is None


@pytest.mark.parametrize("voxel", [(1, 2), (1.5, 2, 3), "abc", 7, None, (-1, 0, 0), (0, 0, 10**30)])
def test_what_is_no_voxel_of_the_image_is_refused(t1_result, voxel):
    with pytest.raises(mriseg.InputError, match="voxel"):
        t1_result.explain(voxel)


def test_tiny_truths_stay_legible():
    truths = [format_truth(log) for log in (0, math.log(0.25), math.log(3e-7), -1000 * math.log(10))]
    assert truths == ["1.000", "0.250", "3.0e-7", "1.0e-1000"]
