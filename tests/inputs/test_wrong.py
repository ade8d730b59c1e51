"""Input that can be read, but would give a wrong result."""

import nibabel as nib
import numpy as np
import pytest

from phantom import make_phantom

EITHER_WAY = pytest.mark.parametrize("options", [[], ["--no-atlas"]])


def test_contrasts_that_do_not_overlap(person, t1, write, refusal):
    far = nib.affines.from_matvec(np.eye(3), [500, 0, 0]) @ person.affine
    line = refusal(write(t1), write(nib.Nifti1Image(t1, far), "far.nii"), "--no-atlas")
    assert "far.nii: does not overlap" in line


@pytest.mark.parametrize("count", [2, 30])
def test_a_wildcard_over_people_points_to_cohort(count, t1, write, refusal):
    paths = [write(t1[::2, ::2, ::2] + number, f"sub-{number:02}.nii.gz") for number in range(count)]
    assert "mriseg cohort" in refusal(*paths)


@EITHER_WAY
def test_different_people_are_told_apart_by_their_anatomy(options, t1, write, refusal):
    line = refusal(write(t1, "ann.nii"), write(make_phantom(1, 3.0).scan(), "bob.nii"), *options)
    assert "bob.nii" in line and "mriseg cohort" in line


def test_a_repeat_of_one_contrast_is_accepted(person, t1, write, segmented):
    runs = write(t1, "sub-01_run-1_T1w.nii"), write(person.scan(seed=1), "sub-01_run-2_T1w.nii")
    assert min(person.dice(segmented(*runs, "--no-atlas")[0]).values()) > 0.9


def test_the_same_file_twice(t1, write, refusal):
    assert "is the same image" in refusal(path := write(t1), path)


def test_noise_without_the_atlas(person, t1, write, refusal):
    noise = np.random.default_rng(0).rayleigh(100, t1.shape)
    for part in (noise, noise * person.mask, noise[:, :, 0]):
        assert "noise" in refusal(write(part), "--no-atlas")
    assert "hiss.nii" in refusal(write(t1), write(noise, "hiss.nii"), "--no-atlas")


@EITHER_WAY
def test_a_mask_of_one_tissue_is_explained(options, person, t1, write, refusal):
    # Complaint 10: a class collapses.
    assert "single tissue" in refusal(write(t1), "--mask", write(person.fractions["WM"] == 1, "wm.nii"), *options)


def test_masks_of_a_few_voxels_and_of_everything(person, write, refusal):
    # Complaints 22 and 25: a side input is checked, and so is its volume.
    head, mask = write(person.scan(skull=True)), np.zeros_like(person.mask)
    mask[30:32, 30:32, 30:32] = True
    assert "roi.nii: the mask covers only 8 voxels" in refusal(head, "--mask", write(mask, "roi.nii"))
    assert "more than any brain" in refusal(head, "--mask", write(~mask, "all.nii"))


def test_a_wrong_voxel_size_is_named(t1, write, refusal):
    assert "voxel size" in refusal(write(nib.Nifti1Image(t1, np.diag([90, 90, 90, 1]))))
    # Complaint 18.
    content = bytearray((path := write(t1)).read_bytes())
    content[80:84] = bytes(4)
    path.write_bytes(content)
    assert "pixdim[1] is 0" in refusal(path)


def test_an_unwritable_folder_is_reported_before_any_work(cli, t1, write):
    status, _, err = cli("segment", path := write(t1), "-o", path / "out")
    (line,) = err.splitlines()  # so no step was announced
    assert status == 2 and "cannot be written" in line


@pytest.mark.parametrize("step", ["api.subject.prepare", "api.segmentation.classify", "api.outputs.result_files"])
def test_running_out_of_memory_is_one_line(step, t1, write, refusal, monkeypatch):
    # Complaint 23.
    monkeypatch.setattr(f"mriseg.{step}", lambda *_, **__: np.empty(1 << 60, np.uint8))
    assert "out of memory" in refusal(write(t1), "--no-atlas")
