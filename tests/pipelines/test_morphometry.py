"""pipelines/morphometry.py, on phantoms of which some have lost cortex in one place."""

import runpy
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from phantom import make_phantom, voxels

RECIPE = Path(__file__).parents[2] / "pipelines/morphometry.py"
PATCH_MM, PATCH_RADIUS_MM = np.array([-45, -20, 35]), 25
GROUP_SIZE, VOXEL_MM = 5, 3.0
AGES = [(60, "60"), (89, "89+"), (71.5, "71,5"), (63, "63"), (64, "64"), (66, "66"), ("n/a", "NaN"), (58, "58")]


def thinned(person):
    """In the patch, the outer part of the cortex, furthest from the white matter, has turned to fluid."""
    fluid, grey, white = person.fractions.values()
    places = nib.affines.apply_affine(person.affine, np.moveaxis(np.indices(grey.shape), 0, -1))
    in_patch = np.linalg.norm(places - PATCH_MM, axis=-1) < PATCH_RADIUS_MM
    outer = ndimage.distance_transform_edt(white < 0.5, VOXEL_MM) > VOXEL_MM
    lost = grey * (in_patch & outer & (white == 0))
    return replace(person, fractions={"CSF": fluid + lost, "GM": grey - lost, "WM": white})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two studies that share their controls. The others are the same people, with and without the loss."""
    folder = tmp_path_factory.mktemp("study")
    controls, others = (
        [make_phantom(first + number, VOXEL_MM) for number in range(GROUP_SIZE)] for first in (0, GROUP_SIZE)
    )
    people = [(person, "control,control") for person in controls]
    people += [(thinned(person), "patient,") for person in others] + [(person, ",patient") for person in others]
    lines = ["subject,T1w,loss,no_loss,age,typed_age,worded_age,born"]
    for number, (person, groups) in enumerate(people):
        nib.save(person.scan(seed=number), folder / f"p{number}_T1w.nii")
        age, typed = AGES[number % len(AGES)]
        covariates = f'{age},"{typed}",{"sixty" if number == 2 else age},19{40 + number}-01-01'
        lines.append(f"p{number},p{number}_T1w.nii,{groups},{covariates}")
    (folder / "people.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture
def recipe(study, monkeypatch):
    def run(*options):
        arguments = [RECIPE, study / "people.csv", study / "out", "--permutations", 50, *options]
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        runpy.run_path(RECIPE)
        return nib.load(study / "out/figures/GM_significant.nii.gz")

    return run


def test_a_thinned_patch_is_found_and_nothing_else(recipe, capsys):
    significant = recipe("--by", "loss")
    t_values = voxels(significant)
    places = nib.affines.apply_affine(significant.affine, np.argwhere(t_values))
    assert len(places) > 125  # a millilitre
    assert t_values.max() == 0
    # The template is a tenth larger than these heads, and the maps are smoothed.
    assert np.linalg.norm(places - 1.08 * PATCH_MM, axis=1).max() < PATCH_RADIUS_MM + 12
    assert "GM, patient minus control:\n" in capsys.readouterr().out


def test_nothing_is_found_when_nobody_was_thinned(recipe, capsys):
    assert not voxels(recipe("--by", "no_loss", "--covariate", "age")).any()
    assert "no cluster is significant" in capsys.readouterr().out


def test_ages_as_people_type_them_give_the_map_of_clean_ones(recipe, study):
    maps = []
    for column in ("age", "typed_age"):
        recipe("--by", "loss", "--covariate", column)
        maps.append(voxels(nib.load(study / "out/figures/GM_t.nii.gz")))
    assert maps[0].any() and np.array_equal(*maps)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--by", "age"], "two groups"),
        (["--by", "loss", "--covariate", "loss"], "repeat"),
        (["--by", "loss", "--covariate", "worded_age"], "'sixty' among numbers"),
        (["--by", "loss", "--covariate", "born"], "10 categories in 10 people"),
    ],
)
def test_a_design_that_cannot_be_tested_is_refused(recipe, capsys, options, complaint):
    with pytest.raises(SystemExit, match="2"):
        recipe(*options)
    assert complaint in capsys.readouterr().err
