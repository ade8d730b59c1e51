"""Both recipes on a real run of `mriseg cohort`, over phantoms of which some have lost cortex in one place."""

import runpy
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import mriseg

from phantom import make_phantom, voxels

RECIPES = Path(__file__).parents[2] / "pipelines"
PATCH_MM, PATCH_RADIUS_MM = np.array([-45, -20, 35]), 25
GROUP_SIZE, VOXEL_MM = 5, 3.0


def thinned(person):
    """In the patch, the outer part of the cortex, furthest from the white matter, has turned to fluid."""
    fluid, grey, white = person.fractions.values()
    places = nib.affines.apply_affine(person.affine, np.moveaxis(np.indices(grey.shape), 0, -1))
    in_patch = np.linalg.norm(places - PATCH_MM, axis=-1) < PATCH_RADIUS_MM
    outer = ndimage.distance_transform_edt(white < 0.5, VOXEL_MM) > VOXEL_MM
    lost = grey * (in_patch & outer & (white == 0))
    return replace(person, fractions={"CSF": fluid + lost, "GM": grey - lost, "WM": white})


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """`score` is a number that goes with the loss, and `coin` has nothing to do with it."""
    folder, lines = tmp_path_factory.mktemp("study"), ["subject,T1w,group,score,coin,site"]
    for number in range(2 * GROUP_SIZE):
        person, has_lost = make_phantom(number, VOXEL_MM), number >= GROUP_SIZE
        nib.save((thinned(person) if has_lost else person).scan(seed=number), folder / f"p{number}_T1w.nii")
        cells = "patient" if has_lost else "control", 10 * has_lost + number % 3, "ht"[number % 2], "abc"[number % 3]
        lines.append(",".join([f"p{number}", f"p{number}_T1w.nii", *map(str, cells)]))
    (folder / "people.csv").write_text("\n".join([*lines, "lost,lost_T1w.nii,control,1,h,a"]))
    mriseg.run_cohort(folder / "people.csv", folder / "out", space="MNI", thickness=True, progress=False)
    for scan in folder.glob("*.nii"):  # the recipes need only the results
        scan.unlink()
    return folder / "out"


@pytest.fixture
def recipe(out, monkeypatch, capsys):
    def run(formula, script="morphometry.py", options=("--permutations", "40")):
        monkeypatch.setattr(sys, "argv", [script, str(out), formula, *options])
        runpy.run_path(RECIPES / script, run_name="__main__")
        return capsys.readouterr().out

    return run


def significant_map(printed):
    return nib.load(printed.splitlines()[-1].replace("_map.png", "_significant.nii.gz"))


@pytest.mark.parametrize("formula", ["GM ~ group", "thickness ~ score + coin"])
def test_a_thinned_patch_is_found_and_nothing_else(recipe, formula):
    printed = recipe(formula)
    t_values = voxels(significant := significant_map(printed))
    places = nib.affines.apply_affine(significant.affine, np.argwhere(t_values))
    assert len(places) > 125  # a millilitre
    assert t_values.max() == 0
    # The template is a tenth larger than these heads, and the maps are smoothed.
    assert np.linalg.norm(places - 1.08 * PATCH_MM, axis=1).max() < PATCH_RADIUS_MM + 12
    assert "t in clusters" in printed and "Left out lost: failed" in printed


def test_a_map_without_a_cluster_says_so(recipe):
    printed = recipe("GM ~ coin + group")
    assert not voxels(significant_map(printed)).any()
    with Image.open(printed.splitlines()[-1]) as picture:
        assert "no cluster is significant" in picture.text["Title"] and picture.text["Title"] in printed


def test_the_cohorts_own_tables_show_the_thinned_lobe(recipe):
    printed = recipe("lobe_thickness ~ group", "compare_groups.py", ())
    found = {line.split()[0] for line in printed.splitlines() if "group[T.patient] " in line}
    assert found and found <= {"Left-Parietal-Lobe_thickness_mm", "Left-Frontal-Lobe_thickness_mm"}


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [("GM ~ site", "give --test one of site[T.b], site[T.c]"), ("GM ~ age", "`age` is not"), ("CSF ~ group", "no map")],
)
def test_a_design_that_cannot_be_tested_is_refused(recipe, capsys, formula, complaint):
    with pytest.raises(SystemExit, match="2"):
        recipe(formula)
    assert complaint in capsys.readouterr().err
