import itertools
import re

import numpy as np
import pytest

import mriseg
from mriseg.cluster.fuzzy.som import fit_codebook
from mriseg.model.prototype_methods import DEFAULT_METHOD, METHODS

from phantom import make_phantom, voxels

OTHERS = [name for name in METHODS if name != DEFAULT_METHOD]


@pytest.mark.parametrize("name", METHODS)
def test_each_method_finds_unequal_blobs_with_no_start(name):
    rng, truth = np.random.default_rng(0), np.array([[0.0, 9], [8, 0], [15, 8]])
    rows = truth.repeat([600, 1500, 1200], axis=0) + rng.normal(size=(3300, 2))
    centres = METHODS[name].find_centres(fit_codebook(rows, max_units=48), 3, rng)
    assert np.abs(centres[centres[:, 0].argsort()] - truth).max() < 0.7


def test_no_two_methods_give_the_same_fractions():
    scan = make_phantom(voxel_mm=3.0, regional=True).scan(noise=0.06)  # on an easy scan, good methods should agree
    greys = {name: voxels(mriseg.segment(scan, method=name).fractions["GM"]) for name in METHODS}
    assert [(a, b) for a, b in itertools.combinations(greys, 2) if np.array_equal(greys[a], greys[b])] == []


@pytest.mark.parametrize("name", OTHERS)
def test_each_method_segments_with_prototypes_of_its_own(name, phantom, t1_file, t1_result, tmp_path):
    result = mriseg.segment(t1_file, method=name)
    assert np.mean(list(phantom.dice(result.labels).values())) > 0.9
    assert not np.array_equal(result.model.memberships.centres, t1_result.model.memberships.centres)
    folder = result.save(tmp_path / "out")
    assert mriseg.load(folder).summary["settings"]["method"] == name
    page = (folder / "sub-01_report.html").read_text()
    assert METHODS[name].wording in re.sub(r" \([^()]*, \d{4}\)", "", page)  # without its citations
    assert ("subsets" in page) == METHODS[name].by_quarter


@pytest.mark.parametrize("name", OTHERS)
def test_each_method_discovers_classes_without_the_atlas(name, phantom, t1_file):
    labels = voxels(mriseg.segment(t1_file, method=name, classes=5, atlas=False).labels)[phantom.mask]
    overlaps = np.array([np.bincount(phantom.labels[phantom.mask][labels == k], minlength=4) for k in range(1, 6)])
    assert overlaps.max(axis=1).sum() > 0.8 * len(labels)
    assert set(overlaps.argmax(axis=1)) == {1, 2, 3}


def test_the_help_names_every_method(cli):
    words = "".join(cli("segment", "--help").out.split())
    assert [name for name in METHODS if name not in words] == []


def test_a_method_that_is_unknown_or_would_be_ignored_is_refused(cli, t1_file, t1_result, tmp_path):
    outcome = cli("segment", t1_file, "-o", tmp_path / "out", "--method", "kmeans")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "density-peaks" in outcome.err
    with pytest.raises(mriseg.InputError, match="its own prototypes"):
        mriseg.segment(t1_file, model=t1_result.model, method="fcm")
    with pytest.raises(mriseg.InputError, match="across scans"):
        mriseg.fit(t1_file.parent, classes=4, method="fcm")
