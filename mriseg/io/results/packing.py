"""Lossless rearrangements of arrays, after which gzip packs them far better."""

import numpy as np

_MIDDLE = 128  # added to each difference, so that a small one of either sign leaves the higher bytes at 0


def as_differences(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes (itemsize, k, n) of each number in `rows` (k, n) less the one before, and their common power of two.

    The step is viewed as the rows' own type, so that it records that too. Overflow does no harm to the sum.
    """
    bits = rows.view(f"u{rows.itemsize}")
    common = int(np.bitwise_or.reduce(bits, axis=None))
    step = np.array(common & -common or 1, bits.dtype)
    planes = np.empty((rows.itemsize, *rows.shape), np.uint8)
    for index, row in enumerate(bits):
        differences = np.diff(row // step, prepend=bits.dtype.type(0))
        differences += _MIDDLE
        for byte, plane in enumerate(planes):
            plane[index] = differences >> 8 * byte
    return planes, step.view(rows.dtype)


def from_differences(planes: np.ndarray, step: np.ndarray) -> np.ndarray:
    bits = np.zeros(planes.shape[1:], f"u{step.itemsize}")
    for byte, plane in enumerate(planes):
        bits |= plane.astype(bits.dtype) << 8 * byte
    bits -= _MIDDLE
    np.cumsum(bits, axis=-1, out=bits)
    bits *= step.view(bits.dtype)
    return bits.view(step.dtype)


def shortest(values: np.ndarray) -> np.ndarray:
    """float32 as float16, if that loses nothing."""
    is_short = values.dtype == np.float32 and np.array_equal(values.astype(np.float16), values)
    return values.astype(np.float16) if is_short else values


def full_length(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values


def with_total_second(shares: np.ndarray) -> np.ndarray:
    """uint8 rows (K, n) whose sum hardly varies, with that sum in place of the second row."""
    return np.array([shares[0], shares.sum(axis=0, dtype=np.uint8), *shares[2:]])


def without_total(rows: np.ndarray) -> np.ndarray:
    return np.array([rows[0], rows[1] - rows[0] - rows[2:].sum(axis=0, dtype=np.uint8), *rows[2:]])
