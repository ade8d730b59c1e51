"""pipelines/compare_groups.py, on phantoms whose groups differ in grey matter."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from studies import person, save_bids

import mriseg

RECIPE = Path(__file__).parents[2] / "pipelines/compare_groups.py"


def test_the_true_difference_is_found_and_plotted(tmp_path):
    bids = save_bids(tmp_path / "bids", "1234")
    (bids / "participants.tsv").write_text("participant_id\tgroup\nsub-1\ta\nsub-2\ta\nsub-3\tb\nsub-4\tb\n")
    run = subprocess.run([sys.executable, RECIPE, bids, tmp_path / "out"], capture_output=True, text=True, check=True)
    difference, p_value = map(float, re.fullmatch(r"GM_ml, b minus a: (\S+) .* p = (\S+)\n", run.stdout).groups())
    grey = [person(number).volumes_ml["GM"] for number in range(4)]
    assert difference == pytest.approx((sum(grey[2:]) - sum(grey[:2])) / 2, abs=10)
    assert p_value < 0.05
    with Image.open(tmp_path / "out/figures/GM_ml.png") as plot:
        assert any(red > blue + 100 for _, (red, _, blue, _) in plot.getcolors(10**6))  # the second group's dots


def test_results_of_other_options_are_used_as_they_are(tmp_path):
    bids, out = save_bids(tmp_path / "bids", "1234"), tmp_path / "out"
    (bids / "participants.tsv").write_text("participant_id\tgroup\nsub-1\ta\nsub-2\ta\nsub-3\tb\nsub-4\tb\n")
    grey = mriseg.run_cohort(bids, out, atlas=False, jobs=1, progress=False)["GM_ml"]
    before = {path: path.read_bytes() for path in out.glob("sub-*/anat/*")}
    run = subprocess.run([sys.executable, RECIPE, bids, out], capture_output=True, text=True, check=True)
    assert f"b minus a: {grey[2:].mean() - grey[:2].mean():+.1f} " in run.stdout
    assert {path: path.read_bytes() for path in out.glob("sub-*/anat/*")} == before

    ages = "participant_id\tgroup\tage\nsub-1\ta\t70\nsub-2\ta\t71,5\nsub-3\tb\t89+\nsub-4\tb\t80,5\n"
    (bids / "participants.tsv").write_text(ages)
    run = subprocess.run([*run.args, "--measure", "age"], capture_output=True, text=True, check=True)
    assert run.stdout.startswith("age, b minus a: +14.0 ")
