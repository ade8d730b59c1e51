"""One coarse person at three visits, segmented once."""

import pytest
from studies import person
from visits import posed, thinned

import mriseg

from phantom import rigid_motion


@pytest.fixture(scope="session")
def ageing():
    return [thinned(person(0), share) for share in (0, 0.05, 0.1)]


@pytest.fixture(scope="session")
def three_results(ageing):
    motions = [rigid_motion((0, 0, 0)), rigid_motion((6, -3, 4), (5, 2, -4)), rigid_motion((-4, 5, -8), (-9, 0, 20))]
    scans = (posed(each.scan(noise=0.01, seed=seed), motions[seed]) for seed, each in enumerate(ageing))
    return [mriseg.segment(scan, contrasts="T1w") for scan in scans]


@pytest.fixture(scope="session")
def three_visits(three_results):
    return mriseg.change(three_results, dates=["2020-01-01", "2021-01-01", "2022-01-01"])
