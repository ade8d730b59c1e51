"""The regional maps decide: a person whose tissues look different from place to place needs them."""

from dataclasses import replace

import numpy as np
import pytest

import mriseg

from phantom import make_phantom, voxels


@pytest.fixture(scope="module")
def person():
    return make_phantom(regional=True)


@pytest.fixture(scope="module")
def result(person):
    return mriseg.segment(person.scan())


@pytest.fixture(scope="module")
def by_global_levels(person, result):
    return mriseg.segment(person.scan(), model=replace(result.model, regional_maps={}))


def solid_dice(person, result):
    overlap = person.dice(result.labels)
    return (overlap["GM"] + overlap["WM"]) / 2


def test_global_levels_in_place_of_the_maps_cost_accuracy(person, result, by_global_levels):
    assert solid_dice(person, result) > 0.94
    assert solid_dice(person, result) > solid_dice(person, by_global_levels) + 0.005
    assert result.flags == []


def test_pale_nuclei_are_grey_matter_because_of_the_maps(person, result, by_global_levels):
    nuclei = np.any(list(person.nuclei.values()), axis=0)
    with_maps, without = (np.mean(voxels(each.labels)[nuclei] == 2) for each in (result, by_global_levels))
    assert with_maps > 0.85
    assert with_maps > without + 0.1


def test_pooled_maps_carry_the_nuclei_to_a_newcomer(result):
    other, newcomer = (make_phantom(person, regional=True) for person in (1, 2))
    pooled = mriseg.merge(result.model, mriseg.segment(other.scan(seed=1)).model)
    labels = voxels(mriseg.segment(newcomer.scan(seed=2), model=pooled).labels)
    assert np.mean(labels[np.any(list(newcomer.nuclei.values()), axis=0)] == 2) > 0.85
