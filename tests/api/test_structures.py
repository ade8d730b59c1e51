"""Structures and parcels: their files, their volumes, and hand edits of them."""

import csv
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pytest
from painting import contents, paint

import mriseg
from mriseg.atlas.atlas import Structure
from mriseg.measures.structures import divide
from mriseg.model.labelling import classify

from phantom import make_phantom, voxels

LABELS, STRUCTURES, CORTEX = (f"sub-01_{key}dseg.nii.gz" for key in ("", "desc-structures_", "desc-cortex_"))
HIPPOCAMPUS, LEFT_CORTEX, LEFT_WHITE = 17, 3, 2
VOXEL_ML = 0.008
COUNT = 40


@pytest.fixture
def folder(t1_folder, tmp_path):
    return shutil.copytree(t1_folder, tmp_path / "result")


def pure(result, structure, tissue):
    found = np.argwhere((voxels(result.structures) == structure) & (voxels(result.fractions[tissue]) == 1))
    assert len(found) >= COUNT
    return tuple(found[:COUNT].T)


def changes(after, before):
    """In voxels, of the structures whose volumes differ."""
    old = before.structure_volumes_ml
    found = {name: round((ml - old[name]) / VOXEL_ML) for name, ml in after.structure_volumes_ml.items()}
    return {name: count for name, count in found.items() if count}


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_structures_sum_to_the_tissues_and_parcels_to_the_cortex(t1_result):
    volumes = t1_result.structure_volumes_ml
    assert sum(volumes.values()) == pytest.approx(sum(t1_result.volumes_ml.values()), abs=0.01)
    for side in ("Left", "Right"):
        for parts in (t1_result.parcel_volumes_ml, t1_result.lobe_volumes_ml):
            own = sum(ml for name, ml in parts.items() if name.startswith(side))
            assert own == pytest.approx(volumes[f"{side}-Cerebral-Cortex"], abs=0.01)


def test_the_images_divide_the_labels_and_lie_on_their_sides(t1_result):
    labels, structures, parcels = map(voxels, (t1_result.labels, t1_result.structures, t1_result.parcels))
    assert np.array_equal(structures > 0, labels > 0)
    assert np.array_equal(parcels > 0, np.isin(structures, (3, 42)))
    assert np.array_equal(parcels % 2 == 1, structures == LEFT_CORTEX)
    assert [set(labels[structures == label]) for label in (4, HIPPOCAMPUS, LEFT_WHITE)] == [{1}, {2}, {3}]
    left, right = (np.argwhere(structures == label)[:, 0] for label in (HIPPOCAMPUS, 53))
    assert left.max() < right.min()
    assert t1_result.structure_volumes_ml["Left-Hippocampus"] == pytest.approx(len(left) * VOXEL_ML, rel=0.15)


def test_every_file_that_names_labels_has_the_structures(t1_folder, t1_result):
    rows = table(t1_folder / "sub-01_desc-structures_dseg.tsv")
    assert {"index": "17", "name": "Left-Hippocampus", "color": "#dcd814"} in rows
    parcels = table(t1_folder / "sub-01_desc-cortex_dseg.tsv")
    assert {row["name"]: row["lobe"] for row in parcels}["Right-Precentral-Gyrus"] == "frontal"
    assert {int(row["index"]) for row in parcels} >= set(np.unique(voxels(t1_result.parcels))[1:].tolist())
    assert '17 220 216 20 1 1 1 "Left-Hippocampus"' in (t1_folder / "sub-01_desc-structures_labels.txt").read_text()
    workspace = ElementTree.parse(t1_folder / "sub-01_desc-structures.itksnap")
    assert {"Left-Hippocampus", f"/mriseg-result/{STRUCTURES}"} <= {node.get("value") for node in workspace.iter()}
    sentence = t1_result.structure_descriptions["Left-Hippocampus"]
    assert sentence.startswith("In the left hippocampus")
    for name in ("description.md", "report.html", "summary.json"):
        assert sentence in (t1_folder / f"sub-01_{name}").read_text(encoding="utf-8")
    assert np.array_equal(voxels(mriseg.load(t1_folder).structures), voxels(t1_result.structures))


def test_the_terminal_keeps_one_line_a_class_and_mentions_structures_beside_it(cli, t1_file, tmp_path):
    _, out, err = cli("segment", t1_file, "-o", tmp_path)
    assert [line.split()[0] for line in out.splitlines()] == ["CSF", "GM", "WM"] and "hippocampus" in err


def test_without_the_atlas_there_are_no_structures(tmp_path):
    result = mriseg.segment(make_phantom(0, 4.0).scan(), atlas=False)
    assert (result.structures, result.parcels, result.summary["structures"]) == (None, None, {})
    assert result.summary["measures"]["etiv_ml"] is None
    assert not list(result.save(tmp_path).glob("*desc-structures*"))


def test_discovered_classes_are_divided_by_the_tissues_that_they_cover():
    result = mriseg.segment(make_phantom(0, 4.0).scan(), classes=4)
    covered = sum(entry["volume_ml"] for entry in result.summary["tissues"].values() if entry["tissue"])
    assert sum(result.structure_volumes_ml.values()) == pytest.approx(covered, abs=0.01) and covered > 1000


