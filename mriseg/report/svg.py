"""The geometry of inline SVG. Shapes lie in a square that the page stretches, so text keeps its size on any screen."""

import math

import numpy as np

SIDE = 1000
_MOST_TICKS = 7


def band_points(lower: np.ndarray, upper: np.ndarray) -> str:
    """The polygon between two curves of evenly spaced values from 0 to 1."""
    x = np.linspace(0, SIDE, len(upper))
    return _points(np.r_[x, x[::-1]], np.r_[upper, lower[::-1]])


def line_points(heights: np.ndarray) -> str:
    return _points(np.linspace(0, SIDE, len(heights)), heights)


def _points(x: np.ndarray, heights: np.ndarray) -> str:
    corners = np.column_stack([x, SIDE * (1 - heights)])
    return " ".join(map(str, np.rint(corners).astype(int).ravel().tolist()))


def area_points(heights: np.ndarray) -> str:
    return band_points(np.zeros_like(heights), heights)


def ticks(values: np.ndarray) -> list[tuple[float, str]]:
    """Round numbers within the rising `values`: each one's place in percent, and its text."""
    low, high = float(values[0]), float(values[-1])
    decade = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(decade * factor for factor in (1, 2, 5, 10) if high - low <= _MOST_TICKS * decade * factor)
    marks = (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [(round(100 * (mark - low) / (high - low), 2), f"{mark:g}") for mark in marks]
