import numpy as np
import pytest

import mriseg
from mriseg.report.nesting import nesting_of
from mriseg.report.similarity import similarity_of


def cohort(count, seed=0):
    """Volumes that rise together with the head's size."""
    rng = np.random.default_rng(seed)
    size = rng.normal(0, 0.1, count)
    kinds = {"CSF": (250, 0.15), "GM": (700, 0.03), "WM": (500, 0.03), "Ventricles": (20, 0.4)}
    return {name: usual * np.exp(size + rng.normal(0, spread, count)) for name, (usual, spread) in kinds.items()}


def test_an_odd_combination_of_ordinary_volumes_leads():
    measures = cohort(300)
    measures["GM"][41], measures["WM"][41] = 700 * 1.25, 500 / 1.25
    for values in measures.values():
        values[7] = np.nan
    assert similarity_of(measures).unusual[0].scan == 41


@pytest.mark.parametrize("count", [12, 60, 3000])
def test_one_population_has_no_groups(count):
    assert not any(similarity_of(cohort(count, seed)).groups for seed in range(5))


@pytest.mark.parametrize("count", [60, 3000])
def test_a_second_protocol_is_a_group(count):
    measures = cohort(count)
    measures["GM"][::3] *= 0.6
    measures["WM"][::3] *= 1.4
    first, second = similarity_of(measures).groups
    assert {scan % 3 for scan in second.scans} == {0}
    assert len(second.scans) > 0.3 * count
    assert second.medians["GM"] < 0.7 * first.medians["GM"]


def test_few_or_identical_scans_are_harmless():
    assert similarity_of(cohort(9)) is None
    assert similarity_of({}) is None
    assert similarity_of({"GM": np.full(30, 700.0), "Atypical": np.zeros(30)}).groups == []


def test_like_classes_lie_side_by_side_and_join_first():
    nesting = nesting_of(np.array([[0.0], [9], [1], [11]]))
    assert nesting.order == [0, 2, 1, 3]
    assert [[row for row, _ in fork.branches] for fork in nesting.forks] == [[0, 1], [2, 3], [0.5, 2.5]]


def test_only_discovered_classes_have_a_tree(t1_file, t1_folder, tmp_path):
    folder = mriseg.segment(t1_file, classes=5).save(tmp_path / "out")
    assert "How the classes nest" in (folder / "sub-01_report.html").read_text(encoding="utf-8")
    assert "How the classes nest" not in (t1_folder / "sub-01_report.html").read_text(encoding="utf-8")
