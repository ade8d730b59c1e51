"""Nothing is lost, and nothing looks complete that is not."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mriseg.errors import InputError, OutputError
from mriseg.io import check_destination, find_result, publish, read_json
from mriseg.io.results.store import finish_interrupted
from mriseg.io.whole_file import check_file_destination

LABELS, MASK, SUMMARY = "sub-01_dseg.nii.gz", "sub-01_desc-brain_mask.nii.gz", "sub-01_summary.json"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


def run(folder, mark, *extra, stem="sub-01", overwrite=True, inputs=()):
    """Publish files that all hold `mark`."""
    files = {stem + ending: mark.encode() for ending in ("_dseg.nii.gz", "_desc-brain_mask.nii.gz", *extra)}
    check_destination(folder, stem, overwrite=overwrite, inputs=inputs)
    return publish(folder, stem, files, {"run": mark}, overwrite=overwrite, inputs=inputs)


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def complete_run(folder):
    """The mark of the result in the folder, once its summary is seen to be true."""
    summary = json.loads((folder / SUMMARY).read_text())
    for name, digest in summary["files"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
    return summary["run"]


def test_a_clean_run_leaves_only_its_files_and_is_not_replaced_unasked(tmp_path):
    folder = tmp_path / "new" / "out"
    check_destination(folder, "sub-01", overwrite=False, inputs=[None])
    assert held(tmp_path) == {}
    assert run(folder, "one", overwrite=False) == []
    before = held(folder)
    assert before.keys() == {LABELS, MASK, SUMMARY} and complete_run(folder) == "one"
    with pytest.raises(OutputError, match="--overwrite"):
        check_destination(folder, "sub-01", overwrite=False, inputs=[])
    with pytest.raises(OutputError, match="--overwrite"):
        publish(folder, "sub-01", {LABELS: b"two"}, {}, overwrite=False, inputs=[])
    assert held(folder) == before


def test_overwriting_removes_stale_files_and_nobody_elses(tmp_path):
    run(tmp_path, "session", "_stale.txt", stem="sub-01_ses-1")
    (tmp_path / "sub-01_notes.txt").write_text("mine")
    others = held(tmp_path)
    run(tmp_path, "one", "_stale.txt")
    assert run(tmp_path, "two") == []
    assert complete_run(tmp_path) == "two"
    assert {name: text for name, text in held(tmp_path).items() if name not in (LABELS, MASK, SUMMARY)} == others


def test_every_edit_is_kept_under_a_new_name(tmp_path):
    run(tmp_path, "one")
    for number in (1, 2):
        (tmp_path / LABELS).write_text(f"edit {number}")
        (notice,) = run(tmp_path, "again")
        assert LABELS in notice and f"sub-01_dseg_kept-{number}.nii.gz" in notice
    assert sorted(path.read_text() for path in tmp_path.glob("*kept*")) == ["edit 1", "edit 2"]
    assert [path.read_text() for path in tmp_path.glob("*_dseg.nii.gz")] == ["again"]


@pytest.mark.parametrize("name", [LABELS, MASK, SUMMARY])
def test_another_programs_file_in_the_way_is_kept(name, tmp_path):
    (tmp_path / name).write_text("theirs")
    with pytest.raises(OutputError, match=name):
        run(tmp_path, "one", overwrite=False)
    assert len(run(tmp_path, "one")) == 1 and complete_run(tmp_path) == "one"
    assert [path.read_text() for path in tmp_path.glob("*kept*")] == ["theirs"]


def test_an_edited_mask_given_as_input_stays_put_and_outlives_later_runs(tmp_path):
    run(folder := tmp_path / "out", "one")
    (folder / MASK).write_text("edited")
    (link := tmp_path / "link.nii.gz").symlink_to(folder / MASK)
    assert "input" in run(folder, "two", inputs=[link])[0]
    assert link.read_text() == "edited" and complete_run(folder) == "two" and len(held(folder)) == 3
    run(folder, "three")
    assert (folder / "sub-01_desc-brain_mask_kept-1.nii.gz").read_text() == "edited"


def test_an_input_that_must_be_replaced_stops_the_run_early(tmp_path):
    run(tmp_path, "one")
    with pytest.raises(OutputError, match="is an input"):
        check_destination(tmp_path, "sub-01", overwrite=True, inputs=[tmp_path / LABELS])


def test_a_summary_cannot_claim_files_outside_its_result(tmp_path):
    (folder := tmp_path / "out").mkdir()
    names = ["../sub-01_outside.txt", "thesis.txt"]
    for name in names:
        (folder / name).write_text("mine")
    (folder / SUMMARY).write_text(json.dumps({"files": dict.fromkeys(names, hashlib.sha256(b"mine").hexdigest())}))
    run(folder, "one")
    assert [(folder / name).read_text() for name in names] == ["mine", "mine"]


def test_an_unwritable_folder_is_reported_before_the_work(tmp_path):
    (tmp_path / "file").write_text("x")
    for folder in (tmp_path / "file", tmp_path / "file" / "out"):
        with pytest.raises(OutputError, match="cannot be written"):
            check_destination(folder, "sub-01", overwrite=True, inputs=[])


@pytest.mark.parametrize("failing", [LABELS, SUMMARY])
def test_a_rename_that_fails_restores_the_old_result(failing, tmp_path, monkeypatch):
    run(tmp_path, "one")
    (tmp_path / MASK).write_text("edited")
    before, replace = held(tmp_path), Path.replace

    def refuse_arrival(source, target):
        if source.name.startswith("new-") and target.name == failing:
            raise PermissionError(13, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_arrival)
    with pytest.raises(OutputError, match="in use"):
        run(tmp_path, "two")
    assert held(tmp_path) == before


IN_ANOTHER_PROCESS = """
import os, resource, shutil, signal, sys, time
import filelock
from mriseg.errors import OutputError
from mriseg.io import publish

