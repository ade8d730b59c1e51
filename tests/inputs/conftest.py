"""A coarse phantom, and the command line as a researcher meets it.

A comment such as `Complaint 12` numbers one of the faults that users have reported in other segmenters. Those not
marked here are tested elsewhere: 1, 5 and 6 (names and values of tissues) and 26 (accuracy) in tests/api, and 7
(identical reruns) in tests/cli.
"""

import shutil

import nibabel as nib
import pytest

import mriseg

from phantom import make_phantom, voxels


@pytest.fixture(scope="session")
def person():
    return make_phantom(voxel_mm=3.0)


@pytest.fixture
def t1(person):
    return voxels(person.scan())


@pytest.fixture(scope="session")
def clean(person):
    return mriseg.segment(person.scan())


@pytest.fixture
def folder(clean, tmp_path):
    """A saved result with the stem `image`."""
    return clean.save(tmp_path / "result")


@pytest.fixture
def write(person, tmp_path):
    """Save an image, or an array on the phantom's grid."""

    def save(image, name="scan_T1w.nii"):
        nib.save(image if isinstance(image, nib.Nifti1Image) else person.image(image), tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def segmented(cli, tmp_path, recwarn):
    """Run `mriseg segment`, and give its labels and standard error."""

    def run(*arguments):
        shutil.rmtree(out := tmp_path / "out", ignore_errors=True)
        status, _, err = cli("segment", *arguments, "-o", out, "--quiet")
        assert status == 0, err
        assert not [warning for warning in recwarn if warning.category is RuntimeWarning]
        (labels,) = (
            path
            for path in out.glob("*_dseg.nii.gz")
            if not path.name.endswith(("-structures_dseg.nii.gz", "-cortex_dseg.nii.gz"))
        )
        return nib.load(labels), err

    return run


@pytest.fixture
def refusal(cli, tmp_path, recwarn):
    """Run `mriseg segment`, and give the one line with which it refuses."""

    def run(*arguments):
        status, out, err = cli("segment", *arguments, "-o", tmp_path / "refused", "--quiet")
        (line,) = (line for line in err.splitlines() if not line.startswith("warning: "))
        assert (status, out) == (2, "") and "; " in line
        assert not (tmp_path / "refused").exists()
        assert not [warning for warning in recwarn if warning.category is RuntimeWarning]
        return line

    return run
