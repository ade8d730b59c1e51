"""What the report says, for each kind of result."""

import html
import re
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import mriseg
from mriseg.io import Grid
from mriseg.report import page
from mriseg.report.page import report_bytes
from mriseg.report.presentation import content_of
from mriseg.report.volumes import Lattice

from phantom import make_phantom, tissue_levels, voxels


def words(result):
    body = report_bytes(content_of(result)).decode().partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]*>", " ", body)).split())


def test_a_saved_result_has_the_report_and_a_loaded_one_gives_the_same(t1_folder):
    saved = (t1_folder / "sub-01_report.html").read_bytes()
    assert saved == report_bytes(content_of(mriseg.load(t1_folder)))
    assert set(re.findall(rb'(?:src|href)="(\w+)', saved)) == {b"data"}


def test_volumes_ranges_sentences_and_details_are_shown(t1_result):
    tissues = {
        name: replace(entry, details=(f"More on {name}.",)) for name, entry in t1_result.typed_summary.tissues.items()
    }
    text = words(replace(t1_result, typed_summary=replace(t1_result.typed_summary, tissues=tissues)))
    for name, (low, high) in t1_result.volume_ranges_ml.items():
        assert f"{t1_result.volumes_ml[name]:.1f} {low:.1f}\N{EN DASH}{high:.1f}" in text
        assert f"{t1_result.descriptions[name]} More on {name}." in text
    assert "not a medical device" in text


def test_flags_change_the_headline_and_come_first(t1_result):
    assert "No automatic check found a problem" in words(t1_result)
    flagged = words(replace(t1_result, typed_summary=replace(t1_result.typed_summary, flags=("The mask leaks.",))))
    assert "Check this result before use The mask leaks. T1w Outlines" in flagged


@pytest.mark.parametrize(
    ("fixture", "said", "unsaid"),
    [
        ("t1_result", ["already skull-stripped", "Fonov", "reconstruction", "atlas's prior", "Puonti"], ["aligned"]),
        ("head_result", ["extracted from the whole head"], ["skull-stripped"]),
        ("three_contrast_result", ["T2w and PDw were aligned rigidly to T1w"], ["saved model"]),
        (
            "slice_result",
            ["No atlas was used", "4 intensity classes", "not checked"],
            ["Fonov", "prior", "Thin lines", "coronal"],
        ),
    ],
)
def test_the_methods_say_what_was_done(request, fixture, said, unsaid):
    text = words(request.getfixturevalue(fixture))
    assert [phrase for phrase in said + unsaid if phrase in text] == said


def test_a_given_mask_and_model_are_reported(phantom, t1_file, t1_result):
    text = words(mriseg.segment(t1_file, mask=phantom.image(phantom.mask), model=t1_result.model))
    assert "mask was supplied" in text
    assert "came from a saved model" in text
    assert "learnt from the scan itself" not in text


def test_bands_and_histograms_peak_at_the_tissues_true_intensities(three_contrast_result):
    for chart in content_of(three_contrast_result).charts:
        levels = tissue_levels(chart.contrast)
        at_levels = [np.abs(chart.intensities - levels[name]).argmin() for name in ("CSF", "GM", "WM")]
        assert chart.upper[:, at_levels].argmax(axis=0).tolist() == [0, 1, 2]
        assert (chart.lower <= chart.upper).all()
        assert min(abs(chart.intensities[chart.histogram.argmax()] - levels[name]) for name in ("GM", "WM")) < 40


def test_charts_show_the_functions_of_the_regions():
    phantom = make_phantom(regional=True)
    result = mriseg.segment(phantom.scan())
    (chart,) = content_of(result).charts
    cortex, *others = (
        np.average(chart.intensities, weights=truths) for truths in [chart.upper[1], *chart.elsewhere[1]]
    )
    pallidum = np.median(voxels(phantom.scan(noise=0, shading=0))[phantom.nuclei["pallidum"]])
    assert abs(max(others) - pallidum) < 0.4 * (pallidum - cortex)
    lines = sum(map(len, chart.elsewhere))
    assert report_bytes(content_of(result)).count(b"<polyline") == len(result.plot_memberships().axes[0].lines) == lines
    assert "Thin lines are the upper truths" in words(result)


def test_a_contrast_that_misses_part_of_the_brain_says_how_much(phantom):
    text = words(mriseg.segment([phantom.scan("T1w"), phantom.scan("T2w").slicer[:, :, 35:]]))
    percent = int(re.search(r"does not reach (\d+)%", text)[1])
    assert percent == pytest.approx(100 * phantom.mask[:, :, :35].sum() / phantom.mask.sum(), abs=4)


def test_sides_are_not_marked_when_the_header_does_not_give_them(phantom, tmp_path):
    image = nib.Nifti1Image(voxels(phantom.scan()), None)
    image.header.set_zooms((2, 2, 2))
    nib.save(image, tmp_path / "scan.nii")
    text = words(mriseg.segment(tmp_path / "scan.nii", atlas=False))
    assert "left and right are unknown" in text
    assert " L axial" not in text


def test_a_page_is_thinned_to_its_limit_and_says_so(three_contrast_result, monkeypatch):
    content = content_of(three_contrast_result)
    whole = report_bytes(content)
    monkeypatch.setattr(page, "LARGEST_VIEWER_BYTES", 300_000)
    thinned = report_bytes(content)
    blocks = [sum(map(len, re.findall(rb'data-block="[^"]*">([^<]*)', each))) for each in (thinned, whole)]
    assert 200_000 < blocks[0] <= 300_000 < blocks[1]
    assert b"To keep the page small" in thinned and b"To keep the page small" not in whole


def test_thinning_spares_thick_slices():
    grid = Grid.from_affine((400, 400, 30), np.diag([0.5, 0.5, 5, 1]))
    picks = Lattice(grid, tuple(map(np.arange, grid.shape))).thinned(1 / 4).picks
    assert list(map(len, picks)) == pytest.approx([200, 200, 30], abs=2) and len(picks[2]) == 30