def run(folder, mark, overwrite=True, size=1):
    files = dict.fromkeys(["sub-01_dseg.nii.gz", "sub-01_desc-brain_mask.nii.gz"], mark.encode() * size)
    try:
        publish(folder, "sub-01", files, {"run": mark}, overwrite=overwrite, inputs=[])
    except OutputError as error:
        os.write(1, f"{error}\\n".encode())

def before_each(events, action):
    sys.addaudithook(lambda event, _: action() if event in events else None)
"""

KILLED_AT_EVERY_STEP = """
for step in range(1000):
    folder = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-killed-{step}")
    if not os.fork():
        countdown = iter(range(step, -1, -1))
        events = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir")
        before_each(events, lambda: next(countdown) or os.kill(os.getpid(), signal.SIGKILL))
        run(folder, "two")
        os._exit(0)
    if not os.wait()[1]:
        break
"""

RACING = """
for mark in "abcd":
    if not os.fork():
        before_each(("os.rename",), lambda: time.sleep(0.005))
        run(sys.argv[1], mark, overwrite=sys.argv[2] == "True")
        os._exit(0)
assert not any(os.wait()[1] for _ in "abcd")
"""


@posix_only
def test_a_kill_at_any_step_leaves_one_run_and_the_next_clears_up(tmp_path, run_python):
    run(start := tmp_path / "out", "one", "_stale.txt")
    (start / "sub-01_stale.txt").write_text("edited")
    run_python(IN_ANOTHER_PROCESS + KILLED_AT_EVERY_STEP, start)
    outcomes = set()
    for folder in tmp_path.glob("out-killed-*"):
        assert len({path.read_text() for path in folder.rglob("*.nii.gz")}) <= 1
        outcome = json.loads((folder / SUMMARY).read_text())["run"] if (folder / SUMMARY).exists() else None
        assert outcome is None or (folder / LABELS).read_text() == (folder / MASK).read_text() == outcome
        outcomes.add(outcome)
        run(folder, "three", overwrite=outcome is not None)
        assert complete_run(folder) == "three"
        assert held(folder).keys() == {LABELS, MASK, SUMMARY, "sub-01_stale_kept-1.txt"}
    assert outcomes == {"one", None, "two"}


@posix_only
def test_a_full_disk_leaves_the_old_result(tmp_path, run_python):
    run(tmp_path, "one")
    before = held(tmp_path)
    script = "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); run(sys.argv[1], 'two', size=9999)"
    assert "cannot be written" in run_python(IN_ANOTHER_PROCESS + script, tmp_path)
    assert held(tmp_path) == before


@posix_only
@pytest.mark.parametrize(("overwrite", "refusals"), [(True, 0), (False, 3)])
def test_runs_into_one_folder_do_not_mix(overwrite, refusals, tmp_path, run_python):
    lines = run_python(IN_ANOTHER_PROCESS + RACING, tmp_path, overwrite).splitlines()
    assert ["--overwrite" in line for line in lines] == [True] * refusals
    assert held(tmp_path).keys() == {LABELS, MASK, SUMMARY}
    assert held(tmp_path)[LABELS] == held(tmp_path)[MASK] == complete_run(tmp_path)


def test_finding_a_result(tmp_path, refused):
    refused(tmp_path, "no complete result", find_result)
    refused(tmp_path / "absent", "does not exist", find_result)
    run(tmp_path, "one", ".itksnap")
    (tmp_path / "other_summary.json").write_text("{}")
    for name in ("", LABELS, SUMMARY, "sub-01.itksnap"):
        assert find_result(tmp_path / name) == (tmp_path, "sub-01")
    run(tmp_path, "two", stem="sub-01_ses-1")
    refused(tmp_path, "2 results (sub-01_ses-1, sub-01)", find_result)
    labels = tmp_path / "sub-01_ses-1_dseg.nii.gz"
    assert find_result(labels) == (tmp_path, "sub-01_ses-1")
    (tmp_path / "sub-01_ses-1_summary.json").unlink()
    refused(labels, "not part of a complete result", find_result)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"a": ', "not valid JSON"), (b"\x1f\x8b\x08", "not valid JSON"), (b"[" * 99_999, "JSON"), (b"[]", "object")],
    ids=["cut", "binary", "deep", "list"],
)
def test_malformed_json(content, cause, save, refused):
    assert "model" in refused(save(content, "x.json"), cause, lambda path: read_json(path, "model"))


KEYS = st.sampled_from(["files", "supplied_files", LABELS, SUMMARY, "sub-01_\0", "sub-01_" + "x" * 300, ".."])
VALUES = st.recursive(st.none() | st.floats() | KEYS, lambda inner: st.lists(inner, max_size=3), max_leaves=4)
SUMMARIES = st.fixed_dictionaries({"files": st.dictionaries(KEYS, VALUES) | VALUES, "supplied_files": VALUES})


@settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(content=st.binary() | SUMMARIES.map(lambda summary: json.dumps(summary).encode()))
def test_no_damaged_summary_crashes_or_costs_a_file(content, tmp_path):
    shutil.rmtree(folder := tmp_path / "out", ignore_errors=True)
    run(folder, "one")
    (folder / SUMMARY).write_bytes(content)
    with contextlib.suppress(InputError):
        assert find_result(folder) == (folder, "sub-01")
    run(folder, "two")
    assert complete_run(folder) == "two" and (folder / "sub-01_dseg_kept-1.nii.gz").read_text() == "one"


@pytest.mark.parametrize(
    "check",
    [
        lambda folder: check_destination(folder, "sub-01", overwrite=False, inputs=[]),
        lambda folder: check_file_destination(folder / "model.json", overwrite=False),
    ],
)
def test_a_read_only_folder_is_tried_once(check, tmp_path, monkeypatch):
    """As on Windows, where os.access calls every folder writable, and tempfile then tries name after name."""
    tries = []

    def refuse(path, *_):
        tries.append(path)
        assert len(tries) == 1
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="Access is denied"):
        patch.setattr(os, "open", refuse)
        patch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
        check(tmp_path)


@posix_only
def test_a_killed_run_can_be_finished_and_keeps_an_edit_made_meanwhile(tmp_path, run_python):
    run(start := tmp_path / "out", "one")
    run_python(IN_ANOTHER_PROCESS + KILLED_AT_EVERY_STEP, start)
    cut_short = [folder for folder in tmp_path.glob("out-killed-*") if not (folder / SUMMARY).exists()]
    assert len(cut_short) >= 5
    for folder in cut_short:
        (folder / LABELS).write_text("edited")
        finish_interrupted(folder)
        assert json.loads((folder / SUMMARY).read_text())["run"] == (folder / MASK).read_text() == "two"
        assert "edited" in held(folder).values()


def test_ctrl_c_just_after_a_rename_restores_the_old_result(tmp_path, monkeypatch):
    run(tmp_path, "one")
    before, replace = held(tmp_path), Path.replace

    def interrupted(source, target):
        replace(source, target)
        if source.name == SUMMARY:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "two")
    assert held(tmp_path) == before
