"""Brains of other sizes and contrasts, with an atlas that was made from another generated head."""

import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg
from mriseg.atlas.placement import placement_of
from mriseg.resampling import Image

from own_atlas import BACK, FRONT, NAMES, OFFSET_MM, TRACT, regions_of, scaled, unmyelinated, write_atlas
from phantom import dice, rigid_motion, voxels

INFANT, MACAQUE, MOUSE = 0.62, 0.37, 0.07  # lengths, over an adult human's


@pytest.fixture(scope="module")
def infant_atlas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas") / "cohort-2"
    return write_atlas(folder, INFANT, prefix="tpl-Small_cohort-2_res-1", contrast="T2w", regions=True)


@pytest.fixture(scope="module")
def infant_scan(phantom):
    return scaled(unmyelinated(phantom).scan("T2w"), INFANT)


@pytest.fixture(scope="module")
def infant(infant_scan, infant_atlas):
    return mriseg.segment(infant_scan, atlas=infant_atlas)


def test_an_infant_with_reversed_contrast_gets_its_tissues_at_their_true_size(phantom, infant):
    assert min(phantom.dice(infant.labels).values()) > 0.93
    for name in ("GM", "WM"):
        assert infant.volumes_ml[name] == pytest.approx(phantom.volumes_ml[name] * INFANT**3, rel=0.06)
    measures = infant.summary["measures"]
    assert measures["GM_left_ml"] == pytest.approx(measures["GM_right_ml"], rel=0.1)
    assert measures["etiv_ml"] == pytest.approx(sum(phantom.volumes_ml.values()) * INFANT**3, rel=0.15)
    assert not infant.flags
    assert infant.model.contrasts[0] != "T1w"  # which has this order of tissues in an adult


def test_faint_white_matter_keeps_its_class_beside_fluid_that_varies(phantom, infant_atlas):
    rng = np.random.default_rng(0)
    fluid, grey, white = phantom.fractions.values()
    patches = ndimage.gaussian_filter(rng.normal(size=fluid.shape), 1.5)
    brightness = 1200 + 270 * (patches / patches.std()) ** 2
    values = fluid * brightness + 1000 * grey + 920 * white + rng.normal(0, 30, fluid.shape)
    scan = scaled(phantom.image((values * phantom.mask).astype(np.float32)), INFANT)
    assert phantom.dice(mriseg.segment(scan, atlas=infant_atlas).labels)["WM"] > 0.8


def test_regions_become_structures_with_the_users_names_and_labels(phantom, infant, tmp_path):
    assert {entry["label"]: name for name, entry in infant.summary["structures"].items()} == NAMES
    found = voxels(nib.load(next(infant.save(tmp_path / "out").glob("*desc-structures_dseg.nii.gz"))))
    for label in (FRONT, BACK, TRACT):
        assert dice(found == label, regions_of(phantom) == label) > 0.75


def test_a_result_is_explained_and_measured_without_the_atlas(cli, phantom, infant_scan, infant_atlas, tmp_path):
    nib.save(scaled(infant_scan, 1), scan := tmp_path / "baby_T2w.nii.gz")
    copy, out = shutil.copytree(infant_atlas, tmp_path / "atlas"), tmp_path / "out"
    assert cli("segment", scan, "--atlas", copy, "-o", out).status == 0
    shutil.rmtree(copy)
    result = mriseg.load(out)
    voxel = np.argwhere((regions_of(phantom) == FRONT) & (voxels(result.labels) == 2))[-500]
    explanation = result.explain(voxel)
    assert explanation["structure"] == NAMES[FRONT]
    place = nib.affines.apply_affine(infant_scan.affine, voxel)
    assert np.linalg.norm(explanation["atlas_mm"] - OFFSET_MM - place) < 20 * INFANT  # as two people differ
    assert cli("measure", out).status == 0
    report = (out / "baby_report.html").read_text(encoding="utf-8")
    assert "supplied atlas Small_cohort-2" in report and "ICBM152" not in report
    nib.save(scaled(phantom.image(regions_of(phantom)), INFANT), regions := tmp_path / "regions.nii.gz")
    assert "another atlas" in cli("measure", out, "--regions", regions, "--regions-space", "MNI").err
    assert cli("measure", out, "--regions", regions).status == 0


