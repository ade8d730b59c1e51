"""`mriseg view`, with and without ITK-SNAP."""

from unittest.mock import Mock

import pytest

from mriseg.io import itksnap as viewer


def test_without_itksnap_it_says_where_to_get_it(cli, t1_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MRISEG_ITKSNAP", raising=False)
    monkeypatch.setattr(viewer, "_installed_copies", list)
    status, _, err = cli("view", t1_folder)
    (line,) = err.splitlines()
    assert status == 2
    assert "itksnap.org" in line and "sub-01.itksnap" in line


@pytest.mark.parametrize("member", ["", "sub-01_dseg.nii.gz"])
def test_itksnap_gets_the_workspace_of_a_folder_or_a_file(cli, t1_folder, monkeypatch, member):
    monkeypatch.setenv("MRISEG_ITKSNAP", "my-itksnap")
    monkeypatch.setattr(viewer.subprocess, "Popen", start := Mock())
    assert cli("view", t1_folder / member).status == 0
    assert start.call_args.args == (["my-itksnap", "-w", t1_folder / "sub-01.itksnap"],)


def test_the_structures_have_a_workspace_of_their_own(cli, t1_folder, monkeypatch):
    monkeypatch.setenv("MRISEG_ITKSNAP", "my-itksnap")
    monkeypatch.setattr(viewer.subprocess, "Popen", start := Mock())
    assert cli("view", t1_folder, "--show", "structures").status == 0
    assert start.call_args.args[0][-1] == t1_folder / "sub-01_desc-structures.itksnap"
