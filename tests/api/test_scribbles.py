import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg
from mriseg.atlas.icbm152 import REGIONS

from phantom import dice, make_phantom, voxels

BLEED = 7
TISSUE_OF = {region.key: region.tissue for region in REGIONS}
NAMES = ("CSF", "GM", "WM", "class7")


def strokes(regions, count=60):
    painted, rng = np.zeros(next(iter(regions.values())).shape, np.uint8), np.random.default_rng(0)
    for label, region in regions.items():
        painted.flat[rng.choice(np.flatnonzero(region), count, replace=False)] = label
    return painted


@pytest.fixture(scope="module")
def bleed(phantom):
    deep = ndimage.binary_erosion(phantom.labels == 3, iterations=2)
    return deep & (np.arange(len(deep)) < len(deep) // 2)[:, None, None]


@pytest.fixture(scope="module")
def scans(phantom, bleed):
    gains = {"T1w": 1.3, "FLAIR": 1.7}  # as blood is; what is dark on T1w would refine the lesion class
    return [phantom.image(voxels(phantom.scan(name)) * np.where(bleed, gain, 1)) for name, gain in gains.items()]


@pytest.fixture(scope="module")
def result(phantom, bleed, scans):
    return mriseg.segment(scans, contrasts=["T1w", "FLAIR"], scribbles=phantom.image(strokes({BLEED: bleed})))


def test_a_new_label_makes_a_described_class(phantom, bleed, result):
    labels = voxels(result.labels)
    assert np.unique(labels).tolist() == [0, 1, 2, 3, BLEED]
    assert dice(labels == BLEED, bleed) > 0.9
    assert phantom.dice(result.labels)["GM"] > 0.85
    assert "bright on FLAIR" in result.descriptions["class7"]
    assert result.volumes_ml["class7"] == pytest.approx(bleed.sum() * 0.008, rel=0.2)


def test_every_class_has_one_volume_in_the_labels_and_the_summary(result):
    labels = voxels(result.labels)
    counted = {name: np.sum(labels == label) * 0.008 for name, label in zip(NAMES, (1, 2, 3, BLEED), strict=True)}
    assert result.volumes_ml == pytest.approx(counted, rel=0.06)


def test_a_painted_class_is_saved_explained_edited_and_applied(result, scans, tmp_path):
    labels, loaded = voxels(result.labels).copy(), mriseg.load(result.save(tmp_path))
    for label in (1, 2, 3, BLEED):
        explanation = loaded.explain(np.argwhere(labels == label)[40])
        assert (explanation["label"], explanation["edited_label"]) == (label, None)
    assert (
        f"\n{BLEED}\tclass7"
        in next(path for path in tmp_path.glob("*_dseg.tsv") if "_desc-" not in path.name).read_text()
    )
    again = mriseg.segment(scans, contrasts=["T1w", "FLAIR"], model=next(tmp_path.glob("*_model.json")))
    assert np.array_equal(voxels(again.labels), labels)

    labels[tuple(np.argwhere(labels == 2)[:125].T)] = BLEED
    edited = mriseg.measure(tmp_path, labels=nib.Nifti1Image(labels, result.labels.affine))
    assert edited.volumes_ml["class7"] - result.volumes_ml["class7"] == pytest.approx(1, abs=0.05)


def test_a_model_with_clashing_labels_is_refused(result, scans, tmp_path):
    path = next(result.save(tmp_path).glob("*_model.json"))
    content = json.loads(path.read_text())
    content["classes"][3]["label"] = 2
    path.write_text(json.dumps(content))
    with pytest.raises(mriseg.InputError, match="labels must be distinct"):
        mriseg.segment(scans, model=path)


def test_strokes_on_mistakes_correct_the_whole_volume(phantom, t1_file, t1_result):
    model, truth = t1_result.model, phantom.labels
    shift = 0.4 * (model.centres[2] - model.centres[1]) * [[0], [1], [1]]
    maps = {
        key: replace(each, units=each.units.holding(each.units.data + np.float32(shift[TISSUE_OF[key], 0])))
        for key, each in model.regional_maps.items()
    }
    memberships = replace(model.memberships, centres=model.memberships.centres + shift)
    wrong = replace(model, memberships=memberships, regional_maps=maps)
    before = voxels(mriseg.segment(t1_file, model=wrong).labels)
    painted = strokes({3: (truth == 3) & (before == 2)})
    after = voxels(mriseg.segment(t1_file, model=wrong, scribbles=phantom.image(painted)).labels)
    assert np.sum(after != truth) < 0.7 * np.sum(before != truth)


def test_strokes_in_a_nucleus_are_judged_against_it_and_move_it_alone():
    person = make_phantom(regional=True)
    scan, thalamus = person.scan(), ndimage.binary_erosion(person.nuclei["thalamus"])
    model = mriseg.segment(scan).model
    step = model.centres[2, 0] - model.centres[1, 0]

    def moves(painted):
        maps = mriseg.segment(scan, model=model, scribbles=person.image(painted)).model.regional_maps
        return {key: np.mean(maps[key].units.data - old.units.data) / step for key, old in model.regional_maps.items()}

    assert max(map(abs, moves(strokes({2: thalamus})).values())) < 0.06  # though it is far paler than the cortex
    palest = thalamus & (voxels(scan) > np.percentile(voxels(scan)[thalamus], 93))
    moved = moves(palest * np.uint8(2))
    assert moved["thalamus"] > 0.03
    assert moved["cortex"] == 0


def test_strokes_that_cannot_be_followed_are_flagged(phantom, t1_file):
    painted = strokes({1: phantom.fractions["WM"] > 0.99, 3: phantom.fractions["WM"] > 0.99})
    assert any("painted 1" in flag for flag in mriseg.segment(t1_file, scribbles=phantom.image(painted)).flags)


@pytest.mark.parametrize(("label", "cause"), [(0, "no strokes"), (2, "0 voxels in the brain"), (300, "up to 255")])
def test_useless_strokes_are_refused(label, cause, phantom, t1_file, cli, tmp_path):
    nib.save(phantom.image((~phantom.mask * label).astype(np.int16)), tmp_path / "strokes.nii.gz")
    outcome = cli("segment", t1_file, "-q", "--scribbles", tmp_path / "strokes.nii.gz", "-o", tmp_path / "out")
    assert outcome.status == 2
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()
