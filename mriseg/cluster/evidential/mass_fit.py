"""Fitting masses so that bilinear forms of pairs of objects meet targets: the solver of EVCLUS and the ensembles.

The papers solve a quadratic programme for one object after another. Here all objects move at once, by accelerated
projected gradient steps, and a step is kept only if it lowers the same objective.
"""

from collections.abc import Callable, Sequence

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # masses (n, f) to a value and its gradient

MAX_STEPS = 2000
TOLERANCE = 1e-6  # the running mean of the objective's relative fall that counts as still


def draw_partners(count: int, n_partners: int | None, rng: np.random.Generator) -> np.ndarray | None:
    """(n, k) random other objects for each one, or None for all of them. An odd `n_partners` is rounded up.

    The objects stand on a shuffled ring and each takes those at the same distances on both sides. Partnership is
    then mutual, so an object's own row holds every term that it is part of.
    """
    if n_partners is None or n_partners >= count - 2:
        return None
    ring = rng.permutation(count)
    reaches = 1 + rng.choice((count - 1) // 2, (n_partners + 1) // 2, replace=False)
    return ring[(np.argsort(ring)[:, None] + np.concatenate([reaches, -reaches])) % count]


def stress(
    terms: Sequence[tuple[np.ndarray, np.ndarray]], partners: np.ndarray | None, weights: np.ndarray
) -> Objective:
    """The weighted squared miss of each symmetric form (f, f) from its symmetric targets, over that of zero.

    Targets are (n, k) like `partners`, or (n, n) if that is None. A pair weighs the product of its `weights` (n,).
    """
    pair_weights = weights[:, None] * (weights if partners is None else weights[partners])
    if partners is None:
        np.fill_diagonal(pair_weights, 0)
    pair_weights /= sum(np.vdot(pair_weights, targets**2) for _, targets in terms) or pair_weights.sum() or 1

    def objective(masses: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = 0.0, np.zeros_like(masses)
        others = masses if partners is None else masses.take(partners, axis=0)
        for form, targets in terms:
            own = masses @ form
            misses = own @ others.T if partners is None else (others @ own[:, :, None])[:, :, 0]
            misses -= targets
            pulls = misses * pair_weights
            value += float(np.vdot(pulls, misses))
            gradient += 4 * (pulls @ others if partners is None else (pulls[:, None] @ others)[:, 0]) @ form
        return value, gradient

    return objective


def descend(
    objective: Objective, start: np.ndarray, weights: np.ndarray, max_steps: int = MAX_STEPS
) -> tuple[np.ndarray, list[float]]:
    """Masses (n, f) at a local minimum near `start`, and the objective at the start and after each kept step."""
    reach = weights.sum() / np.maximum(weights, 1e-9 * weights.max())[:, None]  # a heavy row's gradient is as steep
    masses = ahead = start
    value, gradient = objective(masses)
    values, step, run, gain = [value], 0.1, 0, 1.0
    for _ in range(max_steps):
        moved = onto_simplex(ahead - step * reach * gradient)
        value, moved_gradient = objective(moved)
        if value > values[-1]:
            step, run, ahead = step * (0.7 if run else 0.3), 0, masses
            gradient = objective(masses)[1]
            if step < 1e-9:
                break
            continue
        gain = 0.8 * gain + 0.2 * (values[-1] - value) / (values[-1] + 1e-9)
        values.append(value)
        ahead, masses = moved + run / (run + 3) * (moved - masses), moved
        if gain < TOLERANCE:
            break
        gradient = objective(ahead)[1] if run else moved_gradient
        step, run = min(step * 1.03, 1e3), run + 1
    return masses, values


def onto_simplex(rows: np.ndarray) -> np.ndarray:
    """The nearest rows (n, f) that are not negative and sum to 1."""
    excess = (np.sort(rows, axis=1)[:, ::-1].cumsum(axis=1) - 1) / np.arange(1, rows.shape[1] + 1)
    return np.maximum(rows - excess.max(axis=1, keepdims=True), 0)
