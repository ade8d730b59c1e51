"""The sentences against the physics that made the phantom."""

import re

import numpy as np
import pytest

import mriseg

from phantom import tissue_levels, voxels

NUMBER = r"-?[\d.]+"


def clause(description, contrast):
    word, low, high = re.search(rf"(\w+) on {contrast} \(typically ({NUMBER}) to ({NUMBER})\)", description).groups()
    return word, float(low), float(high)


@pytest.mark.parametrize(
    ("tissue", "name", "words"),
    [
        ("CSF", "cerebrospinal fluid", {"T1w": "dark", "T2w": "bright", "PDw": "bright"}),
        ("GM", "grey matter", {"T1w": "medium", "T2w": "medium", "PDw": "medium"}),
        ("WM", "white matter", {"T1w": "bright", "T2w": "dark", "PDw": "dark"}),
    ],
)
def test_words_and_ranges_are_those_of_physics(three_contrast_result, tissue, name, words):
    description = three_contrast_result.descriptions[tissue]
    assert description.startswith(f"A voxel is {name} if")
    for contrast, expected in words.items():
        word, low, high = clause(description, contrast)
        levels = tissue_levels(contrast)
        assert word == expected
        assert [other for other in ("CSF", "GM", "WM") if low <= levels[other] <= high] == [tissue]


def test_gain_scales_the_ranges_and_leaves_the_labels(phantom, t1_result):
    result = mriseg.segment(phantom.image(voxels(phantom.scan()) / 500))
    assert np.mean((voxels(result.labels) == voxels(t1_result.labels))[phantom.mask]) > 0.999
    for tissue, description in result.descriptions.items():
        word, low, high = clause(description, "T1w")
        same_word, *limits = clause(t1_result.descriptions[tissue], "T1w")
        assert word == same_word
        assert [500 * low, 500 * high] == pytest.approx(limits, rel=0.02)


def test_details_are_in_the_summary_and_the_description_file(t1_result, t1_folder):
    markdown = (t1_folder / "sub-01_description.md").read_text()
    for entry in t1_result.summary["tissues"].values():
        assert all(f"\n- {sentence}\n" in markdown for sentence in entry["details"])
    assert "brighter than cerebrospinal fluid and darker than white" in t1_result.summary["tissues"]["GM"]["details"][0]
