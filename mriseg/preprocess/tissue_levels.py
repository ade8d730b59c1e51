"""Three provisional tissue levels, from the voxels that partial volume has touched least.

They steer the shading correction and choose what the maps are trained on. They never label a voxel, so a saved model
meets a scan that was prepared exactly as it would be for a fresh one.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.preprocess.voxel_sample import Sample

PUREST_SHARE = 0.15  # of the ventricles: even slit-like ones have this much that is all fluid
USUAL = 2.0  # deviations from its level within which a voxel is typical of a tissue
FEWEST = 30


@dataclass(frozen=True)
class Levels:
    centres: np.ndarray  # (3, d) CSF, GM and WM; without an atlas, fluid and then outwards from it
    spreads: np.ndarray  # (d,) deviation of unmixed grey and white matter about their centres
    noise: np.ndarray  # (d,) deviation of one voxel's noise
    unmixed: np.ndarray  # (3, n) which of the sample's voxels lie wholly in each tissue
    misses: np.ndarray  # (3, d, n) from each centre, in spreads; 0 where a contrast is missing

    def likeliest(self, priors: np.ndarray | None) -> np.ndarray:
        """(n,) the tissue that each sampled voxel most resembles."""
        logs = np.einsum("kdn,kdn->kn", self.misses, self.misses) / -2
        return (logs if priors is None else logs + np.log(priors + 0.02)).argmax(axis=0)

    def typical(self, contrast_weights: np.ndarray) -> np.ndarray:
        """(3, n) the unmixed voxels, without lesions, vessels and the like. `contrast_weights` (d,) weigh the contrasts."""
        close = self.unmixed & (np.abs(self.misses * np.sqrt(contrast_weights)[:, None]).max(axis=1) < USUAL)
        return np.where(close.sum(axis=1, keepdims=True) >= FEWEST, close, self.unmixed)


def first_guess(sample: Sample) -> np.ndarray:
    """(n,) a tissue for each sampled voxel, from the atlas or else from the shape of the histogram."""
    if sample.priors is not None:
        return sample.priors.argmax(axis=0)
    away = _towards_fluid(sample)
    return 2 - np.digitize(away, np.percentile(away, [40, 90]))


def _towards_fluid(sample: Sample) -> np.ndarray:
    """The first contrast, signed so that fluid is high. Fluid is the rare tissue far from the others: the long tail."""
    values = sample.means[0]
    low, middle, high = np.percentile(values[sample.inner] if sample.inner.sum() > FEWEST else values, [1, 50, 99])
    return values if high - middle > middle - low else -values


def find_levels(sample: Sample, gains: np.ndarray, tissue: np.ndarray) -> Levels:
    """The levels, given the shading `gains` (d, n) and a `tissue` (n,) for each sampled voxel."""
    values, roughness = sample.means / gains, sample.roughness[0] / gains[0]
    usable = sample.inner & sample.ordinary
    usable = usable if usable.sum() >= 10 * FEWEST else np.ones_like(usable)
    unmixed = np.stack([usable & ~sample.ventricular & (tissue == index) for index in range(3)])
    for members in unmixed:
        members &= roughness <= _median(roughness[members])
    solid = unmixed[1] | unmixed[2]
    noise = np.array(
        [robust_deviation(grain[solid] / gain[solid]) for grain, gain in zip(sample.grain, gains, strict=True)]
    )
    if sample.priors is not None:
        places = usable & sample.ventricular, usable & (sample.priors[0] > 0.5)
        fluid = next((place for place in places if place.sum() >= FEWEST / PUREST_SHARE), usable)
    else:
        away = _towards_fluid(sample)
        fluid = usable & (away >= np.percentile(away[usable], 93))
    unmixed[0] = _purest_fluid(values, fluid, solid, noise)

    centres = np.array([[_median(line[members]) for line in values] for members in unmixed], np.float32)
    offsets = values - centres[:, :, None]
    spreads = np.array([robust_deviation(offsets[1:, index][unmixed[1:]]) for index in range(len(values))])
    spreads = np.maximum(spreads, 3e-3 * np.abs(centres).max(axis=0) + 1e-30).astype(np.float32)
    return Levels(centres, spreads, noise, unmixed, np.nan_to_num(offsets / spreads[:, None], copy=False))


def _purest_fluid(values: np.ndarray, candidates: np.ndarray, solid: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Few brains have flat fluid. The purest is the least like tissue, and what only noise sets apart from that."""
    places = np.flatnonzero(candidates)
    tissue = np.array([_median(line[solid]) or 1 for line in values])
    offsets = values[:, places] / tissue[:, None] - 1
    # One contrast decides: the first, unless fluid is far more distinct on another that covers the ventricles.
    distinct = np.nan_to_num(offsets.mean(axis=1))
    best = int(np.abs(distinct).argmax()) if abs(distinct[0]) < 0.25 else 0
    away = np.nan_to_num(offsets[best]) * np.sign(distinct[best])
    # A cube's mean has a fifth of a voxel's noise, and the purest are about three such deviations from the least pure.
    tolerance = 3 * noise[best] / abs(tissue[best]) / 5
    purest = np.zeros_like(candidates)
    purest[places] = away >= np.quantile(away, 1 - PUREST_SHARE) - tolerance
    return purest


def robust_deviation(misses: np.ndarray) -> float:
    """The standard deviation about 0 that the median size of the known `misses` implies."""
    return 1.48 * _median(np.abs(misses))


def _median(values: np.ndarray) -> float:
    """Of the known values; 0 if there are none."""
    values = values[np.isfinite(values)]
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0
