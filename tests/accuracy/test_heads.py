"""Whole heads that are turned, cut off, small, noisy or of another contrast keep their labels."""

from dataclasses import replace

import numpy as np
import pytest

import mriseg

from phantom import Phantom, make_phantom, rigid_motion, voxels


def assert_tissues_found(person, result, least_dice=0.96, volume_error=0.015):
    overlap = person.dice(result.labels)
    for tissue in ("GM", "WM"):
        assert overlap[tissue] > least_dice, overlap
        assert result.volumes_ml[tissue] == pytest.approx(person.volumes_ml[tissue], rel=volume_error)


def with_noise_in(person, places):
    """MP2RAGE divides by the signal, so where there is none its values fill the whole range."""
    scan = voxels(person.scan(skull=True))
    scan[places] = np.random.default_rng(0).uniform(0, 1300, np.count_nonzero(places))
    return person.image(scan)


def air_round(person):
    return sum(person.surroundings.values()) + person.mask < 0.5


@pytest.mark.parametrize("number", [1, 2])
def test_noisy_shaded_scans_pass_the_accuracy_gate(number):
    person = make_phantom(person=number)
    result = mriseg.segment(person.scan(noise=0.07, shading=0.4, seed=number))
    assert min(person.dice(result.labels).values()) > 0.945
    assert result.volumes_ml == pytest.approx(person.volumes_ml, rel=0.015)
    assert result.flags == []


@pytest.mark.parametrize("degrees", [(45, 0, 0), (-45, 0, 0), (0, 45, 0), (0, 0, 45)], ids=str)
def test_a_head_turned_against_its_header(phantom, degrees):
    turned = phantom.moved(rigid_motion(degrees))
    result = mriseg.segment(turned.scan(skull=True))
    assert_tissues_found(turned, result)
    assert result.flags == []


def test_a_head_with_its_top_cut_off_is_labelled_and_flagged(phantom):
    top = np.flatnonzero(phantom.mask.any(axis=(0, 1)))[-1] - 15  # 30 mm of brain
    below = (
        {name: share[..., :top] for name, share in part.items()} for part in (phantom.fractions, phantom.surroundings)
    )
    cut = Phantom(phantom.affine, *below)
    result = mriseg.segment(cut.scan(skull=True))
    assert_tissues_found(cut, result)
    assert np.mean(voxels(result.labels)[..., -1][cut.labels[..., -1] > 1] > 1) > 0.97
    assert ["at the top of the brain" in flag for flag in result.flags] == [True]


def test_a_childs_small_head(phantom):
    small = replace(phantom, affine=np.diag([0.83, 0.83, 0.83, 1]) @ phantom.affine)
    result = mriseg.segment(small.scan(skull=True))
    assert_tissues_found(small, result)
    assert result.flags == []


def test_noise_in_the_air_is_not_brain(phantom):
    result = mriseg.segment(with_noise_in(phantom, air_round(phantom)))
    assert_tissues_found(phantom, result)
    assert result.flags == []


def test_noise_that_fills_the_skull_too_is_not_called_brain(phantom):
    result = mriseg.segment(with_noise_in(phantom, air_round(phantom) | (phantom.surroundings["bone"] > 0.8)))
    assert_tissues_found(phantom, result, 0.92, 0.03)


@pytest.mark.parametrize(("contrast", "least_dice", "volume_error"), [("T2w", 0.95, 0.015), ("FLAIR", 0.89, 0.07)])
def test_a_head_of_another_contrast_alone(phantom, contrast, least_dice, volume_error):
    result = mriseg.segment(phantom.scan(contrast, skull=True))
    assert_tissues_found(phantom, result, least_dice, volume_error)
    assert result.model.contrasts == (contrast,)
    assert result.flags == []
