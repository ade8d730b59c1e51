"""Sentences read from membership functions whose shapes are known."""

import numpy as np
import pytest

from mriseg.atlas.atlas import GM, WM
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.describe.details import details
from mriseg.describe.sentences import sentence
from mriseg.describe.survey import Survey
from mriseg.describe.vocabulary import Vocabulary
from mriseg.describe.wording import Wording
from mriseg.model.evidence import Evidence, stored_intensities
from mriseg.model.labelling import classify
from mriseg.model.local_functions import locate
from mriseg.model.model import Model, TissueClass

T1, FLAT = [0.2, 0.8, 1.2], [0.2, 1.0, 1.01]


def worded(contrasts, width=0.05, drift=0.0, contrast_weights=None, **terms):
    """`contrasts` has each one's three centres, and the four subsets' centres span `drift`. The unit is 1000."""
    centres = np.array(list(contrasts.values())).T + np.linspace(-drift / 2, drift / 2, 4)[:, None, None]
    memberships = Memberships(centres, np.full_like(centres, width), np.zeros(centres.shape[1:], np.int8))
    classes = tuple(TissueClass(name, name).with_anatomy() for name in ("CSF", "GM", "WM"))
    ones = np.ones(len(contrasts))
    model = Model(tuple(contrasts), classes, memberships, ones * (contrast_weights or 1), (), None)
    return Wording(model, Vocabulary(**terms), 1000 * ones, 0 * ones, frozenset({"image"}))


def surveyed(wording):
    """Of a voxel at each class's centre."""
    model, values = wording.model, wording.model.centres.T
    evidence = Evidence(stored_intensities(values), *locate(model, None, values))
    return Survey.of(model, evidence, classify(model, evidence))


def told(wording, index=GM):
    return " ".join(details(wording, surveyed(wording), index))


def said(wording, index=GM):
    return sentence(wording, surveyed(wording), index)


def test_a_tissue_is_compared_with_the_others():
    assert "brighter than cerebrospinal fluid and darker than white matter" in told(worded({"T1w": T1}))


@pytest.mark.parametrize(
    ("width", "word", "share"), [(0.04, "tight", 10), (0.1, "moderately spread", 25), (0.2, "widely spread", 50)]
)
def test_spread_is_judged_against_the_step_to_the_next_tissue(width, word, share):
    expected = f"{word} on T1w: its deviation is {1000 * width:.0f}, which is {share}% of the step to white matter"
    assert expected in told(worded({"T1w": T1}, width))


@pytest.mark.parametrize(("drift", "word"), [(0.002, "agree closely"), (0.025, "agree roughly"), (0.1, "disagree")])
def test_agreement_falls_as_the_subsets_drift_apart(drift, word):
    assert f"{word} on T1w: their centres span {1000 * drift:.0f}," in told(worded({"T1w": T1}, drift=drift))


def test_the_telling_contrast_and_the_idle_one_are_named():
    text = told(worded({"PDw": FLAT, "T1w": T1}))
    assert "most like white matter, and best told from it on T1w: 8.0 deviations apart, against 0.2 on PDw" in text
    assert "PDw adds next to nothing, as the two look alike on it" in text


def test_a_contrast_with_little_say_does_not_count_as_telling():
    wording = worded({"T1w": T1, "T2w": [3.0, 1.3, 0.7]}, contrast_weights=[1, 0.004])
    assert "best told from it on T1w" in told(wording)
    assert "T2w adds next to nothing, as it is blurrier than T1w" in told(wording)
    assert "more or less medium on T2w" in said(wording, GM)


def test_tissues_that_share_a_word_say_so():
    assert "bright on FLAIR (typically 940 to 1060, much like white matter)" in said(worded({"FLAIR": FLAT}), GM)
    short = worded({"T1w": T1}, levels=[["dim", "vivid"]])
    assert "dim on T1w (typically 740 to 860, brighter than cerebrospinal fluid)" in said(short, GM)
    assert "(typically 1140 to 1260)" in said(short, WM)


def test_an_unknown_contrast_is_not_used_as_a_name():
    assert "is medium in the image (" in said(worded({"image": T1}), GM)
    assert "and medium in image 2 (" in said(worded({"T1w": T1, "image": T1}), GM)