def test_regions_may_have_large_labels_no_sides_and_no_structure(t1_result):
    evidence, model = t1_result.evidence()[0], t1_result.model
    both = Structure("both hippocampi", 1017)
    regions = [replace(each, structures=(both,) if each.key == "hippocampus" else ()) for each in evidence.regions]
    found = classify(model, evidence)
    other = replace(evidence, regions=tuple(regions), left=None, parcels=None, parcel_names=())
    division = divide(model, other, model.labels_for(found.classes), found.fractions)
    expected = sum(t1_result.structure_volumes_ml[f"{side}-Hippocampus"] for side in ("Left", "Right"))
    assert division.structure_voxels == {both: pytest.approx(expected / VOXEL_ML, rel=1e-4)}
    assert set(division.catalogue.labels[division.numbers].tolist()) == {0, 1017} and not division.parcel_voxels


def test_an_atlas_names_stay_text(t1_result, tmp_path):
    name = '=<b>"a"*'
    summary = replace(t1_result.typed_summary, structures={name: t1_result.typed_summary.structures["Brain-Stem"]})
    replace(t1_result, typed_summary=summary).save(tmp_path)
    assert table(tmp_path / "sub-01_desc-structures_dseg.tsv")[0]["name"] == f"'{name}"
    assert "=<b>" not in "".join(
        (tmp_path / f"sub-01_{end}").read_text("utf-8") for end in ("report.html", "description.md")
    )


def test_structures_follow_an_edit_of_the_labels_and_its_undoing(folder, t1_result):
    where, before = pure(t1_result, LEFT_CORTEX, "GM"), contents(folder)
    paint(folder / LABELS, where, 3)
    for result in (mriseg.load(folder), mriseg.measure(folder)):
        assert changes(result, t1_result) == {"Left-Cerebral-Cortex": -COUNT, "Left-Cerebral-White-Matter": COUNT}
        assert set(voxels(result.structures)[where]) == {LEFT_WHITE} and not voxels(result.parcels)[where].any()
    paint(folder / LABELS, where, 2)
    assert not mriseg.measure(folder).summary["edited"]
    assert contents(folder).keys() == before.keys() and contents(folder)[STRUCTURES] == before[STRUCTURES]


@pytest.mark.parametrize(
    ("label", "tissue", "gaining"),
    [(LEFT_CORTEX, 2, "Left-Cerebral-Cortex"), (LEFT_WHITE, 3, "Left-Cerebral-White-Matter"), (0, 0, None)],
)
def test_an_edit_of_the_structures_is_taken_up_and_can_be_undone(folder, t1_result, label, tissue, gaining):
    original = (folder / STRUCTURES).read_bytes()
    paint(folder / STRUCTURES, where := pure(t1_result, HIPPOCAMPUS, "GM"), label)
    painted = (folder / STRUCTURES).read_bytes()
    for result in (mriseg.load(folder), mriseg.measure(folder), mriseg.load(folder)):
        assert changes(result, t1_result) == {"Left-Hippocampus": -COUNT} | ({gaining: COUNT} if gaining else {})
        assert set(voxels(result.labels)[where]) == {tissue}
        assert set(voxels(result.parcels)[where] > 0) == {label == LEFT_CORTEX}
        assert result.summary["edited_ml"] == pytest.approx(COUNT * VOXEL_ML)
    measured = contents(folder)
    mriseg.measure(folder)
    assert contents(folder) == measured and measured[STRUCTURES] == painted
    (folder / STRUCTURES).write_bytes(original)
    undone = mriseg.measure(folder)
    assert not changes(undone, t1_result) and not undone.summary["edited"]


def test_an_edit_of_the_structures_outlives_one_of_the_labels_a_copy_and_overwriting(folder, t1_result, tmp_path):
    paint(folder / STRUCTURES, pure(t1_result, HIPPOCAMPUS, "GM"), 18)
    mriseg.measure(folder)
    paint(folder / LABELS, pure(t1_result, 42, "GM"), 3)
    expected = {"Left-Hippocampus": -COUNT, "Left-Amygdala": COUNT}
    expected |= {"Right-Cerebral-Cortex": -COUNT, "Right-Cerebral-White-Matter": COUNT}
    copy = mriseg.load(folder).save(tmp_path / "copy")
    for place in (folder, copy):
        assert changes(mriseg.measure(place), t1_result) == expected == changes(mriseg.load(place), t1_result)
        edited = (place / STRUCTURES).read_bytes()
        t1_result.save(place, overwrite=True)
        assert edited in [path.read_bytes() for path in place.glob("*_kept-*")]


@pytest.mark.parametrize(
    ("edits", "complaint"),
    [
        ({STRUCTURES: 99}, "label 99"),
        ({STRUCTURES: LEFT_WHITE, LABELS: 1}, "different tissues"),
        ({CORTEX: 1}, "--regions"),
    ],
)
def test_an_edit_that_cannot_be_followed_is_refused(cli, folder, t1_result, edits, complaint):
    for name, label in edits.items():
        paint(folder / name, pure(t1_result, HIPPOCAMPUS, "GM"), label)
    before = contents(folder)
    status, _, err = cli("measure", folder)
    assert status == 2 and complaint in err and contents(folder) == before


def test_images_that_are_saved_unchanged_or_moved_away_are_no_edit(folder, t1_result):
    for name in (STRUCTURES, CORTEX):
        paint(folder / name, np.s_[:0], 0)
    assert not mriseg.measure(folder).summary["edited"]
    (folder / CORTEX).unlink()
    mriseg.measure(folder)
    assert np.array_equal(voxels(nib.load(folder / CORTEX)), voxels(t1_result.parcels))
