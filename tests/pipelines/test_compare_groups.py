"""pipelines/compare_groups.py, on the tables of generated cohorts with known effects."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mriseg.atlas.harvard_oxford import PARCELS
from mriseg.atlas.icbm152 import REGIONS

RECIPE = Path(__file__).parents[2] / "pipelines/compare_groups.py"
STRUCTURES = list(dict.fromkeys(f"{each.name}_ml" for region in REGIONS for each in region.structures))
HIPPOCAMPUS, COVARIATES = "Left-Hippocampus_ml", "age + sex + etiv_ml"
LOSS_ML, YEARLY_ML = 0.5, -0.02


def make_cohort(seed=0, loss_ml=LOSS_ML, count=60):
    """Every structure shrinks with age, and patients are older. They have also lost some of one hippocampus."""
    rng = np.random.default_rng(seed)
    is_patient = np.arange(count) % 2
    table = pd.DataFrame({"subject": [f"{number:02}" for number in range(count)], "session": "n/a", "status": "ok"})
    table = table.assign(
        result="sub-" + table["subject"] + "/anat/sub-" + table["subject"],
        qc="n/a",
        reason="n/a",
        group=np.where(is_patient, "patient", "control"),
        age=rng.integers(50, 76, count) + 12 * is_patient,
        sex=rng.choice(["F", "M"], count),
        etiv_ml=rng.normal(1500, 120, count).round(1),
    )
    expected = 2 + YEARLY_ML * table["age"] + 0.002 * table["etiv_ml"]
    columns = [*STRUCTURES, "Left-Frontal-Lobe_ml", *(f"{parcel.name}_thickness_mm" for parcel in PARCELS[:4])]
    volumes = pd.DataFrame({name: expected + rng.normal(0, 0.15, count) for name in columns})
    volumes[HIPPOCAMPUS] -= loss_ml * is_patient
    return pd.concat([table, volumes.round(4)], axis=1).astype(object)


@pytest.fixture
def recipe(tmp_path, monkeypatch, capsys):
    """Gives what it printed, and the table that it wrote."""

    def run(cohort, *arguments):
        regional = [name for name in cohort if "-" in name or name == "CSF_ml"]
        cohort.drop(columns=regional).to_csv(tmp_path / "volumes.tsv", sep="\t", index=False)
        structures = cohort[["subject", "status", "result", *regional]][::-1]  # as if sorted in a spreadsheet
        structures.to_csv(tmp_path / "structures.tsv", sep="\t", index=False)
        monkeypatch.setattr(sys, "argv", [str(RECIPE), str(tmp_path), *arguments])
        runpy.run_path(RECIPE, run_name="__main__")
        printed = capsys.readouterr().out
        return printed, pd.read_csv(printed.splitlines()[-2], sep="\t")

    return run


def test_a_planted_loss_is_told_from_age(recipe):
    printed, table = recipe(make_cohort(), f"{HIPPOCAMPUS} ~ group + {COVARIATES}")
    terms = table.set_index("term")
    for term, truth in (("group[T.patient]", -LOSS_ML), ("age", YEARLY_ML), ("sex[T.M]", 0)):
        assert terms.loc[term, "ci_low"] < truth < terms.loc[term, "ci_high"]
    assert terms.loc["group[T.patient]", "p"] < 1e-6
    with Image.open(printed.splitlines()[-1]) as plot:
        assert any(red > blue + 100 for _, (red, _, blue, _) in plot.getcolors(10**6))  # the second group's dots
    assert recipe(make_cohort(), f"{HIPPOCAMPUS} ~ group")[1]["ci_high"][1] < -LOSS_ML  # age is then a confounder


def test_among_all_structures_only_the_planted_one_is_found(recipe):
    printed, table = recipe(make_cohort(), f"structures ~ group + {COVARIATES}")
    assert sorted(table["measure"]) == sorted(STRUCTURES)
    assert table["measure"][table["p_corrected"] < 0.05].tolist() == [HIPPOCAMPUS]
    assert f"group[T.patient]: 1 of {len(STRUCTURES)} tests significant" in printed


@pytest.mark.parametrize("correction", ["holm", "fdr"])
def test_nothing_is_found_where_nothing_was_planted(recipe, correction):
    printed, table = recipe(make_cohort(loss_ml=0), f"structures ~ group + {COVARIATES}", "--correction", correction)
    assert table["p"].min() < 0.05 < table["p_corrected"].min()
    assert f"group[T.patient]: none of {len(STRUCTURES)} tests significant" in printed


def test_another_term_or_family_or_a_sum_can_be_tested(recipe):
    table = recipe(make_cohort(), f"parcel_thickness + lobes ~ group + {COVARIATES}", "--test", "age")[1]
    assert len(table) == 5 and table["estimate"].tolist() == pytest.approx([YEARLY_ML] * 5, abs=0.007)
    formula = f"I({HIPPOCAMPUS} + Right-Hippocampus_ml) ~ C(Group, contr.treatment('patient')) + {COVARIATES}"
    assert recipe(make_cohort(), formula, "--robust")[1]["estimate"][1] == pytest.approx(LOSS_ML, abs=0.15)


def test_who_is_left_out_is_named_with_the_reason(recipe, tmp_path):
    cohort = make_cohort()
    clean = recipe(cohort[5:], f"{HIPPOCAMPUS} ~ group + age")[1]
    cohort.loc[[0, 1], HIPPOCAMPUS] = 99
    cohort.loc[[0, 5], "qc"] = "fail", "stale"
    cohort.loc[2, ["status", "reason", "result", HIPPOCAMPUS]] = "failed", "is cut short.", "n/a", "n/a"
    cohort.loc[3, "age"], cohort.loc[4, HIPPOCAMPUS] = "unknown", "n/a"
    (tmp_path / "qc.tsv").write_text("result\tqc\tnote\nsub-01/anat/sub-01\tFail\tmotion\nsub-05/anat/sub-05\tfail\t\n")
    printed, table = recipe(cohort, f"{HIPPOCAMPUS} ~ group + age")
    pd.testing.assert_frame_equal(table, clean)
    assert printed.splitlines()[:7] == [
        "55 of 60 scans are used, from 55 people.",
        "Left out 00: rated fail.",
        "Left out 01: rated fail (motion).",
        "Left out 02: failed: is cut short.",
        "Left out 03: has no age.",
        f"Left out 04: has no {HIPPOCAMPUS}.",
        "Kept 05, but its rating is of earlier labels; rate it again.",
    ]


def test_a_scan_that_lacks_one_structure_counts_for_the_others(recipe):
    cohort = make_cohort()
    cohort.loc[7, HIPPOCAMPUS], cohort["Left-Frontal-Lobe_ml"] = "n/a", "n/a"
    printed, table = recipe(cohort, f"lobes + {HIPPOCAMPUS} + Right-Amygdala_ml ~ group")
    assert dict(zip(table["measure"], table["n"], strict=True)) == {HIPPOCAMPUS: 59, "Right-Amygdala_ml": 60}
    assert "no value: 07." in printed and "Left-Frontal-Lobe_ml is not tested" in printed


def test_columns_as_people_type_them_give_the_fit_of_clean_ones(recipe):
    cohort = make_cohort()
    cohort.loc[:1, "age"] = 89, 71.5
    clean = recipe(cohort, f"{HIPPOCAMPUS} ~ group + age")[1]
    cohort.loc[:1, "age"] = "89+", "71,5"
    typed = cohort.rename(columns={"age": "Age at scan", "group": "Status"})
    table = recipe(typed, f"{HIPPOCAMPUS} ~ Status + `age at scan`")[1]
    pd.testing.assert_frame_equal(table.drop(columns="term"), clean.drop(columns="term"))


def test_a_person_counts_once_unless_the_test_is_paired(recipe, capsys):
    first = make_cohort().assign(session="first")
    second = first.assign(session="second", result=first["result"] + "_ses-2")
    both = pd.concat([first, second], ignore_index=True)
    pd.testing.assert_frame_equal(*(recipe(cohort, f"{HIPPOCAMPUS} ~ group")[1] for cohort in (first, both)))
    both.loc[60:, HIPPOCAMPUS] += np.random.default_rng(1).normal(-0.03, 0.02, 60)
    with pytest.raises(SystemExit, match="2"):
        recipe(both, f"{HIPPOCAMPUS} ~ session")
    assert "paired test" in capsys.readouterr().err
    change = recipe(both, f"{HIPPOCAMPUS} ~ session + subject")[1].iloc[1]
    assert change["ci_low"] < -0.03 < change["ci_high"] < 0


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("Left-Hipocampus_ml ~ group", f"did you mean `{HIPPOCAMPUS}`"),
        ("etiv_ml ~ group + education", "`education` is not a column"),
        ("lobe_thickness ~ group", "--thickness"),
        ("etiv_ml", "is not a formula"),
        ("etiv_ml ~ group + (age", "cannot be used in a formula"),
        ("etiv_ml ~ 1", "nothing to test"),
        ("sex ~ group", "`sex` is not numbers"),
        ("etiv_ml ~ group + arm", "arm[T.patient] is constant, or repeats"),
        ("etiv_ml ~ status", "is ok in every scan"),
        ("etiv_ml ~ group + worded_age", "'sixty' among numbers"),
        ("etiv_ml ~ group + result", "60 categories in 60 people"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_refused(recipe, capsys, formula, complaint):
    cohort = make_cohort()
    with pytest.raises(SystemExit, match="2"):
        recipe(cohort.assign(arm=cohort["group"], worded_age=["sixty", *cohort["age"][1:]]), formula)
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
