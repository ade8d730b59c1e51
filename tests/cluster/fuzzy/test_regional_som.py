"""Properties of the regional maps, on seeded random rows."""

from dataclasses import replace

import numpy as np
import pytest

from mriseg.cluster.fuzzy.regional_som import RegionalMaps, Rows, trained
from mriseg.resampling import Image

SIDE, RADIUS, N_MAPS = 40, 4, 3
START = RegionalMaps.uniform(
    Image(np.empty((0, 11, 11, 11)), np.diag([4.0, 4, 4, 1])), np.ones(2), np.full((N_MAPS, 2), 0.1)
)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def random_rows(rng, look=lambda points: 1.2, noise=0.05, count=9000):
    points = rng.uniform(0, SIDE, (3, count)).astype(np.float32)
    values = (look(points) + rng.normal(0, noise, (2, count))).astype(np.float32)
    return Rows(points, values, rng.integers(N_MAPS, size=count), np.ones(count, np.float32))


def some(rows, chosen):
    return Rows(*(part[..., chosen] for part in vars(rows).values()))


def test_a_smooth_look_and_the_noise_about_it_are_learnt(rng):
    slopes = rng.uniform(-0.006, 0.006, (2, 3))

    def look(points):
        return 1.2 + slopes @ (points - SIDE / 2)

    rows, inside = random_rows(rng, look), rng.uniform(8, SIDE - 8, (3, 200))
    maps = trained(trained(START, rows, RADIUS), rows, RADIUS)
    assert np.abs(maps.centres_at(inside) - look(inside)).max() < 0.02
    assert maps.widths == pytest.approx(0.05, rel=0.1)


def test_units_stay_between_their_start_and_the_rows(rng):
    rows = random_rows(rng, noise=0.5, count=60)
    units = trained(START, rows, RADIUS).units.data
    assert min(rows.values.min(), 1) <= units.min() < units.max() <= max(rows.values.max(), 1)


def test_units_far_from_every_row_keep_their_start(rng):
    rows = random_rows(rng)
    units = trained(START, some(rows, rows.points[0] < 8), RADIUS).units.data
    assert units[:, :, -1] == pytest.approx(1)
    assert units[:, :, 0] == pytest.approx(1.2, abs=0.05)


def test_each_map_learns_from_its_own_subset_alone(rng):
    rows = random_rows(rng)
    changed = replace(rows, values=rows.values + np.float32(0.3) * (rows.subsets == 0))
    before, after = (trained(START, each, RADIUS).units.data for each in (rows, changed))
    assert np.array_equal(before[1:], after[1:])
    assert np.mean(after[0] - before[0]) == pytest.approx(0.3, abs=0.01)


def test_maps_disagree_more_on_fewer_rows(rng):
    few, many = (trained(START, random_rows(rng, lambda _: 1, count=count), RADIUS) for count in (900, 30_000))
    assert np.ptp(few.units.data, axis=0).mean() > 3 * np.ptp(many.units.data, axis=0).mean() > 0


def test_the_order_of_rows_and_rows_without_weight_change_nothing(rng):
    rows = random_rows(rng)
    kept = rng.random(len(rows.weights)) < 0.5
    spoilt = replace(rows, values=np.where(kept, rows.values, 50), weights=rows.weights * kept)
    first, second = (
        trained(START, each, RADIUS) for each in (spoilt, some(rows, rng.permutation(np.flatnonzero(kept))))
    )
    np.testing.assert_allclose(first.units.data, second.units.data, rtol=1e-4)
    np.testing.assert_allclose(first.widths, second.widths, rtol=1e-4)


def test_a_missing_feature_keeps_its_start_while_the_other_is_learnt(rng):
    rows = random_rows(rng)
    rows.values[1] = np.nan
    maps = trained(START, rows, RADIUS)
    assert maps.units.data[:, 0].mean() == pytest.approx(1.2, abs=0.01)
    assert maps.units.data[:, 1] == pytest.approx(1)
    assert maps.widths[:, 1] == pytest.approx(0.1)


def test_the_features_unit_does_not_matter(rng):
    rows = random_rows(rng)
    start = RegionalMaps(START.units.holding(START.units.data * 64), START.widths * 64)
    scaled = trained(start, replace(rows, values=rows.values * 64), RADIUS)
    np.testing.assert_allclose(scaled.units.data, 64 * trained(START, rows, RADIUS).units.data, rtol=1e-4)
