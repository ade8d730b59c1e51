"""A model's regional maps, and the evidence's local functions, come back exactly or are refused."""

import json
from dataclasses import replace

import numpy as np
import pytest

import mriseg
from mriseg.cluster.fuzzy.regional_som import RegionalMaps
from mriseg.io.results.evidence_file import evidence_bytes, read_evidence
from mriseg.io.results.model_file import model_bytes, read_model
from mriseg.model.evidence import PER_VOXEL
from mriseg.model.model import INTENSITY_STEPS
from mriseg.resampling import Image


def random_maps(rng, n_contrasts):
    widths = rng.uniform(0.01, 0.2, (rng.integers(1, 5), n_contrasts))
    steps = rng.integers(-(2**15), 2**15, (*widths.shape, *rng.integers(1, 7, 3)))
    affine = np.vstack([rng.normal(0, 8, (3, 4)), [0, 0, 0, 1]])
    return RegionalMaps(Image(np.float32(steps / INTENSITY_STEPS), affine), widths)


@pytest.mark.parametrize("seed", range(5))
def test_any_maps_come_back_exactly(three_contrast_result, tmp_path, seed):
    rng = np.random.default_rng(seed)
    model = replace(three_contrast_result.model, regional_maps={key: random_maps(rng, 3) for key in ("cortex", "x")})
    (path := tmp_path / "model.json").write_bytes(model_bytes(model))
    read = read_model(path)
    assert model_bytes(read) == path.read_bytes()
    for key, maps in model.regional_maps.items():
        assert np.array_equal(read.regional_maps[key].units.data, maps.units.data)
        assert np.array_equal(read.regional_maps[key].units.affine, maps.units.affine)
        assert np.array_equal(read.regional_maps[key].widths, maps.widths)


@pytest.mark.parametrize(
    "damage",
    [
        {"units": "AAAA"},
        {"units": "not base 64!"},
        {"units": None},
        {"units": "", "shape": [0, 0, 0]},
        {"shape": [2, 2]},
        {"shape": [10**9] * 3},
        {"widths": [[0.0]] * 3},
        {"widths": [[0.1, 0.1]] * 3},
        {"widths": []},
        {"affine": [[0] * 4] * 4},
        {"affine": [[1, 0], [0, 1]]},
    ],
    ids=str,
)
def test_damaged_maps_are_refused(t1_result, tmp_path, damage):
    content = json.loads(model_bytes(t1_result.model))
    content["regional_maps"]["thalamus"] |= damage
    (path := tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(mriseg.InputError, match=r"model\.json.*malformed"):
        read_model(path)


def some_evidence(result, seed=0):
    evidence, positions = result.evidence()
    chosen = np.random.default_rng(seed).permutation(len(evidence))[:2000]
    return evidence[chosen], positions[chosen]


def stored_and_read(result, evidence, positions, folder):
    (path := folder / "evidence.npz.gz").write_bytes(evidence_bytes(evidence, positions))
    return read_evidence(path, result.model, np.prod(result.grid.shape))[:2]


@pytest.mark.parametrize("seed", range(3))
def test_any_voxels_evidence_comes_back_exactly(three_contrast_result, tmp_path, seed):
    evidence, positions = some_evidence(three_contrast_result, seed)
    read, read_positions = stored_and_read(three_contrast_result, evidence, positions, tmp_path)
    assert np.array_equal(read_positions, positions)
    assert (read.rates, read.regions) == (evidence.rates, evidence.regions)
    np.testing.assert_equal(vars(read.functions), vars(evidence.functions))
    for name in PER_VOXEL:
        assert np.array_equal(getattr(read, name), getattr(evidence, name)), name


@pytest.mark.parametrize(
    ("name", "value"), [("centres", np.nan), ("half_spans", np.inf), ("narrowest", 0), ("regions", 99), ("regions", -2)]
)
def test_damaged_functions_are_refused(t1_result, tmp_path, name, value):
    evidence, positions = some_evidence(t1_result)
    table = getattr(evidence.functions, name).copy()
    table[..., 7] = value
    damaged = replace(evidence, functions=replace(evidence.functions, **{name: table}))
    with pytest.raises(mriseg.InputError, match="does not match"):
        stored_and_read(t1_result, damaged, positions, tmp_path)


@pytest.mark.parametrize("site", [-1, 10**7])
def test_a_site_without_a_function_is_refused(t1_result, tmp_path, site):
    evidence, positions = some_evidence(t1_result)
    evidence.sites[1, 7] = site
    with pytest.raises(mriseg.InputError, match="does not match"):
        stored_and_read(t1_result, evidence, positions, tmp_path)
