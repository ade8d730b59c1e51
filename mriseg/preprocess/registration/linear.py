"""Linear registration that assumes nothing about which tissue is bright.

A transform is good when the scan, read at some fixed points, is a weighted sum of maps that are known at those points.
The weights are solved for at every step.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.resampling import Image, blur, interpolate, transformed

BROAD_MM = 6.0
_TISSUE_STEP = 0.1  # about the detail that grey beside white matter makes in an overview
_LEVER_MM = 50.0  # steps are measured by how far they move a point this far from the centre
_SPINS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1)
_RIGID_MOVES = np.vstack([np.pad(_SPINS, [(0, 0), (0, 0), (0, 1)]).reshape(3, 12), np.eye(12)[3::4]]).T


@dataclass(frozen=True)
class Overview(Image):
    """A coarse copy of a scan for registration, with the voxel range (2, 3) beyond which the head was cut off."""

    limits: np.ndarray

    def sees(self, voxels: np.ndarray) -> np.ndarray:
        """Which `voxels` (3, ...) lie where the scanner looked."""
        x, y, z = ((line >= low) & (line <= high) for line, low, high in zip(voxels, *self.limits, strict=True))
        return x & y & z


@dataclass(frozen=True)
class ShapePrior:
    """Holds an affine map near a rotation of a head that is `scale` (3,) times the template."""

    scale: np.ndarray
    stiffness: float


@dataclass(frozen=True)
class Match:
    matrix: np.ndarray  # from the fixed points' millimetres to the scan's
    cost: float


@dataclass(frozen=True)
class Comparison:
    """Fixed points with their maps, and a scan, both at one sharpness."""

    points: np.ndarray  # (3, n) millimetres
    maps: np.ndarray  # (n, maps)
    scan: Overview  # the value and its three derivatives

    @classmethod
    def of(
        cls, points: np.ndarray, maps: np.ndarray, scan: Overview, sigma: float, squashed: bool = False
    ) -> "Comparison":
        """`squashed` bounds the scan's detail, so that a tumour counts for no more than a ventricle's wall."""
        values = detail(scan, sigma)
        if squashed:
            values = np.tanh(values / np.float32(_TISSUE_STEP))
        return cls(
            points, maps.astype(float), Overview(np.stack([values, *np.gradient(values)]), scan.affine, scan.limits)
        )

    def correlation(self, matrix: np.ndarray) -> float:
        """The multiple correlation of the scan with the maps, from 0 to 1."""
        products, _ = self._products(matrix, np.zeros((12, 0)))
        return float(np.sqrt(max(1 - products[0, 0], 0)))

    def best(self, starts: list[np.ndarray], shape: ShapePrior | None) -> list[Match]:
        """Each start refined, the best first. Without a prior on the `shape`, the map is rigid."""
        return sorted((self._refine(start, shape) for start in starts), key=lambda match: match.cost)

    def _refine(self, matrix: np.ndarray, shape: ShapePrior | None) -> Match:
        """Gauss-Newton on the log of the variance that the maps leave unexplained."""
        centre = self.points.mean(axis=1)
        moves = _RIGID_MOVES if shape is None else np.eye(12)
        for _ in range(10):
            products, seen = self._products(matrix, moves)
            strain, strain_slopes = _strain(matrix, shape or ShapePrior(np.ones(3), 0))
            strain_slopes = strain_slopes @ moves
            unexplained = max(products[0, 0], 1e-3)
            cost = np.log(unexplained) * seen**0.25 + strain @ strain  # a small overlap fits anything
            curvature = products[1:, 1:] / unexplained + strain_slopes.T @ strain_slopes
            slope = products[0, 1:] / unexplained + strain_slopes.T @ strain
            # Detail that the two do not share inflates the curvature, so plain steps fall short.
            step = -1.5 * np.linalg.solve(curvature + 1e-5 * np.eye(len(slope)), slope)
            change = (moves @ step).reshape(3, 4) / max(1, np.abs(step).max() / 8)
            linear = np.eye(3) + change[:, :3] / _LEVER_MM
            matrix = matrix @ about(
                nearest_rotation(linear) if shape is None else linear, centre, centre + change[:, 3]
            )
            if np.abs(step).max() < 0.03:
                break
        return Match(matrix, float(cost))

    def _products(self, matrix: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, float]:
        """Inner products of the standardised scan (first) and its slopes along `moves`, less what the maps explain.

        Also the share of the points that the scan sees.
        """
        to_voxels = np.linalg.solve(self.scan.affine, matrix)
        voxels = transformed(to_voxels, self.points)
        seen = self.scan.sees(voxels)
        read = interpolate(self.scan.data, voxels[:, seen]).astype(float)
        if seen.sum() < 50 or read[0].std() < 1e-6:
            return np.eye(1 + moves.shape[1]), 0.0
        lever = np.ones((len(read[0]), 4))
        lever[:, :3] = (self.points[:, seen].T - self.points.mean(axis=1)) / _LEVER_MM
        slopes = ((read[1:].T @ to_voxels[:3, :3])[:, :, None] * lever[:, None]).reshape(-1, 12)
        columns = np.column_stack([read[0], slopes @ moves])
        columns -= columns.mean(axis=0)
        columns /= np.linalg.norm(columns[:, 0])
        columns[:, 1:] -= np.outer(columns[:, 0], columns[:, 0] @ columns[:, 1:])
        maps = self.maps[seen] - self.maps[seen].mean(axis=0)
        shared = maps.T @ columns
        explained = shared.T @ np.linalg.solve(maps.T @ maps + 1e-4 * np.eye(len(shared)), shared)
        return columns.T @ columns - explained, float(seen.mean())


def detail(image: Image, sigma: float) -> np.ndarray:
    """Structure the size of a skull or a ventricle. What is broader is shading, or matches a brain to a whole head."""
    return blur(image.data, sigma / image.spacing) - blur(image.data, (sigma + BROAD_MM) / image.spacing)


def about(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The affine with this linear part that takes `source` to `target`."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, target - linear @ source
    return matrix


def rotation(degrees: np.ndarray) -> np.ndarray:
    """The rotation about this vector, by its length."""
    angle = np.radians(np.linalg.norm(degrees))
    spin = np.tensordot(np.radians(degrees), _SPINS, 1) / max(angle, 1e-9)
    return np.eye(3) + np.sin(angle) * spin + (1 - np.cos(angle)) * spin @ spin


def nearest_rotation(linear: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(linear)
    return left @ right


def _strain(matrix: np.ndarray, shape: ShapePrior) -> tuple[np.ndarray, np.ndarray]:
    """How far a transform is from a turned head of typical size, and how that changes with each of the 12 moves."""
    shrink = np.linalg.inv(np.diag(shape.scale))
    metric = shrink @ matrix[:3, :3].T @ matrix[:3, :3]
    moved = metric @ np.eye(12).reshape(12, 3, 4)[:, :, :3] @ shrink / _LEVER_MM
    slopes = (moved + moved.transpose(0, 2, 1)).reshape(12, 9).T
    return shape.stiffness * (metric @ shrink - np.eye(3)).ravel(), shape.stiffness * slopes
