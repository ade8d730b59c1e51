"""Generated sheets of cortex whose thickness is known exactly, on any grid.

    sheet = make_sheet(waves, thickness_mm=2.5, voxel_mm=(1, 1, 2), degrees=(20, 10, 30))

A shape gives the signed distance from the white surface, and the cortex is all that lies within `thickness_mm` of it.
"""

import itertools
from dataclasses import replace
from functools import cache

import nibabel as nib
import numpy as np
from scipy.spatial import KDTree

from mriseg.measures.thickness.ribbon import Ribbon
from mriseg.resampling import Image, interpolate

from phantom import Phantom


def waves(x, y, z, thickness_mm):
    """Open folds, 24 mm apart and 10 mm deep."""
    return _distance_from_curve(24, 5)(x, z)


def steep_waves(x, y, z, thickness_mm):
    """Folds 16 mm apart and 12 mm deep, whose floors are too tight for the cortex, so that it meets in a crease."""
    return _distance_from_curve(16, 6)(x, z)


def sulci(gap_mm, blade_mm=3.0, depth_mm=14):
    """Blades of white matter with round crowns and floors. The banks between them are `gap_mm` apart; 0 is touching."""

    def distance(x, y, z, thickness_mm):
        crown, floor = blade_mm / 2, thickness_mm + gap_mm / 2
        across = np.abs((x + crown + floor) % (2 * (crown + floor)) - crown - floor)
        over_crown = np.hypot(across, np.maximum(z - depth_mm / 2, 0)) - crown
        return np.where(z > -depth_mm / 2, over_crown, floor - np.hypot(crown + floor - across, z + depth_mm / 2))

    return distance


def knobs(x, y, z, thickness_mm):
    """Balls of white matter, 10 mm across, which curve in both directions."""
    period = 2 * (5 + thickness_mm) + 3
    return np.sqrt(sum((line % period - period / 2) ** 2 for line in (x, y, z))) - 5


def folded_ball(x, y, z, thickness_mm):
    """A ball of white matter, 52 mm across, with ridges round it that are 20 mm apart and 8 mm high."""
    return _distance_from_ball(26, 4, 8)(np.hypot(x, y), z)


def make_sheet(shape, thickness_mm, voxel_mm=1.0, degrees=(0, 0, 0), size_mm=40, samples=3):
    """A cube of `size_mm`, whose grid is turned against the sheet by `degrees` round x, y and z.

    Each voxel is the mean of `samples` along each of its sides.
    """
    spacing = np.broadcast_to(voxel_mm, 3)
    counts = np.rint(size_mm / spacing).astype(int)
    matrix = nib.eulerangles.euler2mat(*np.radians(degrees[::-1])) * spacing
    affine = nib.affines.from_matvec(matrix, matrix @ (0.37 - counts / 2))
    centres = nib.affines.apply_affine(affine, np.indices(counts).reshape(3, -1).T).T.astype(np.float32)
    white, tissue = np.zeros((2, centres.shape[1]), np.float32)
    width = np.float32(spacing.mean() / samples)  # each sample is a ramp, so that fractions are not in coarse steps
    for offset in itertools.product((np.arange(samples) + 0.5) / samples - 0.5, repeat=3):
        distance = shape(*(centres + (matrix @ offset).astype(np.float32)[:, None]), thickness_mm)
        white += np.clip(0.5 - distance / width, 0, 1)
        tissue += np.clip(0.5 - (distance - thickness_mm) / width, 0, 1)
    white, tissue = (part.reshape(counts) / samples**3 for part in (white, tissue))
    return Phantom(affine, {"CSF": 1 - tissue, "GM": tissue - white, "WM": white}, {})


def make_ball(thickness_mm, voxel_mm, degrees):
    """The folded ball in a little fluid, like a stripped brain, so that a scan of it can be segmented."""
    ball = make_sheet(folded_ball, thickness_mm, voxel_mm, degrees, size_mm=74, samples=2)
    inside = np.linalg.norm(Image(ball.labels, ball.affine).points(), axis=0) < 31.5 + thickness_mm
    return replace(ball, fractions={name: share * inside for name, share in ball.fractions.items()})


def ribbon_of(sheet):
    fractions = Image(np.array([sheet.fractions["GM"], sheet.fractions["WM"]]), sheet.affine)
    return Ribbon.of_all_grey(fractions, sheet.labels == 2)


@cache
def _distance_from_curve(period_mm, amplitude_mm, height_mm=14):
    def wave(x):
        return amplitude_mm * np.cos(2 * np.pi * x / period_mm)

    along = np.linspace(0, period_mm / 2, 500)
    table = _tabulated((along, height_mm + wave(along)), lambda x, z: z < height_mm + wave(x), period_mm, 2 * height_mm)
    return lambda x, z: table(np.abs((x + period_mm / 2) % period_mm - period_mm / 2), z + height_mm)


@cache
def _distance_from_ball(radius_mm, amplitude_mm, n_ridges, reach_mm=40):
    def radius(angle):
        return radius_mm + amplitude_mm * np.cos(n_ridges * angle)

    def is_inside(out, up):
        return np.hypot(out, up) < radius(np.arctan2(out, up))

    angles = np.linspace(0, np.pi / 2, 1000)
    table = _tabulated(radius(angles) * [np.sin(angles), np.cos(angles)], is_inside, reach_mm, reach_mm)
    return lambda out, up: table(out, np.abs(up))


def _tabulated(curve, is_inside, width_mm, height_mm, step_mm=0.1):
    """The signed distance from a plane curve's points, as a function of two coordinates that start at 0."""
    places = np.mgrid[0:width_mm:step_mm, 0:height_mm:step_mm]
    table = KDTree(np.transpose(curve)).query(np.moveaxis(places, 0, -1))[0] * np.where(is_inside(*places), -1, 1)
    return lambda *coordinates: interpolate(
        table[None].astype(np.float32), np.array([0 * coordinates[0], *coordinates]) / step_mm
    )
