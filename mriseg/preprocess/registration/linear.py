"""The cost function and optimiser of rigid and affine registration. They assume nothing about the contrast.

The scan is sampled at fixed points and regressed on maps that are known there, such as tissue probabilities.
The cost is the log of the residual variance, and the regression is solved again at every step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.atlas.guides import band_pass
from mriseg.resampling import Image, interpolate, transformed

_TISSUE_CONTRAST = 0.1  # about what a border of grey and white matter leaves in a band-passed overview
_LEVER_MM = 50.0  # rotation, scale and shear are measured by how far they move a point this far from the centre
_MAX_ITERATIONS = 10
_OVER_RELAXATION = 1.5  # detail that the images do not share inflates the Hessian, so plain steps fall short
_MAX_STEP_MM = 8
_CONVERGED_MM = 0.03
_MIN_POINTS = 50  # in the field of view, for a usable regression

# An affine has 12 parameters, the rows of its 3 x 4 matrix. A basis (12, p) spans those that are free.
_ROTATION_GENERATORS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1)
_ROTATIONS = np.pad(_ROTATION_GENERATORS, [(0, 0), (0, 0), (0, 1)]).reshape(3, 12)
_TRANSLATIONS = np.eye(12)[3::4]
_RIGID_BASIS = np.vstack([_ROTATIONS, _TRANSLATIONS]).T


@dataclass(frozen=True)
class Overview(Image):
    """A coarse copy of a scan for registration."""

    limits: np.ndarray  # (2, 3) voxel coordinates at which the field of view cuts the head; infinite where it does not

    def in_view(self, voxels: np.ndarray) -> np.ndarray:
        """Which `voxels` (3, ...) are not beyond a cut."""
        x, y, z = ((axis >= low) & (axis <= high) for axis, low, high in zip(voxels, *self.limits, strict=True))
        return x & y & z


@dataclass(frozen=True)
class ShapePrior:
    """A penalty that keeps an affine near a rigid transform of the template scaled by `scale` (3,)."""

    scale: np.ndarray
    stiffness: float


@dataclass(frozen=True)
class Match:
    matrix: np.ndarray  # from the fixed points' millimetres to the scan's
    cost: float


@dataclass(frozen=True)
class Comparison:
    """One level of a registration: fixed points with their maps, and a scan, under the same band-pass filter."""

    points: np.ndarray  # (3, n) millimetres
    maps: np.ndarray  # (n, maps)
    scan: Overview  # four channels: the intensity and its gradient

    @classmethod
    def of(
        cls, points: np.ndarray, maps: np.ndarray, scan: Overview, sigma_mm: float, robust: bool = False
    ) -> "Comparison":
        """`robust` saturates strong edges, so that a tumour counts for no more than a ventricle's wall."""
        values = band_pass(scan, sigma_mm)
        if robust:
            values = np.tanh(values / np.float32(_TISSUE_CONTRAST))
        channels = np.stack([values, *np.gradient(values)])
        return cls(points, np.asfortranarray(maps, np.float32), Overview(channels, scan.affine, scan.limits))

    def correlation(self, matrix: np.ndarray) -> float:
        """The multiple correlation of the scan with the maps, from 0 to 1."""
        products, _ = self._residual_products(matrix, np.zeros((12, 0)))
        return float(np.sqrt(max(1 - products[0, 0], 0)))

    def optimise(self, starts: list[np.ndarray], shape: ShapePrior | None) -> list[Match]:
        """The optimum from each start, the best first. Without a prior on the `shape`, the transform is rigid."""
        return sorted((self._gauss_newton(start, shape) for start in starts), key=lambda match: match.cost)

    def _gauss_newton(self, matrix: np.ndarray, shape: ShapePrior | None) -> Match:
        centre = self.points.mean(axis=1)
        basis = _RIGID_BASIS if shape is None else np.eye(12)
        for _ in range(_MAX_ITERATIONS):
            products, overlap = self._residual_products(matrix, basis)
            strain, strain_jacobian = _strain(matrix, shape or ShapePrior(np.ones(3), 0))
            strain_jacobian = strain_jacobian @ basis
            unexplained = max(products[0, 0], 1e-3)
            cost = np.log(unexplained) * overlap**0.25 + strain @ strain  # a small overlap fits anything
            hessian = products[1:, 1:] / unexplained + strain_jacobian.T @ strain_jacobian
            gradient = products[0, 1:] / unexplained + strain_jacobian.T @ strain
            step = -_OVER_RELAXATION * np.linalg.solve(hessian + 1e-5 * np.eye(len(gradient)), gradient)

            step_mm = np.abs(step).max()
            change = (basis @ step).reshape(3, 4) / max(1, step_mm / _MAX_STEP_MM)
            linear = np.eye(3) + change[:, :3] / _LEVER_MM
            if shape is None:
                linear = nearest_rotation(linear)
            matrix = matrix @ about(linear, centre, centre + change[:, 3])
            if step_mm < _CONVERGED_MM:
                break
        return Match(matrix, float(cost))

    def _residual_products(self, matrix: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, float]:
        """Inner products of the standardised scan and its p derivatives, after regressing out the maps.

        Returns
        -------
        products : (1 + p, 1 + p), with the scan first, so [0, 0] is the fraction of variance that is unexplained
        overlap : the fraction of the points that are in the field of view
        """
        to_voxels = np.linalg.solve(self.scan.affine, matrix)
        voxels = transformed(to_voxels, self.points)
        in_view = self.scan.in_view(voxels)
        seen = slice(None) if in_view.all() else np.flatnonzero(in_view)
        sampled = interpolate(self.scan.data, voxels[:, seen])
        count, n_maps = sampled.shape[1], self.maps.shape[1]
        if count < _MIN_POINTS or sampled[0].std() < 1e-6:
            return np.eye(1 + basis.shape[1]), 0.0

        # One pass over the points gives the covariances of the maps, the scan and its 12 derivatives.
        rows = np.empty((n_maps + 13, count), np.float32)
        rows[:n_maps], rows[n_maps] = self.maps.T[:, seen], sampled[0]
        gradients_mm = to_voxels[:3, :3].T.astype(np.float32) @ sampled[1:]
        np.multiply(gradients_mm[:, None], self._levers[:, seen], out=rows[n_maps + 1 :].reshape(3, 4, count))
        rows -= rows.mean(axis=1, keepdims=True)
        covariances = (rows @ rows.T).astype(float)
        own, with_maps, of_maps = (
            covariances[n_maps:, n_maps:],
            covariances[:n_maps, n_maps:],
            covariances[:n_maps, :n_maps],
        )

        # The scan keeps unit length as it moves, so its derivatives are orthogonal to it.
        mixing = np.zeros((13, 1 + basis.shape[1]))
        mixing[0], mixing[1:, 1:] = [1, *(-own[0, 1:] @ basis / own[0, 0])], basis
        mixing /= np.sqrt(own[0, 0])
        unexplained = own - with_maps.T @ np.linalg.solve(of_maps + 1e-4 * np.eye(n_maps), with_maps)
        return mixing.T @ unexplained @ mixing, count / len(in_view)

    @cached_property
    def _levers(self) -> np.ndarray:
        """(4, n) how far each point moves along an axis, for a unit of each parameter in that axis's row."""
        offsets = (self.points - self.points.mean(axis=1, keepdims=True)) / _LEVER_MM
        return np.vstack([offsets, np.ones(offsets.shape[1])]).astype(np.float32)


