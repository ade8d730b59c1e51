"""Correcting the labels by hand, and measuring again."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from painting import contents, paint, pure_white

import mriseg

from phantom import rigid_motion, voxels

LABELS, MASK, SUMMARY = "sub-01_dseg.nii.gz", "sub-01_desc-brain_mask.nii.gz", "sub-01_summary.json"


@pytest.fixture
def folder(t1_folder, tmp_path):
    return shutil.copytree(t1_folder, tmp_path / "result")


def changes(result, before):
    return [result.volumes_ml[name] - volume for name, volume in before.volumes_ml.items()]


def test_ten_ml_painted_from_white_to_grey_measure_ten_ml(cli, folder, t1_result):
    paint(folder / LABELS, where := pure_white(t1_result), 2)
    saved = (folder / LABELS).read_bytes()
    summary = json.loads(cli("measure", folder, "--json").out)
    result = mriseg.load(folder)
    assert summary == result.summary and summary["edited"] and summary["edited_ml"] == 10
    assert changes(result, t1_result) == pytest.approx([0, 10, -10], abs=0.002)
    gained = {
        name: summary["measures"][name] - t1_result.summary["measures"][name] for name in ("GM_left_ml", "brain_ml")
    }
    assert gained == pytest.approx({"GM_left_ml": 10, "brain_ml": 0}, abs=0.02)
    expected = voxels(t1_result.fractions["GM"]).copy()
    expected[where] = 1
    assert np.array_equal(voxels(result.fractions["GM"]), expected)
    assert (folder / LABELS).read_bytes() == saved
    page = (folder / "sub-01_report.html").read_text()
    assert "Edited by hand:</b> 10 mL" in page and f"<td>{summary['measures']['ventricles_ml']:.1f}</td>" in page
    assert f"{result.volumes_ml['GM']:.4g} mL" in (folder / "sub-01_description.md").read_text()
    assert "by hand, to grey matter" in str(result.explain([axis[0] for axis in where]))


def test_erased_and_added_voxels_count_whole(folder, t1_result):
    paint(folder / LABELS, pure_white(t1_result, 250), 0)
    paint(folder / LABELS, np.s_[:5, :5, :5], 1)
    result = mriseg.measure(folder)
    assert changes(result, t1_result) == pytest.approx([1, 0, -2], abs=0.002)
    assert result.summary["edited_ml"] == 3
    assert np.allclose(sum(map(voxels, result.fractions.values())), voxels(result.labels) > 0)
    assert "by hand, to label 1" in str(result.explain((0, 0, 0)))


def test_without_a_new_edit_no_file_changes(cli, folder, t1_result):
    for count in (0, 0, 100):  # saving again changes the bytes, and no label
        before = contents(folder)
        assert cli("measure", folder).status == 0 and contents(folder) == before
        paint(folder / LABELS, pure_white(t1_result, count), 2)
    mriseg.measure(folder)
    before = contents(folder)
    assert mriseg.measure(folder).summary["edited_ml"] == 0.8 and contents(folder) == before


def test_editing_again_and_undoing_leave_no_trace(folder, t1_result):
    original, labels = contents(folder), voxels(t1_result.labels)
    paint(folder / LABELS, labels == 1, 2)
    assert mriseg.measure(folder).volume_ranges_ml["CSF"][0] < 0.3 * t1_result.volumes_ml["CSF"]
    paint(folder / LABELS, labels == 1, 1)
    paint(folder / LABELS, pure_white(t1_result), 1)
    assert changes(mriseg.measure(folder), t1_result) == pytest.approx([10, 0, -10], abs=0.002)
    paint(folder / LABELS, labels == 3, 3)
    assert mriseg.measure(folder).summary["tissues"] == t1_result.summary["tissues"]
    now = contents(folder)
    differing = {name for name in now if now[name] != original.get(name)}
    assert differing <= {LABELS, "sub-01_report.html", "sub-01_summary.json", "sub-01_thumbnail.jpg"}
    assert not mriseg.load(folder).summary["edited"] and b"by hand" not in now["sub-01_report.html"]


def test_given_labels_in_any_axis_order_replace_the_results_and_no_edit_is_lost(folder, t1_result, tmp_path):
    paint(folder / LABELS, pure_white(t1_result, 5), 1)
    first = (folder / LABELS).read_bytes()
    paint(given := shutil.copy(folder / LABELS, tmp_path / "given.nii.gz"), pure_white(t1_result), 2)
    wanted = voxels(nib.load(given))
    nib.save(nib.load(given).as_reoriented([[1, -1], [2, 1], [0, -1]]), turned := tmp_path / "turned.nii")
    result = mriseg.measure(folder, labels=turned)
    assert np.array_equal(voxels(result.labels), wanted) and result.summary["edited_ml"] == 10
    t1_result.save(folder, overwrite=True)
    kept = sorted(folder.glob("*_kept-*"))
    assert [path.name for path in kept] == ["sub-01_dseg_kept-1.nii.gz", "sub-01_dseg_kept-2.nii.gz"]
    assert kept[0].read_bytes() == first and np.array_equal(voxels(nib.load(kept[1])), wanted)


def test_overwriting_keeps_measured_edits_and_nothing_else(folder, t1_result):
    paint(folder / LABELS, pure_white(t1_result), 2)
    mriseg.measure(folder)
    edited = (folder / LABELS).read_bytes()
    t1_result.save(folder, overwrite=True)
    assert [path.read_bytes() for path in folder.glob("*_kept-*")] == [edited]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda labels, affine: (labels * 3, affine), "label 9"),
        (lambda labels, affine: (labels * 0, affine), "no labels left"),
        (lambda labels, affine: (labels[:, :, ::-1], affine), "flipped or turned"),
        (lambda labels, affine: (labels[::-1], affine), "flipped or turned"),
        (lambda labels, affine: (labels[::-1, ::-1], affine), "flipped or turned"),
        (lambda labels, affine: (np.uint8([0, 3, 1, 2])[labels], affine), "another class"),
        (lambda labels, affine: (labels[1:], affine), "not on the result's grid"),
        (lambda labels, affine: (labels, rigid_motion((0, 0, 0), (1, 0, 0)) @ affine), "not on the result's grid"),
    ],
)
def test_unfit_labels_are_refused(cli, folder, t1_result, spoil, cause):
    nib.save(nib.Nifti1Image(*spoil(voxels(t1_result.labels), t1_result.labels.affine)), folder / LABELS)
    before = contents(folder)
    status, _, message = cli("measure", folder)
    assert status == 2 and cause in message and contents(folder) == before


@pytest.mark.parametrize("form", ["oblique", "no orientation", "2D"])
def test_itks_rewritten_header_is_still_the_results_grid(phantom, tmp_path, form):
    data = voxels(phantom.scan())[20:70, 30:80, 40:55]
    scan = nib.Nifti1Image(data[..., 9] if form == "2D" else data, rigid_motion((20, 5, 170)) @ phantom.affine)
    if form == "no orientation":
        scan.header["sform_code"] = scan.header["qform_code"] = 0
    result = mriseg.segment(scan, atlas=False, contrasts="T1w")
    paint(result.save(tmp_path) / "image_dseg.nii.gz", pure_white(result, 25), 2)
    assert changes(mriseg.measure(tmp_path), result) == pytest.approx([0, 0.2, -0.2], abs=0.002)


def test_a_failed_write_changes_nothing(folder, t1_result, monkeypatch):
    paint(folder / LABELS, pure_white(t1_result), 2)
    before, rename = contents(folder), Path.replace

    def refusing(source, target):
        if source.name.startswith("new-") and target.name.endswith("_summary.json"):
            raise PermissionError(13, "Permission denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(mriseg.OutputError):
        mriseg.measure(folder)
    assert contents(folder) == before


def test_a_kill_at_any_step_is_mended_by_measuring_again(folder, t1_result, tmp_path, monkeypatch):
    paint(folder / LABELS, pure_white(t1_result), 2)
    rename, moments, old = Path.replace, [], contents(folder)

    def watched(source, target):
        moments.append(shutil.copytree(folder, tmp_path / f"moment{len(moments)}"))
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        mriseg.measure(folder)
    assert len(moments) > 6
    new = contents(folder)
    for moment in moments:
        shown = {path.name: path.read_bytes() for path in moment.glob("[!.]*")}
        assert shown == old if SUMMARY in shown else shown.items() <= old.items() or shown.items() <= new.items()
    with pytest.raises(mriseg.InputError, match="run `mriseg measure`"):
        mriseg.load(moments[-1])
    with pytest.raises(mriseg.OutputError, match="overwrite"):
        t1_result.save(moments[-2])
    for moment in moments[::-3]:
        mriseg.measure(moment)
        assert contents(moment) == contents(folder)


def test_maps_in_mni_space_follow_an_edit(t1_file, tmp_path):
    result = mriseg.segment(t1_file, space="MNI")
    result.save(tmp_path)
    (modulated,) = tmp_path.glob("*label-GM_desc-modulated_probseg.nii.gz")
    before = nib.load(modulated).get_fdata().sum()
    paint(tmp_path / LABELS, pure_white(result), 2)
    mriseg.measure(tmp_path)
    after = nib.load(modulated)
    assert (after.get_fdata().sum() - before) * np.prod(after.header.get_zooms()) / 1000 == pytest.approx(10, abs=0.3)


def test_a_loaded_result_refuses_labels_that_were_cropped_or_hold_a_stray_value(t1_result, tmp_path):
    folder = t1_result.save(tmp_path)
    labels = t1_result.labels
    for edit in (labels.slicer[1:], nib.Nifti1Image(voxels(labels) * np.int16(100), labels.affine)):
        nib.save(edit, folder / "sub-01_dseg.nii.gz")
        with pytest.raises(mriseg.InputError, match=r"sub-01_dseg\.nii\.gz"):
            _ = mriseg.load(folder).labels


def test_keeping_only_one_side_is_an_edit(folder, t1_result):
    middle = t1_result.labels.shape[0] // 2
    paint(folder / LABELS, np.s_[:middle], 0)
    kept_ml = voxels(t1_result.fractions["GM"])[middle:].sum() * 0.008
    assert mriseg.measure(folder).volumes_ml["GM"] == pytest.approx(kept_ml, abs=0.01)


def test_an_edited_mask_is_refused_until_the_labels_follow_it(cli, folder, t1_result):
    paint(folder / MASK, np.s_[:0], 0)  # saved again, with no edit
    assert cli("measure", folder).status == 0
    paint(folder / MASK, np.s_[:, :, :40], 0)
    before = contents(folder)
    status, _, message = cli("measure", folder)
    assert status == 2 and MASK in message and "--mask" in message and contents(folder) == before
    paint(folder / LABELS, np.s_[:, :, :40], 0)
    kept_ml = voxels(t1_result.mask)[:, :, 40:].sum() * 0.008
    assert sum(mriseg.measure(folder).volumes_ml.values()) == pytest.approx(kept_ml, abs=0.01)


@pytest.mark.parametrize("loaded_first", [False, True])
def test_a_copy_has_the_volumes_of_edits_that_were_never_measured(folder, t1_result, tmp_path, loaded_first):
    early = mriseg.load(folder)
    paint(folder / LABELS, pure_white(t1_result), 2)
    before = contents(folder)
    copy = (early if loaded_first else mriseg.load(folder)).save(tmp_path / "copy")
    summary = json.loads((copy / SUMMARY).read_text())
    assert summary["edited"] and contents(folder) == before
    assert summary["tissues"]["GM"]["volume_ml"] - t1_result.volumes_ml["GM"] == pytest.approx(10, abs=0.002)
    assert mriseg.load(folder).volumes_ml == mriseg.load(copy).volumes_ml
    mriseg.measure(folder)
    assert contents(copy)["sub-01_label-GM_probseg.nii.gz"] == contents(folder)["sub-01_label-GM_probseg.nii.gz"]
    t1_result.save(copy, overwrite=True)
    assert [path.name for path in copy.glob("*_kept-*")] == ["sub-01_dseg_kept-1.nii.gz"]
