"""The sentences against the physics that made the phantom."""

import re

import nibabel as nib
import numpy as np
import pytest

import mriseg
from mriseg.describe.result_wording import wording_of
from mriseg.describe.structure_sentences import structure_sentences
from mriseg.describe.survey import Survey
from mriseg.model.labelling import classify

from phantom import make_phantom, tissue_levels, voxels

NUMBER = r"-?[\d.]+"


def clause(description, contrast):
    word, low, high = re.search(rf"(\w+) on {contrast} \(typically ({NUMBER}) to ({NUMBER})", description).groups()
    return word, float(low), float(high)


def details_of(result, tissue):
    return " ".join(result.summary["tissues"][tissue]["details"])


def sentences_of_structures(result):
    model, evidence, summary = result.model, result.evidence()[0], result.typed_summary
    survey = Survey.of(model, evidence, classify(model, evidence))
    return structure_sentences(wording_of(model, summary.inputs, summary.settings.vocabulary), survey)


@pytest.fixture(scope="module")
def regional():
    """A phantom whose nuclei are paler than its cortex, its corrected T1w's voxels, and its result."""
    phantom = make_phantom(regional=True)
    result = mriseg.segment(phantom.scan())
    return phantom, voxels(result.corrected["T1w"]), result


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


def test_regions_are_named_with_the_ranges_that_they_really_have(regional):
    phantom, corrected, result = regional
    assert re.search(rf"typically {NUMBER} to {NUMBER} in the cerebral cortex, {NUMBER} to", result.descriptions["GM"])
    assert len(result.descriptions["GM"]) < 200
    brighter = details_of(result, "GM").partition("varies: it is brighter than that")[2].partition("darker")[0]
    low, high = map(float, re.search(rf"in the pallidum \(({NUMBER}) to ({NUMBER})", brighter).groups())
    assert tissue_levels("T1w")["GM"] < low < np.median(corrected[phantom.nuclei["pallidum"]]) < high


def test_the_hardest_border_is_where_grey_looks_most_like_white(regional):
    text = details_of(regional[2], "GM")
    there, usual = re.search(rf"in the pallidum, where the two are ({NUMBER}) .*?against ({NUMBER}) in", text).groups()
    assert float(there) < 0.7 * float(usual)
    assert re.search(rf"There the interval of its centre is {NUMBER} wide on T1w", text)


def test_the_weakest_parcel_is_where_the_cortex_was_made_pale(phantom, t1_result):
    assert "much the same throughout the cortex" in details_of(t1_result, "GM")
    x, y, z = nib.affines.apply_affine(phantom.affine, np.indices(phantom.mask.shape).T).T
    levels, patch = tissue_levels("T1w"), np.exp(-((x + 30) ** 2 + (y - 55) ** 2 + (z - 5) ** 2) / (2 * 20**2))
    data = voxels(phantom.scan(shading=0)) + 0.4 * (levels["WM"] - levels["GM"]) * patch * phantom.fractions["GM"]
    text = details_of(mriseg.segment(phantom.image(data.astype(np.float32))), "GM")
    assert re.search(r"weakest in the left [\w ]*frontal", text)


@pytest.mark.parametrize("options", [{"method": "fcm"}, {"atlas": False}, {"classes": 4}], ids=str)
def test_no_region_is_named_when_a_class_has_one_look(t1_file, options):
    for entry in mriseg.segment(t1_file, **options).summary["tissues"].values():
        assert not re.search("cortex|cerebral|ventricle|varies", " ".join([entry["description"], *entry["details"]]))


def test_each_structure_has_its_own_look_and_borders(regional):
    phantom, corrected, result = regional
    found = sentences_of_structures(result)
    assert found.keys() == {each.name for region in result.atlas.regions for each in region.structures}
    _, low, high = clause(found["Left-Thalamus"], "T1w")
    assert low < np.median(corrected[phantom.nuclei["thalamus"]]) < high and "left thalamus" in found["Left-Thalamus"]
    assert low > clause(found["Left-Cerebral-Cortex"], "T1w")[1]
    assert "darker than the cerebral white matter" in found["Right-Caudate"]
    assert "brighter than the lateral ventricle" in found["Right-Caudate"]


def test_a_structure_that_is_not_in_the_image_is_not_described(phantom):
    found = sentences_of_structures(mriseg.segment(phantom.scan().slicer[:, :, 34:]))
    assert found["4th-Ventricle"].startswith("Too little") and "typically" in found["Left-Caudate"]
