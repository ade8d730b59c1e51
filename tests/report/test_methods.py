"""The methods paragraph says what was done to this scan, and cites it in full."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import mriseg
from mriseg.describe.methods_paragraph import methods_paragraph
from mriseg.describe.references import references_in
from mriseg.io.results.summary import Corrections
from mriseg.model.prototype_methods import METHODS
from mriseg.preprocess import denoising as noise


def paragraph(result, **settings):
    summary = result.typed_summary
    summary = replace(summary, settings=replace(summary.settings, **settings))
    return methods_paragraph(summary, result.model, result.evidence()[0].rates)


def test_regional_maps_are_claimed_only_where_there_are_some(t1_file, t1_result):
    assert "the disagreement of 3 maps" in paragraph(t1_result) and "One evaluation" in paragraph(t1_result)
    assert "local type-1 functions" in paragraph(mriseg.segment(t1_file, method="sfpc"))
    plain = paragraph(mriseg.segment(t1_file, method="fcm"))
    assert "one function throughout" in plain and "self-organising" not in plain
    discovered = paragraph(mriseg.segment(t1_file, classes=4))
    assert "classes were found by fuzzy c-means" in discovered and "local" not in discovered


def test_a_result_of_format_1_is_told_as_it_was_made():
    text = paragraph(mriseg.load(Path(__file__).parents[1] / "released/data/mni_and_regions"))
    assert "separate Gaussian mixture" in text and "gave only the starting values" in text
    assert not re.search("SAMSEG|Harvard|One evaluation|local", text)


def test_pooling_is_told_with_its_number_of_scans(t1_file, t1_result, head_result):
    pooled = paragraph(mriseg.segment(t1_file, model=mriseg.merge(t1_result.model, head_result.model)))
    assert "pooled from 2 scans" in pooled and "the scan itself" not in pooled
    assert "saved model of one scan" in paragraph(t1_result, method=None)


def test_no_registration_is_claimed_without_the_atlas(phantom):
    text = paragraph(mriseg.segment([phantom.scan(), phantom.scan("T2w")], contrasts=["T1w", "T2w"], atlas=False))
    assert "without registration" in text and "aligned" not in text


@pytest.mark.parametrize(("level", "denoised"), [(0.001, False), (0.05, True)])
def test_denoising_is_claimed_only_if_it_ran(phantom, monkeypatch, level, denoised):
    passes, bilateral = [], noise._bilateral
    monkeypatch.setattr(noise, "_bilateral", lambda *arguments: passes.append(1) or bilateral(*arguments))
    text = paragraph(mriseg.segment(phantom.scan(noise=level)))
    assert bool(passes) == denoised
    assert ("bilateral filter" in text, "no denoising" in text) == (denoised, not denoised)


def test_a_correction_of_only_some_contrasts_names_them(three_contrast_result):
    summary = replace(three_contrast_result.typed_summary, corrections=Corrections(bias_field=(), denoising=("T2w",)))
    text = paragraph(replace(three_contrast_result, typed_summary=summary))
    assert "No bias field was corrected, and noise in T2w was reduced" in text


@pytest.mark.parametrize("method", METHODS)
def test_every_citation_has_its_full_reference(t1_result, method):
    text = paragraph(t1_result, method=method, scribbles={"file": "strokes.nii"})
    cited = re.findall(r"[(;] ?([A-Z][a-z]+)[\w .]*, (\d{4})(?=[;)])", text)
    references = references_in(text)
    assert len(cited) >= 3
    assert sorted(cited) == [re.match(r"(\w+) .*?\((\d{4})\)", reference).groups() for reference in references]
    assert all(re.search(r":\d+-\d+\.|Press", reference) for reference in references)
