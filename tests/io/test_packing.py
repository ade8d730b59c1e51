import numpy as np
import pytest

from mriseg.io.results.packing import (
    as_differences,
    from_differences,
    full_length,
    shortest,
    with_total_second,
    without_total,
)


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.uint16, np.uint32])
@pytest.mark.parametrize("grain", [0, 1, 8, 128])
def test_differences_lose_nothing(kind, grain):
    limits = np.iinfo(kind)
    rows = np.random.default_rng(0).integers(limits.min, limits.max, (3, 500), kind, endpoint=True) * kind(grain)
    restored = from_differences(*as_differences(rows))
    assert restored.dtype == kind and np.array_equal(restored, rows)


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_a_total_in_place_of_a_row_loses_nothing(n_classes):
    shares = np.random.default_rng(0).integers(0, 256, (n_classes, 500), np.uint8)
    assert np.array_equal(without_total(with_total_second(shares)), shares)


@pytest.mark.parametrize(("value", "itemsize"), [(0.625, 2), (0.1, 4)])
def test_only_exact_floats_are_shortened(value, itemsize):
    packed = shortest(values := np.full(3, value, np.float32))
    assert packed.itemsize == itemsize and np.array_equal(full_length(packed), values)
