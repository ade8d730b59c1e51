"""Folders as TemplateFlow lays them out."""

import nibabel as nib
import numpy as np
import pytest

from mriseg import InputError
from mriseg.io.atlas_files import find_atlas_files
from mriseg.io.atlas_reader import read_atlas

from own_atlas import write_atlas

NEEDED = ("T1w", "desc-brain_mask", "label-CSF_probseg", "label-GM_probseg", "label-WM_probseg")


def fill(folder, endings, prefix="tpl-X", content=b"image"):
    for ending in endings:
        (folder / f"{prefix}_{ending}{'' if ending.endswith('.tsv') else '.nii.gz'}").write_bytes(content)


@pytest.mark.parametrize("missing", NEEDED)
def test_a_missing_file_is_named(cli, t1_file, tmp_path, missing):
    fill(tmp_path, set(NEEDED) - {missing})
    outcome = cli("segment", t1_file, "--atlas", tmp_path, "-o", tmp_path / "out")
    assert outcome.status and f"lacks tpl-X_{missing}.nii.gz" in outcome.err


def test_the_first_resolution_that_was_downloaded_is_taken(tmp_path):
    fill(tmp_path, NEEDED, "tpl-X_cohort-2_res-1", b"")
    with pytest.raises(InputError, match=r"res-1_T1w\.nii\.gz is empty"):
        find_atlas_files(tmp_path)
    for resolution in (2, 10):
        fill(tmp_path, (*NEEDED, "PD", "desc-brain_T1w", "hemi-L_desc-brain_mask"), f"tpl-X_cohort-2_res-{resolution}")
    files = find_atlas_files(tmp_path)
    names = [path.name for path in (files.template, files.mask, *files.tissues)]
    assert names == [f"tpl-X_cohort-2_res-2_{ending}.nii.gz" for ending in NEEDED]


def test_either_entity_can_name_a_tissue_or_the_mask(tmp_path):
    fill(tmp_path, ("UNIT1", "label-brain_mask", "desc-CSF_probseg", "desc-GM_probseg", "desc-WM_probseg"))
    assert find_atlas_files(tmp_path).tissues[1].name == "tpl-X_desc-GM_probseg.nii.gz"


def test_cohorts_are_never_mixed(tmp_path):
    (tmp_path / "cohort-1").mkdir()
    with pytest.raises(InputError, match="such as cohort-1"):
        find_atlas_files(tmp_path)
    fill(tmp_path, NEEDED[:2], "tpl-X_cohort-1")
    fill(tmp_path, NEEDED[2:], "tpl-X_cohort-2")
    with pytest.raises(InputError, match="both cohort-1 and cohort-2"):
        find_atlas_files(tmp_path)


def test_regions_need_a_table_and_no_rival(tmp_path):
    fill(tmp_path, (*NEEDED, "dseg"))
    assert "no .tsv" in find_atlas_files(tmp_path).unused_regions
    fill(tmp_path, ("res-1_atlas-A_dseg", "res-2_atlas-A_dseg", "atlas-A_dseg.tsv"))
    assert find_atlas_files(tmp_path).regions.name == "tpl-X_res-1_atlas-A_dseg.nii.gz"
    fill(tmp_path, ("atlas-B_dseg", "atlas-B_dseg.tsv"))
    files = find_atlas_files(tmp_path)
    assert files.regions is None and "keep one" in files.unused_regions


@pytest.mark.parametrize("ending", ["T1w", "label-WM_probseg"])
def test_a_file_in_another_space_is_named(tmp_path, ending):
    path = write_atlas(tmp_path, 0.3) / f"tpl-Small_{ending}.nii.gz"
    nib.save(nib.Nifti1Image(nib.load(path).get_fdata(), nib.affines.from_matvec(np.eye(3), (500, 0, 0))), path)
    with pytest.raises(InputError, match=f"{path.name}: .*space"):
        read_atlas(tmp_path)
