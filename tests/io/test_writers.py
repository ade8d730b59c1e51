"""The output formats. ITK-SNAP's are checked against the rules of its parsers, not in the program."""

import csv
import gzip
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from mriseg.errors import MrisegError
from mriseg.io import (
    Grid,
    Label,
    Layer,
    dseg_tsv_bytes,
    itksnap_labels_bytes,
    itksnap_workspace_bytes,
    nifti_bytes,
    open_in_itksnap,
    read_volume,
)

LABELS = [
    Label(1, "Liquor cérébro-spinal", "CSF", (0, 128, 255), 3),
    Label(2, '"Grey" <b>&\n\tmatter\x00', "GM", (10, 20, 30), 1),
    Label(7, " ", "", (1, 2, 3)),
]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.float32])
def test_both_libraries_read_the_array_back(dtype, order, voxels, affine, save):
    array = (voxels % 5).astype(dtype, order=order)
    path = save(nifti_bytes(Grid.from_affine(array.shape, affine), array), "out.nii.gz")
    assert nib.load(path).get_data_dtype() == (np.uint8 if dtype is bool else dtype)
    np.testing.assert_array_equal(nib.load(path).dataobj, array)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(str(path))).T, array)


def test_slope_and_label_intent(voxels, affine, save):
    grid, stored = Grid.from_affine(voxels.shape, affine), voxels.astype(np.uint8)
    path = save(nifti_bytes(grid, stored, slope=1 / 255), "map.nii.gz")
    np.testing.assert_array_equal(read_volume(path).data, stored * np.float32(1 / 255))
    np.testing.assert_allclose(sitk.GetArrayFromImage(sitk.ReadImage(str(path))).T, stored / 255, atol=1e-6)
    labels = nib.load(save(nifti_bytes(grid, stored, labels=True), "labels.nii.gz"))
    assert labels.header.get_intent()[0] == "label" and np.asarray(labels.dataobj).dtype == np.uint8
    for array, options in ((stored / 255, {}), (stored.astype(np.float32), {"slope": 1 / 255})):
        with pytest.raises(TypeError):
            nifti_bytes(grid, array, **options)
    with pytest.raises(ValueError, match="does not fit"):
        nifti_bytes(grid, stored.T)


def test_bytes_repeat_across_threads_and_carry_no_time(affine):
    array = np.pad(np.random.default_rng(0).integers(0, 4, (50, 50, 50), np.uint8), 20)
    grid = Grid.from_affine(array.shape, affine)
    with ThreadPoolExecutor(4) as pool:
        (content,) = set(pool.map(lambda order: nifti_bytes(grid, array.copy(order)), "CF" * 12))
    assert content[4:8] == bytes(4)


def test_no_free_text_or_extension_reaches_an_output(nifti, save, rewrite):
    image = nifti()
    for field in ("descrip", "aux_file", "db_name", "intent_name", "data_type"):
        image.header[field] = b"Jane Doe"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"Jane Doe"))
    output = rewrite(save(image))
    assert b"Jane" not in gzip.decompress(output.read_bytes())
    np.testing.assert_array_equal(nib.load(output).dataobj, image.dataobj)


def test_label_file_follows_itksnaps_rules():
    *lines, end = itksnap_labels_bytes(LABELS).decode().split("\n")
    assert end == "" and lines[1] == "# ITK-SnAP Label Description File"
    rows = [re.fullmatch(r'(\d+) (\d+ \d+ \d+) ([01] [01] [01]) "([^"\r]+)"', line) for line in lines if line[0] != "#"]
    assert [row.groups() for row in rows[1:]] == [
        ("1", "0 128 255", "1 1 1", "Liquor cérébro-spinal"),
        ("2", "10 20 30", "1 1 1", "'Grey' <b>&  matter"),
        ("7", "1 2 3", "1 1 1", "Label 7"),
    ]


