"""scripts/score_scans.py, on tables of the phantom."""

import csv
import runpy
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mriseg

script = runpy.run_path(Path(__file__).parents[2] / "scripts/score_scans.py")
main = script["main"]


@pytest.fixture
def score_scans(tmp_path, capsys):
    """Run on a table's text. Gives the exit status, Dice by case, clauses and tissue, and standard error."""

    def run(text, *options, encoding="utf-8"):
        (tmp_path / "cases.csv").write_bytes(text.encode(encoding))
        status = main([str(tmp_path / "cases.csv"), *options])
        out, err = capsys.readouterr()
        rows = csv.DictReader(out.splitlines(), delimiter="\t")
        return status, {(row["case"], row["clauses"], row["tissue"]): float(row["dice"]) for row in rows}, err

    return run


def test_a_spreadsheets_table_is_scored_past_a_failed_scan(score_scans, tmp_path, phantom, t1_file, t1_result):
    nib.save(phantom.image(phantom.labels), tmp_path / "truth; é.nii")
    rows = ["Scan;Reference ;Scan2", f'{t1_file};"truth; é.nii";absent.nii', ";;", f'{t1_file};"truth; é.nii";']
    status, dice, err = score_scans("\r\n".join(rows), encoding="utf-8-sig")
    expected = {
        (case, "all", tissue): overlap
        for case in ("2", "mean")
        for tissue, overlap in phantom.dice(t1_result.labels).items()
    }
    assert dice == pytest.approx(expected, abs=1e-4)
    assert status == 1
    assert "absent.nii" in err


def test_each_part_is_left_out_in_turn_where_a_flipped_reference_has_labels(score_scans, tmp_path, phantom):
    nib.save(phantom.scan(noise=0.12), t1_file := tmp_path / "noisy.nii")  # every clause then has work to do
    t1_result = mriseg.segment(t1_file)
    left_half = phantom.labels * (np.indices(phantom.mask.shape)[0] < 46).astype(np.uint8)
    nib.save(phantom.image(left_half).slicer[::-1], tmp_path / "half.nii")
    status, dice, _ = score_scans(f"scan\treference\n{t1_file}\thalf.nii\n", "--labelled-only", "--clauses")
    found, truth = t1_result.labels.get_fdata()[left_half > 0] == 2, left_half[left_half > 0] == 2
    assert status == 0
    assert dice["1", "all", "GM"] == pytest.approx(2 * np.sum(found & truth) / (found.sum() + truth.sum()), abs=1e-4)
    steps = [dice["1", clauses, "GM"] for clauses in ("all", "no-maps", "no-prior", "no-neighbours")]
    assert len(set(steps)) == 4
    assert min(*steps, dice["1", "type-1", "GM"]) > 0.92


def test_the_auroc_is_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    wrong = rng.random(500) < 0.2
    uncertainty = (rng.integers(6, size=500) + wrong).astype(np.uint8)
    assert script["auroc"](wrong, uncertainty) == pytest.approx(roc_auc_score(wrong, uncertainty))
    assert script["auroc"](np.zeros(500, bool), uncertainty) is None


def test_a_reference_of_other_structures_is_refused(score_scans, tmp_path, phantom, t1_file):
    nib.save(phantom.image(phantom.labels * 14), tmp_path / "aseg.nii")
    status, dice, err = score_scans(f"scan,reference\n{t1_file},aseg.nii\n")
    assert (status, dice) == (1, {})
    assert "1 CSF, 2 GM and 3 WM" in err


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [
        ("", "utf-8", "is empty"),
        ("scan,reference\na,b\n", "utf-16", "UTF-8"),
        ("image,truth\na,b\n", "utf-8", "no column called `scan`"),
        ("scan,reference\n", "utf-8", "lists no scans"),
        ("scan,reference\na,b\nc,\n", "utf-8", "line 3"),
    ],
)
def test_an_unusable_table_gets_one_line(score_scans, text, encoding, words):
    status, dice, err = score_scans(text, encoding=encoding)
    assert (status, dice, err.count("\n")) == (2, {}, 1)
    assert words in err
