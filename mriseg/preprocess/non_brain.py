"""How the rest of the head looks. Fat, marrow, muscle, bone and air are classes that each scan teaches afresh."""

import numpy as np

from mriseg.cluster.fuzzy.fcm import nearest_centre
from mriseg.cluster.fuzzy.prototypes import find_prototypes
from mriseg.cluster.fuzzy.som import fit_codebook
from mriseg.resampling import grow_region

# Distances outside the registered atlas's surface.
SHELL_MM = (4.0, 13.0)  # which teaches the classes; nearer in, a bright voxel may be a vessel in a sulcus
EVEN_ODDS_MM = 12.0  # beyond this, a voxel that fits the brain's classes no better than the others is not brain
MM_PER_LOG_ODDS = 2.0  # the better it fits the others, the nearer that comes
OUTER_LIMIT_MM = 15.0  # and beyond this, nothing is brain

SURE, LIKELY = 3.0, 2.0  # log odds
ROWS = 4000  # voxels that teach each set of classes
UNITS = 32
_BLANK = 9.0  # the log odds of a voxel that holds no signal at all
_STEPS = 256  # intensities at which the classes are compared


def surely_not_brain(values: np.ndarray, depth: np.ndarray, core: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where the classes of a shell round the brain beat those of its `core`. `depth` is below the atlas's surface."""
    nearest, furthest = SHELL_MM
    odds = _log_odds(values, (depth < -nearest) & (depth > -furthest) & (values != 0), core, rng)
    odds[values == 0] = _BLANK
    outside = -depth > np.clip(EVEN_ODDS_MM - MM_PER_LOG_ODDS * odds, nearest, OUTER_LIMIT_MM)
    return outside | grow_region(outside & (odds > SURE), odds > LIKELY, 1)


def _log_odds(values: np.ndarray, others: np.ndarray, brain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much better each of `values` fits the classes of the `others` voxels than those of the `brain`."""
    examples = [values[chosen][:: max(np.count_nonzero(chosen) // ROWS, 1)] for chosen in (others, brain)]
    if min(map(len, examples)) < UNITS or min(map(np.ptp, examples)) == 0:
        return np.zeros_like(values)
    low, high = np.percentile(np.concatenate(examples), [0, 99.9]).tolist()
    steps, step = np.linspace(low, high, _STEPS, retstep=True)
    of_others, of_brain = (_log_density(rows, steps, rng) for rows in examples)
    return (of_others - of_brain).astype(np.float32).take(((values - steps[0]) / step).astype(np.intp), mode="clip")


def _log_density(rows: np.ndarray, at: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of as many classes as BIC finds in a map of the `rows` (n,). Each counts for the rows that are nearest to it."""
    codebook = fit_codebook(rows[:, None], max_units=UNITS, search=False)
    classes = find_prototypes([codebook], None, rng, allow_one=False)
    centres, widths = classes.centres[0], classes.widths[0]
    shares = nearest_centre(centres, codebook.vectors) @ codebook.weights[:, None] / len(rows)
    return np.logaddexp.reduce(np.log(shares / widths + 1e-30) - ((at - centres) / widths) ** 2 / 2, axis=0)
