"""Stored files pass through one versioned gate, and the summary through its types."""

import json
import shutil

import pytest

import mriseg
from mriseg.io.results.formats import MIGRATIONS, Stored, current_version, stamped, upgraded


@pytest.fixture
def folder(t1_folder, tmp_path):
    return shutil.copytree(t1_folder, tmp_path / "result")


def change(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_migrations_run_in_order_from_the_stored_version(monkeypatch):
    steps = {1: lambda old: {"n": old["n"] + 1}, 2: lambda old: {"n": old["n"] * 10}}
    monkeypatch.setitem(MIGRATIONS, Stored.COHORT_RECORD, steps)
    assert upgraded(Stored.COHORT_RECORD, {"n": 1}) == {"n": 20}
    assert upgraded(Stored.COHORT_RECORD, {"format_version": 2, "n": 1}) == {"n": 10}
    assert upgraded(Stored.COHORT_RECORD, stamped(Stored.COHORT_RECORD, {"n": 1})) == {"n": 1}


def test_evidence_is_migrated_once(folder, tmp_path, monkeypatch):
    calls = []
    step = {current_version(Stored.EVIDENCE): lambda arrays: calls.append(1) or arrays}
    monkeypatch.setitem(MIGRATIONS, Stored.EVIDENCE, MIGRATIONS[Stored.EVIDENCE] | step)
    copy = mriseg.load(folder).save(tmp_path / "copy")
    mriseg.load(copy).evidence()
    assert calls == [1]
    monkeypatch.undo()
    with pytest.raises(mriseg.InputError, match="newer mriseg"):
        mriseg.load(copy).evidence()


@pytest.mark.parametrize("name", ["summary", "model"])
@pytest.mark.parametrize(("version", "cause"), [(99, "newer mriseg"), (0, "not an mriseg"), ("1", "not an mriseg")])
def test_an_unknown_version_is_refused(folder, name, version, cause):
    change(folder / f"sub-01_{name}.json", format_version=version)
    with pytest.raises(mriseg.InputError, match=f"sub-01_{name}.json: .*{cause}"):
        mriseg.load(folder)


@pytest.mark.parametrize(
    "changes", [{"edited_ml": -1}, {"flags": "none"}, {"inputs": []}, {"format_version": 1, "flags": 3}]
)
def test_a_damaged_summary_is_refused(folder, changes):
    change(folder / "sub-01_summary.json", **changes)
    with pytest.raises(mriseg.InputError, match="the summary is damaged"):
        mriseg.load(folder)


def test_the_summary_is_the_files_content_in_its_order_with_a_users_notes(folder):
    change(path := folder / "sub-01_summary.json", note="rescanned")
    assert json.dumps(mriseg.load(folder).summary) == path.read_text()


def test_changing_the_dictionary_does_not_change_the_result(folder):
    result = mriseg.load(folder)
    result.summary["tissues"]["GM"]["volume_ml"] = 0
    assert result.volumes_ml["GM"] > 0
