"""Damaged files of our own either work or raise a MrisegError."""

import json
import shutil
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from isal import igzip

import mriseg
from mriseg.io.results.evidence_file import evidence_bytes
from mriseg.model.labelling import classify

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(derandomize=True, database=None, deadline=None, max_examples=80)
ODD = st.sampled_from([0, -1, 1e-300, 1e11, 1e300, 10**400, float("nan"), "", "GM", "\ud800", "../x", None, True])
JSON = st.recursive(ODD, lambda part: st.lists(part, max_size=3) | st.dictionaries(st.text(max_size=2), part))


@pytest.fixture(scope="module")
def saved(person, tmp_path_factory):
    mask = np.zeros_like(person.mask)
    mask[24:34, 30:40, 30:40] = True
    result = mriseg.segment(person.scan(), mask=person.image(mask))
    return result.save(tmp_path_factory.mktemp("fuzz") / "result")


@contextmanager
def holding(path, content):
    original = path.read_bytes()
    path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(original)


def use(folder):
    result = mriseg.load(folder)
    evidence, positions = result.evidence()[:2]
    assert classify(result.model, evidence).classes.shape == result.labels.get_fdata().ravel("F")[positions].shape
    assert repr(result) and result.descriptions.keys() == result.fractions.keys()
    shutil.rmtree(result.save(folder.with_name("copy")))


def test_the_undamaged_result_can_be_used(saved):
    use(saved)


@pytest.mark.parametrize("name", ["model", "summary"])
@quick
@given(data=st.data())
def test_json_with_one_part_changed(name, saved, data):
    path = saved / f"image_{name}.json"
    part = content = json.loads(path.read_text())
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (part[key] and isinstance(part[key], dict | list) and data.draw(st.integers(0, 5))):
            break
        part = part[key]
    if data.draw(st.integers(0, 5)):
        part[key] = data.draw(ODD | JSON)
    else:
        del part[key]
    with holding(path, json.dumps(content).encode()), suppress(mriseg.MrisegError):
        use(saved)


@quick
@given(place=st.integers(-400, 400), junk=st.binary(max_size=6), cut=st.booleans(), packed=st.booleans())
def test_evidence_with_damaged_bytes(saved, place, junk, cut, packed):
    path = saved / "image_evidence.npz.gz"
    content = path.read_bytes() if packed else igzip.decompress(path.read_bytes())
    content = content[:place] + junk + (b"" if cut else content[place:][len(junk) :])
    with holding(path, content if packed else igzip.compress(content)), suppress(mriseg.MrisegError):
        use(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda evidence, positions: (evidence, positions + 10**6),
        lambda evidence, positions: (evidence, -positions),
        lambda evidence, positions: (evidence, positions * 0),
        lambda evidence, positions: (evidence[:10], positions),
        lambda evidence, positions: (replace(evidence, priors=None), positions),
        lambda evidence, positions: (replace(evidence, neighbours=evidence.neighbours[:2]), positions),
        lambda evidence, positions: (replace(evidence, intensities=evidence.values()), positions),
    ],
)
def test_evidence_of_another_model_or_grid_is_refused(change, saved):
    content = evidence_bytes(*change(*mriseg.load(saved).evidence()[:2]))
    with holding(saved / "image_evidence.npz.gz", content), pytest.raises(mriseg.InputError, match="does not match"):
        use(saved)