@pytest.mark.parametrize(("scale", "skull"), [(MACAQUE, True), (MOUSE, False)])
def test_a_small_whole_head_is_stripped_whether_or_not_the_template_is(phantom, tmp_path, scale, skull):
    atlas = write_atlas(tmp_path, scale, skull=skull, top=255)
    result = mriseg.segment(scaled(phantom.scan(skull=True), scale), atlas=atlas)
    assert min(phantom.dice(result.labels).values()) > 0.92
    assert result.summary["measures"]["icv_ml"] == pytest.approx(sum(phantom.volumes_ml.values()) * scale**3, rel=0.05)
    assert not result.flags


def test_a_mask_and_a_moved_second_contrast_are_magnified_too(phantom, infant_atlas):
    scans = [phantom.scan(), phantom.moved(rigid_motion((4, 0, 3), (3, -2, 2))).scan("T2w")]
    mask = scaled(phantom.image(phantom.mask), INFANT)
    features = mriseg.load_features([scaled(scan, INFANT) for scan in scans], mask=mask, atlas=str(infant_atlas))
    second = voxels(features.to_image(features.values[:, 1]))
    known = phantom.mask & np.isfinite(second)
    assert known.sum() > 0.85 * phantom.mask.sum()
    assert np.corrcoef(second[known], voxels(phantom.scan("T2w"))[known])[0, 1] > 0.8


def test_a_model_goes_only_with_its_own_atlas(infant, infant_scan, infant_atlas, t1_result, tmp_path):
    again = mriseg.segment(infant_scan, model=infant.model, atlas=shutil.copytree(infant_atlas, tmp_path / "copy"))
    assert np.array_equal(voxels(again.labels), voxels(infant.labels))
    (next((tmp_path / "copy").glob("*.tsv"))).write_text("index\tname\n7\tOther\n")
    for atlas in (True, tmp_path / "copy"):
        with pytest.raises(mriseg.InputError, match="learnt with the atlas Small_cohort-2"):
            mriseg.segment(infant_scan, model=infant.model, atlas=atlas)
    with pytest.raises(mriseg.InputError, match="learnt with the shipped atlas"):
        mriseg.segment(infant_scan, model=t1_result.model, atlas=infant_atlas)


def test_mni_space_and_a_scan_of_another_size_are_refused(phantom, infant_scan, infant_atlas):
    with pytest.raises(mriseg.InputError, match="needs the shipped atlas"):
        mriseg.segment(infant_scan, atlas=infant_atlas, space="MNI")
    with pytest.raises(mriseg.InputError, match="more than the atlas's head"):
        mriseg.segment(scaled(phantom.scan(), 10 * INFANT), atlas=infant_atlas)


def test_a_cohort_is_redone_when_the_atlas_changes_and_not_when_it_moves(infant_scan, infant_atlas, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    nib.save(scaled(infant_scan, 1), scans / "baby_T2w.nii.gz")

    def run(atlas):
        assert list(mriseg.run_cohort(scans, tmp_path / "out", atlas=str(atlas), jobs=1)["status"]) == ["ok"]
        return next((tmp_path / "out").rglob("*_model.json")).stat().st_mtime_ns

    first = run(infant_atlas)
    moved = shutil.copytree(infant_atlas, tmp_path / "moved")
    assert run(moved) == first
    next(moved.glob("*_dseg.nii.gz")).unlink()
    assert run(moved) != first


@pytest.mark.parametrize(("yaw", "has_midline"), [(8, True), (90, False)])
def test_the_midline_is_found_unless_the_axes_are_not_the_brains(phantom, yaw, has_midline):
    turn = rigid_motion((0, 0, yaw), OFFSET_MM)
    tissues = [Image(share, turn @ phantom.affine) for share in phantom.fractions.values()]
    placement = placement_of(tissues[0].holding(phantom.mask), tissues)
    assert placement.has_midline == has_midline
    if has_midline:
        upright = placement_of(Image(phantom.mask, phantom.affine), [Image(t.data, phantom.affine) for t in tissues])
        assert np.allclose((placement.matrix @ turn)[0, :3], upright.matrix[0, :3], atol=0.02)
