"""`--thickness` on a head: in the summary, the files, MNI space and a cohort, and after a hand edit."""

import json
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from studies import save_scan

import mriseg

from phantom import make_phantom, voxels

MAP, MNI_MAP = "sub-01_thickness.nii.gz", "sub-01_space-MNI152NLin2009cAsym_thickness.nii.gz"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    result = mriseg.segment(make_phantom(0, 3.0).scan(), thickness=True, space="MNI")
    return replace(result, stem="sub-01").save(tmp_path_factory.mktemp("thickness"))


def test_every_part_has_the_mean_of_its_voxels(saved, t1_result):
    result = mriseg.load(saved)
    thickness, parcels, summary = voxels(result.thickness), voxels(result.parcels), result.summary
    assert t1_result.thickness is None and "thickness_mm" not in t1_result.summary["measures"]
    assert not thickness[parcels == 0].any() and np.mean(thickness[parcels > 0] > 0) > 0.5
    harmonic = [
        1 / np.mean(1 / thickness[(parcels == p["label"]) & (thickness > 0)].clip(3))
        for p in summary["parcels"].values()
    ]
    assert np.corrcoef(harmonic, [parcel["thickness_mm"] for parcel in summary["parcels"].values()])[0, 1] > 0.95
    means = result.thickness_mm
    assert means["Left-Insula-Lobe"] == means["Left-Insular-Cortex"] != means["Right-Insula-Lobe"]
    assert min(means["left"], means["right"]) < means["cortex"] < max(means["left"], means["right"])
    page = (saved / "sub-01_report.html").read_text(encoding="utf-8")
    assert "Dahnke R" in page and f"Whole cortex</th><td>{means['cortex']:.2f}" in page


def test_the_map_in_mni_space_keeps_its_millimetres(saved):
    native, warped = (voxels(nib.load(saved / name)) for name in (MAP, MNI_MAP))
    assert np.median(warped[warped > 0]) == pytest.approx(np.median(native[native > 0]), abs=0.15)
    assert np.mean(voxels(mriseg.load(saved).mni.fractions["GM"])[warped > 0]) > 0.6


def test_thickness_follows_an_edit_and_its_undoing(saved, tmp_path, cli):
    folder = shutil.copytree(saved, tmp_path / "copy")
    before, path = mriseg.load(saved), folder / "sub-01_dseg.nii.gz"
    labels = voxels(before.labels).copy()
    outer = (voxels(before.structures) == 3) & ~ndimage.binary_dilation(labels == 3)
    labels[outer] = 1
    nib.save(nib.Nifti1Image(labels, before.labels.affine), path)
    unmeasured = mriseg.load(folder).thickness_mm
    assert f"{unmeasured['cortex']:.3g} mm thick" in cli("measure", folder).out
    after = mriseg.load(folder)
    assert after.thickness_mm == unmeasured
    assert after.thickness_mm["left"] < before.thickness_mm["left"] - 0.5
    assert after.thickness_mm["right"] == pytest.approx(before.thickness_mm["right"], abs=0.05)
    assert not voxels(nib.load(folder / MAP))[outer].any()
    assert (folder / MNI_MAP).read_bytes() != (saved / MNI_MAP).read_bytes()

    shutil.copy(saved / path.name, path)
    assert mriseg.measure(folder).thickness_mm == before.thickness_mm
    assert all((folder / name).read_bytes() == (saved / name).read_bytes() for name in (MAP, MNI_MAP))


def test_a_part_that_is_cut_off_has_no_thickness_and_coarse_voxels_are_flagged():
    result = mriseg.segment(make_phantom(0, 3.0).scan().slicer[:, :, :-15], thickness=True)
    volumes = result.lobe_volumes_ml | result.parcel_volumes_ml
    assert volumes["Left-Precentral-Gyrus"] is None and result.thickness_mm["Left-Insular-Cortex"] > 1
    assert all(result.thickness_mm[name] is None for name, volume in volumes.items() if volume is None)
    assert any("thickness is unreliable" in flag for flag in result.flags)


def test_a_slice_or_classes_without_tissues_are_refused():
    scan = make_phantom(0, 3.0).scan()
    with pytest.raises(mriseg.MrisegError, match="single slice"):
        mriseg.segment(scan.slicer[:, :, 32:33], contrasts="T1w", thickness=True)
    with pytest.raises(mriseg.MrisegError, match="classes are not CSF, GM and WM"):
        mriseg.segment(scan, atlas=False, thickness=True)
    with pytest.raises(mriseg.MrisegError, match="needs the 3 tissues"):
        mriseg.segment(scan, classes=5, thickness=True)


def test_a_cohort_has_it_in_its_tables_and_keeps_it_when_not_asked(tmp_path):
    scan, out = save_scan(tmp_path / "scans/a_T1w.nii.gz"), tmp_path / "out"

    def run(**options):
        return mriseg.run_cohort(scan.parent, out, jobs=1, progress=False, **options).iloc[0]

    row = run(thickness=True)
    summary = out / f"{row['result']}_summary.json"
    means, written = mriseg.load(summary).thickness_mm, summary.stat().st_mtime_ns
    assert row["thickness_mm"] == means["cortex"]
    table = pd.read_csv(out / "structures.tsv", sep="\t").iloc[0]
    assert table["Right-Frontal-Lobe_thickness_mm"] == means["Right-Frontal-Lobe"]
    for name, column in (("volumes", "thickness_mm"), ("structures", "Left-Angular-Gyrus_thickness_mm")):
        assert json.loads((out / f"{name}.json").read_text())[column]["Units"] == "mm"
    assert run()["thickness_mm"] == row["thickness_mm"] and summary.stat().st_mtime_ns == written
    assert run(seed=1)["thickness_mm"] == pytest.approx(row["thickness_mm"], abs=0.2)
    assert summary.stat().st_mtime_ns != written
