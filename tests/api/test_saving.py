"""The result folder: what it holds, and reading it back."""

import csv
import hashlib
import json
import shutil
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg

from phantom import voxels


def images_of(result):
    single = {name: getattr(result, name) for name in ("labels", "mask", "uncertainty", "atypical")}
    return single | result.fractions | result.corrected


def test_segment_writes_nothing(t1_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan = Path(shutil.copy(t1_file, tmp_path))
    mriseg.segment(scan)
    assert list(tmp_path.iterdir()) == [scan]


def test_each_image_is_in_its_documented_file(t1_result, t1_folder):
    endings = {"labels": "dseg", "mask": "desc-brain_mask", "T1w": "desc-preproc_T1w"}
    endings |= {"uncertainty": "uncertainty", "atypical": "atypical"}
    endings |= {tissue: f"label-{tissue}_probseg" for tissue in ("CSF", "GM", "WM")}
    images = images_of(t1_result)
    for name, ending in endings.items():
        written = nib.load(t1_folder / f"sub-01_{ending}.nii.gz")
        np.testing.assert_allclose(voxels(written), voxels(images[name]), atol=1e-6, err_msg=name)
    labels = t1_folder / "sub-01_dseg.nii.gz"
    assert nib.load(labels).get_data_dtype() == np.uint8


def test_the_text_files_agree_on_each_tissue(t1_result, t1_folder):
    summary = json.loads((t1_folder / "sub-01_summary.json").read_text())
    table = list(csv.DictReader((t1_folder / "sub-01_dseg.tsv").read_text().splitlines(), delimiter="\t"))
    label_lines = (t1_folder / "sub-01_labels.txt").read_text().splitlines()
    for label, tissue in enumerate(("CSF", "GM", "WM"), 1):
        entry, row = summary["tissues"][tissue], table[label - 1]
        assert (entry["label"], entry["volume_ml"]) == (label, t1_result.volumes_ml[tissue])
        assert (row["index"], row["abbreviation"]) == (str(label), tissue)
        assert entry["description"] in (t1_folder / "sub-01_description.md").read_text()
        assert any(line.split()[:1] == [str(label)] and row["name"] in line for line in label_lines)


def test_the_summary_says_what_made_the_result_and_holds_no_path(t1_file, t1_folder):
    text = (t1_folder / "sub-01_summary.json").read_text()
    summary, model = json.loads(text), json.loads((t1_folder / "sub-01_model.json").read_text())
    assert (summary["format_version"], model["format_version"]) == (2, 2)
    assert summary["inputs"][0]["sha256"] == hashlib.sha256(t1_file.read_bytes()).hexdigest()
    assert summary["versions"]["mriseg"] == mriseg.__version__
    assert summary["settings"].items() >= {"atlas": True, "classes": 3, "seed": 0}.items()
    assert t1_file.parent.name not in text


def test_the_corrected_image_has_a_margin_but_no_face(phantom, head_result):
    shown = voxels(head_result.corrected["T1w"]) > 0
    away_mm = ndimage.distance_transform_edt(~phantom.mask, nib.affines.voxel_sizes(phantom.affine))
    assert shown[(away_mm > 0) & (away_mm <= 3)].mean() > 0.9
    assert away_mm[shown].max() < 20


def test_a_loaded_result_is_the_one_that_was_saved(three_contrast_result, tmp_path):
    first = three_contrast_result.save(tmp_path / "first")
    loaded = mriseg.load(first)
    assert loaded.volumes_ml == three_contrast_result.volumes_ml
    assert loaded.descriptions == three_contrast_result.descriptions
    for name, image in images_of(three_contrast_result).items():
        assert np.array_equal(voxels(images_of(loaded)[name]), voxels(image)), name
        assert np.array_equal(images_of(loaded)[name].affine, image.affine), name
    second = loaded.save(tmp_path / "second")
    assert [path.name for path in first.iterdir() if path.read_bytes() != (second / path.name).read_bytes()] == []


def test_a_result_loads_from_any_of_its_files(t1_result, t1_folder):
    assert mriseg.load(t1_folder / "sub-01_dseg.nii.gz").volumes_ml == t1_result.volumes_ml


@pytest.mark.parametrize("kind", ["", "_desc-structures", "_desc-cortex"])
def test_a_moved_folder_keeps_its_workspace_layers(three_contrast_result, tmp_path, kind):
    moved = three_contrast_result.save(tmp_path / "here").rename(tmp_path / "over there")
    workspace = moved / f"image{kind}.itksnap"
    registry = ElementTree.parse(workspace)
    saved_in = registry.find("entry[@key='SaveLocation']").get("value")
    # ITK-SNAP looks for each layer where it lay relative to the place that the workspace was saved in.
    layers = [
        moved / PurePosixPath(entry.get("value")).relative_to(saved_in)
        for entry in registry.iterfind(".//entry[@key='AbsolutePath']")
    ]
    assert all(layer.is_file() for layer in layers)
    assert {moved / f"image{kind}_dseg.nii.gz", *moved.glob("*_desc-preproc_*")} <= set(layers)


def test_saving_over_a_result_needs_overwrite(t1_result, t1_folder):
    with pytest.raises(mriseg.OutputError, match="overwrite"):
        t1_result.save(t1_folder)