def about(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The affine with this linear part that takes the point `source` to `target`."""
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    matrix[:3, 3] = target - linear @ source
    return matrix


def rotation(degrees: np.ndarray) -> np.ndarray:
    """The matrix of a rotation vector, by Rodrigues' formula."""
    angle = np.radians(np.linalg.norm(degrees))
    skew = np.tensordot(np.radians(degrees), _ROTATION_GENERATORS, 1) / max(angle, 1e-9)
    return np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew


def nearest_rotation(linear: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(linear)
    return left @ right


def _strain(matrix: np.ndarray, shape: ShapePrior) -> tuple[np.ndarray, np.ndarray]:
    """The prior's residuals (9,), which are 0 for any rotation of a typical head, and their Jacobian (9, 12)."""
    unscale = np.linalg.inv(np.diag(shape.scale))
    metric = unscale @ matrix[:3, :3].T @ matrix[:3, :3]
    residuals = (metric @ unscale - np.eye(3)).ravel()
    unit_changes = np.eye(12).reshape(12, 3, 4)[:, :, :3]
    changes = metric @ unit_changes @ unscale / _LEVER_MM
    jacobian = (changes + changes.transpose(0, 2, 1)).reshape(12, 9).T
    return shape.stiffness * residuals, shape.stiffness * jacobian
