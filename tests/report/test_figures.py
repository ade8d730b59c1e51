"""A result in a notebook."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import mriseg
from mriseg.io.labels import class_colours

from phantom import tissue_levels


def test_plot_shows_the_named_slices_labels_in_itksnaps_colours(t1_result):
    axial, coronal, sagittal = t1_result.plot().axes
    assert [text.get_text() for panel in (axial, coronal, sagittal) for text in panel.texts] == list("LRLRPA")
    labels = np.asarray(t1_result.labels.dataobj)[:, :, int(axial.get_title().split()[-1])]
    overlay = np.asarray(axial.images[1].get_array())[..., :3]
    for label, colour in enumerate(class_colours(t1_result.model), 1):
        assert (overlay == colour).all(axis=2).sum() == (labels == label).sum()


def test_plot_takes_a_contrast_and_an_overlay(three_contrast_result):
    def axial(**options):
        return three_contrast_result.plot(**options).axes[0].images

    (t1,), (t2, doubt) = axial(overlay=None), axial(contrast="T2w", overlay="uncertainty")
    brain = t1.get_array() > 0
    assert np.corrcoef(t1.get_array()[brain], t2.get_array()[brain])[0, 1] < -0.5
    opacity = doubt.get_array()[..., 3]
    assert opacity[~brain].max() == 0 < opacity[brain].max()


@pytest.mark.parametrize(("option", "remedy"), [("contrast", "give T1w"), ("overlay", "tissues, uncertainty")])
def test_plot_names_the_choices(t1_result, option, remedy):
    with pytest.raises(mriseg.InputError, match=remedy):
        t1_result.plot(**{option: "FLAIR"})


def test_plot_memberships_has_each_contrast_in_its_own_units(three_contrast_result):
    for panel, contrast in zip(three_contrast_result.plot_memberships().axes, ("T1w", "T2w", "PDw"), strict=True):
        (grey,) = (band for band in panel.collections if band.get_label() == "GM")
        intensity, truth = grey.get_paths()[0].vertices.T
        assert contrast in panel.get_xlabel()
        assert intensity[truth > 0.98].mean() == pytest.approx(tissue_levels(contrast)["GM"], rel=0.06)


def test_a_single_slice_displays_itself(slice_result):
    figure = slice_result.plot()
    assert len(figure.axes) == 1
    assert np.ptp(np.asarray(Image.open(io.BytesIO(figure._repr_png_())))[..., :3], axis=2).mean() > 10
    card = slice_result._repr_html_()
    assert card.count("<img") == 1
    assert all(sentence in card for sentence in slice_result.descriptions.values())


def test_a_loaded_result_plots_without_pyplot(t1_folder):
    program = (
        "import sys, mriseg; result = mriseg.load(sys.argv[1]); result.plot(); result.plot_memberships();"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, t1_folder], check=True)
