"""One phantom and its results, made once. Tests share them, so copy a folder before changing it."""

import gc
import locale
from typing import NamedTuple

import nibabel as nib
import pytest

import mriseg
from mriseg import parallel
from mriseg.cli import main
from mriseg.memory import reuse_freed_memory

from phantom import make_phantom

reuse_freed_memory()  # as the command does, which saves a tenth of the time


def pytest_collection_finish(session):
    gc.freeze()  # the imported libraries hold no garbage, and searching them again and again is slow
    if hasattr(session.config, "workerinput"):  # the workers already fill the cores; tests of threads ask for them
        parallel.MOST_THREADS = 1


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def own_locale():
    """Writing DICOM through SimpleITK leaves the whole process in the C locale."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.fixture(scope="session")
def phantom():
    return make_phantom()


@pytest.fixture(scope="session")
def t1_file(phantom, tmp_path_factory):
    """The phantom's stripped T1w, as sub-01_T1w.nii.gz."""
    path = tmp_path_factory.mktemp("scans") / "sub-01_T1w.nii.gz"
    nib.save(phantom.scan("T1w"), path)
    return path


@pytest.fixture(scope="session")
def t1_result(t1_file):
    return mriseg.segment(t1_file)


@pytest.fixture(scope="session")
def t1_folder(t1_result, tmp_path_factory):
    return t1_result.save(tmp_path_factory.mktemp("results") / "sub-01_mriseg")


@pytest.fixture(scope="session")
def head_result(phantom):
    """Of the T1w with its skull and scalp."""
    return mriseg.segment(phantom.scan("T1w", skull=True))


@pytest.fixture(scope="session")
def three_contrast_result(phantom):
    return mriseg.segment([phantom.scan(contrast) for contrast in ("T1w", "T2w", "PDw")])


@pytest.fixture
def cli(capfd):
    """Run the command line in this process."""

    def run(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capfd.readouterr())

    return run