def test_bids_table():
    assert list(csv.reader(dseg_tsv_bytes(LABELS).decode().splitlines(), delimiter="\t")) == [
        ["index", "name", "abbreviation", "color", "mapping"],
        ["1", "Liquor cérébro-spinal", "CSF", "#0080ff", "3"],
        ["2", '"Grey" <b>&  matter', "GM", "#0a141e", "1"],
        ["7", "Label 7", "n/a", "#010203", "n/a"],
    ]


def entries(folder, prefix=""):
    for child in folder:
        assert child.tag in ("folder", "entry")
        if child.tag == "folder":
            yield from entries(child, f"{prefix}{child.get('key')}.")
        else:
            yield prefix + child.get("key"), child.get("value")


def test_workspace_follows_itksnaps_rules():
    layers = [
        Layer("a & 'b'_T1w.nii.gz", "<T1w>\x01", "main"),
        Layer("doubt.nii.gz", "Uncertainty", colour_map="Hot", opacity=0.5),
        Layer("a_dseg.nii.gz", "Tissues", "segmentation"),
    ]
    content = itksnap_workspace_bytes(LABELS, layers)
    root = ElementTree.fromstring(content)
    found = dict(entries(root))
    assert content.startswith(b"<?xml") and root.tag == "registry" and "Version" in found
    # ITK-SNAP looks beside the workspace for what lay under a SaveLocation that is no longer its folder.
    assert found["SaveLocation"] == "/mriseg-result"
    for number, role in enumerate(("MainRole", "OverlayRole", "SegmentationRole")):
        assert found[f"Layers.Layer[00{number}].Role"] == role
        assert found[f"Layers.Layer[00{number}].AbsolutePath"] == f"/mriseg-result/{layers[number].file}"
    assert found["Layers.Layer[001].LayerMetaData.DisplayMapping.ColorMap.Preset"] == "Hot"
    assert found["Layers.Layer[001].LayerMetaData.Sticky"] == "1"
    table = "Layers.Layer[000].ProjectMetaData.IRIS.LabelTable"
    assert found[f"{table}.NumberOfElements"] == "3"
    second = [found[f"{table}.Element[1].{key}"] for key in ("Index", "Label", "Color", "Alpha", "Flags")]
    assert second == ["2", '"Grey" <b>&  matter', "10 20 30", "255", "1 1"]
    with pytest.raises(ValueError, match="main image"):
        itksnap_workspace_bytes(LABELS, layers[::-1])


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for ITK-SNAP is a shell script")
@pytest.mark.parametrize(
    ("platform", "place"),
    [
        ("linux", "bin/itksnap"),
        ("linux", "itksnap-4.2/bin/itksnap"),
        ("darwin", "Applications/ITK-SNAP.app/Contents/MacOS/ITK-SNAP"),
        ("win32", "ITK-SNAP 4.2/bin/ITK-SNAP.exe"),
    ],
)
def test_itksnap_is_found_and_given_the_workspace(platform, place, tmp_path, monkeypatch, save):
    workspace, heard = save(b"<?xml", "-a b.itksnap"), tmp_path / "heard"
    for variable, value in {"PATH": tmp_path / "bin", "HOME": tmp_path, "PROGRAMFILES": tmp_path}.items():
        monkeypatch.setenv(variable, str(value))
    monkeypatch.delenv("MRISEG_ITKSNAP", raising=False)
    monkeypatch.setattr("mriseg.io.itksnap.sys", type(sys)("sys"))
    monkeypatch.setattr("mriseg.io.itksnap.sys.platform", platform, raising=False)
    # A real copy in a system folder must be neither found nor started.
    glob = type(tmp_path).glob
    monkeypatch.setattr(type(tmp_path), "glob", lambda at, name: glob(at, name) if at.is_relative_to(tmp_path) else ())
    with pytest.raises(MrisegError, match=r"www\.itksnap\.org"):
        open_in_itksnap(workspace)
    (program := tmp_path / place).parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\necho "$1|$2" > "{heard}"\n')
    program.chmod(0o755)
    open_in_itksnap(workspace)
    deadline = time.monotonic() + 10
    while not (heard.exists() and heard.read_text()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert heard.read_text() == f"-w|{workspace}\n"
