"""Whom the group report puts first, and its thumbnails. tests/report/test_cohort_page.py has the page itself."""

import numpy as np
import pytest
from PIL import Image

from mriseg.report.ranking import scans_to_check


def test_failures_lead_then_flags_then_the_furthest_outliers():
    grey = np.linspace(650, 750, 20)
    grey[[2, 5, 9]] = 1000, 200, np.nan
    failures, flags = [""] * 20, [""] * 20
    failures[9], flags[14] = "cut short", "Poor contrast"
    concerns = scans_to_check(failures, flags, {"GM (mL)": grey})
    assert [concern.scan for concern in concerns] == [9, 14, 5, 2]
    assert concerns[2].reasons[0].startswith("GM (mL) is low: 200")


@pytest.mark.parametrize(
    "values",
    [
        [700, 700, 700, 700, 701],
        [0] * 6,
        [700, 701, 300],
        np.exp(np.random.default_rng(0).normal(3, 0.5, 200)),  # skewed, as ventricles are
    ],
)
def test_ordinary_variation_and_tiny_groups_give_no_outlier(values):
    nothing = [""] * len(values)
    assert scans_to_check(nothing, nothing, {"volume": np.array(values, float)}) == []


def test_only_a_real_load_of_lesions_stands_out_among_people_with_none():
    loads, nothing = np.array([0] * 9 + [0.02, 0.3, 12]), [""] * 12
    assert [concern.scan for concern in scans_to_check(nothing, nothing, {"Lesion (mL)": loads})] == [11]


def test_a_thumbnail_is_small_and_shows_coloured_tissue_in_three_planes(t1_folder):
    path = t1_folder / "sub-01_thumbnail.jpg"
    assert path.stat().st_size < 20_000
    for tile in np.split(np.asarray(Image.open(path), int), 3, axis=1):
        assert np.mean(np.ptp(tile, axis=2) > 30) > 0.2
