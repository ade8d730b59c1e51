"""Whatever is printed about a scan is kept, with a code."""

import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from studies import read_volumes

import mriseg

from phantom import voxels


@pytest.fixture
def doubtful_file(phantom, tmp_path):
    """Its sform is 2% larger than its voxel sizes, and its brain has a hole of NaN."""
    data = voxels(phantom.scan()).astype(np.float32)
    data[tuple(slice(size // 2 - 4, size // 2 + 4) for size in data.shape)] = np.nan
    image = nib.Nifti1Image(data, np.diag([1.02, 1.02, 1.02, 1]) @ phantom.affine)
    image.header["pixdim"][1:4] = 2
    (tmp_path / "scans").mkdir()
    nib.save(image, path := tmp_path / "scans/sub-01_T1w.nii.gz")
    return path


def test_warnings_are_printed_once_and_reach_the_summary_and_report(doubtful_file, tmp_path, cli):
    printed = cli("segment", doubtful_file, "-o", tmp_path / "out", "-q").err.splitlines()
    summary = json.loads((tmp_path / "out/sub-01_summary.json").read_text())
    assert summary["flag_codes"] == ["geometry", "damaged"]
    assert printed == [f"warning: {flag}" for flag in summary["flags"]]
    report = (tmp_path / "out/sub-01_report.html").read_text("utf-8")
    assert all(flag in report for flag in summary["flags"])


def test_warnings_reach_the_cohorts_table(doubtful_file, tmp_path):
    mriseg.run_cohort(doubtful_file.parent, tmp_path / "out")
    (row,) = read_volumes(tmp_path / "out")
    assert "different voxel sizes" in row["flags"] and "zeros or NaN" in row["flags"]


def test_doubts_about_a_slab_its_mask_and_its_strokes_are_flags(phantom):
    slab = (slice(None), slice(None), slice(48, 52))
    painted = np.uint8(phantom.labels == 3) * 3
    painted[0, 0] = 3
    scan, mask, strokes = (
        image.slicer[slab]
        for image in (phantom.scan(), phantom.image(0.2 + 0.7 * phantom.mask), phantom.image(painted))
    )
    result = mriseg.segment(scan, mask=mask, scribbles=strokes, contrasts="T1w")
    assert result.summary["flag_codes"] == ["mask", "thin", "strokes"]
    assert "4 painted voxels lie outside" in result.flags[2]


def test_a_cut_off_brain_has_its_code(phantom):
    assert mriseg.segment(phantom.scan().slicer[:, :, :55]).summary["flag_codes"] == ["cut-off"]


UNCODED = {
    "Poor contrast: grey matter and white matter overlap widely, so their border leans on the atlas.": "contrast",
    "The atlas fits poorly, as it does round a large lesion; check the mask and the deep structures.": "atlas",
    "The head is turned 90 degrees from what its header says; check left and right.": "geometry",
    "Only about 80% of the brain is in the image and the mask, so the volumes are too small.": "cut-off",
    "A brain of 300 mL is implausible; check the mask and the voxel size.": "implausible",
    "40 mL fit no tissue well (lesions, tumour, vessels or non-brain); see the atypical map.": "atypical",
    "The tissues look somewhat different from the model's; check that the protocol is the same.": "protocol",
    "Only 10% of the voxels painted 1 got that label, as they look like another class.": "strokes",
    "The modulated WM map holds 400 mL, but the scan has 450 mL.": "template",
    "Seen by the radiographer.": "other",
}


@pytest.fixture
def uncoded_folder(t1_folder, tmp_path):
    path = shutil.copytree(t1_folder, tmp_path / "copy") / "sub-01_summary.json"
    summary = json.loads(path.read_text()) | {"format_version": 1, "flags": list(UNCODED)}
    del summary["flag_codes"], summary["corrections"]
    path.write_text(json.dumps(summary))
    return path.parent


def test_a_summary_without_codes_gets_them(uncoded_folder, tmp_path):
    for result in (loaded := mriseg.load(uncoded_folder), mriseg.load(loaded.save(tmp_path / "again"))):
        assert dict(zip(result.flags, result.summary["flag_codes"], strict=True)) == UNCODED


def test_a_result_without_codes_can_be_measured(uncoded_folder, t1_result):
    labels = voxels(t1_result.labels).copy()
    labels[tuple(np.argwhere(labels == 3)[:125].T)] = 2
    summary = mriseg.measure(uncoded_folder, labels=nib.Nifti1Image(labels, t1_result.labels.affine)).summary
    assert (summary["edited_ml"], summary["flag_codes"]) == (1, list(UNCODED.values()))
