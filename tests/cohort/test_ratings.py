"""OUT/qc.tsv, as people type it and as spreadsheets save it, and when a rating goes stale."""

import os

import pytest

from mriseg.cohort.ratings import take_up_ratings
from mriseg.errors import InputError

A, B = "sub-01/anat/sub-01", "007_mriseg/007"


def gather(out, text=None, labels=("L1", "L2"), made_at=0):
    """Each row's qc and note. qc.tsv is written at the time 100, and the labels at `made_at`."""
    if text is not None:
        (out / "qc.tsv").write_bytes(text.encode())
        os.utime(out / "qc.tsv", (100, 100))
    for result in (A, B):
        (path := out / f"{result}_dseg.nii.gz").parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (made_at, made_at))
    rows = [
        {"result": mark and result, "labels_id": mark, "qc": None, "qc_note": None}
        for result, mark in zip((A, B), labels, strict=True)
    ]
    take_up_ratings(out, rows)
    return [(row["qc"], row["qc_note"]) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        f"result\tqc\tnote\n{A}\tpass\t\n{B}\tfail\t-blurred, badly\n",
        f'\ufeffResult,QC,Notes\r\n{A},PASS,\r\n{B},Failed,"-blurred,\r\nbadly"\r\n,,\r\n',
        f"QC of March\n\nnote;qc;result;rater\nn/a;Pass ;sub-01\\anat\\SUB-01;AB\n'-blurred, badly;fail;{B};AB",
        "result\tqc\tnote\nsub-01\tpass\n007\tfail\t-blurred, badly\nsub-01\tpass\n",
    ],
)
def test_typed_and_saved_forms_read_alike(tmp_path, text):
    assert gather(tmp_path, text) == [("pass", None), ("fail", "-blurred, badly")]
    assert (tmp_path / "qc.tsv").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"result\tqc\n{A}\tmaybe\n", "line 2 has 'maybe' for qc; write pass or fail"),
        (f"result\tqc\n{A}\tpass\nsub-01\tfail\n", "line 3 rates sub-01 again, and differently"),
        ("result\tqc\n\tfail\n", "line 2 names no result"),
        (f"result\trating\n{A}\tpass\n", "has no column called `qc`"),
        ("subject\tqc\n01\tpass\n", "has no column called `result`"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"^qc.tsv: {cause}"):
        gather(tmp_path, text)


def test_an_unknown_result_and_a_misnamed_file_are_named(tmp_path, caplog):
    (tmp_path / "qc (1).tsv").touch()
    assert gather(tmp_path, "result\tqc\nsub-99\tfail\n") == [(None, None)] * 2
    assert "does not have: sub-99" in caplog.text and "qc (1).tsv is not read" in caplog.text


def test_a_typed_rating_goes_stale_with_its_labels_until_it_is_given_again(tmp_path):
    gather(tmp_path, f"result\tqc\tnote\n{A}\tpass\n{B}\tpass\n")
    assert gather(tmp_path, labels=(None, "L2")) == [(None, None), ("pass", None)]
    for _ in range(2):
        assert gather(tmp_path, labels=("L3", "L2")) == [("stale", None), ("pass", None)]
    again = f"result\tqc\tnote\n{A}\tpass\tseen again\n"
    assert gather(tmp_path, again, labels=("L3", "L2"))[0] == ("pass", "seen again")


@pytest.mark.parametrize("listed_before", [True, False])
@pytest.mark.parametrize(("made_at", "expected"), [(50, "pass"), (150, "stale")])
def test_a_new_rating_is_of_the_labels_that_were_there_when_it_was_typed(tmp_path, listed_before, made_at, expected):
    if listed_before:
        gather(tmp_path)
    assert gather(tmp_path, f"result\tqc\n{A}\tpass\n", ("L3", "L2"), made_at)[0][0] == expected


def test_ratings_that_a_new_file_drops_are_kept_once(tmp_path):
    gather(tmp_path, both := f"result\tqc\n{A}\tpass\n{B}\tfail\n")
    for _ in range(2):
        assert gather(tmp_path, f"result\tqc\n{A}\tpass\n")[1] == (None, None)
    assert [path.read_text() for path in tmp_path.glob("qc_kept-*")] == [both]
