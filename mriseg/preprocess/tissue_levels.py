"""Provisional mean intensities of CSF, grey and white matter, from the voxels with the least partial volume.

They drive the bias field's fit and select the model's training voxels. They never label a voxel, so a scan is
preprocessed in the same way for a saved model as for a fresh one.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.cluster.fuzzy.logic import truest
from mriseg.preprocess.voxel_sample import Sample

PURE_CSF_FRACTION = 0.15  # of the ventricles; even slit-like ones have this much pure CSF
MIN_VOXELS = 30  # for a usable median
_PRIOR_FLOOR = 0.02  # lets a clear intensity overrule a misregistered atlas
_MIN_SPREAD = 3e-3  # of the brightest tissue's intensity, for images without noise
_CSF_PERCENTILE = 93  # without an atlas, the histogram's tail beyond this is searched for CSF
_DISTINCT_CSF = 0.25  # difference from tissue, as a fraction of its intensity, at which a contrast shows CSF clearly
_BORDER_STEPS = 5
_MAD_TO_SD = 1.48  # a Gaussian's standard deviation over its median absolute deviation


@dataclass(frozen=True)
class Levels:
    """Arrays over 3 tissues, d contrasts and the n sampled voxels."""

    centres: np.ndarray  # (3, d) intensities of CSF, GM and WM; without an atlas, CSF and then by distance from it
    spreads: np.ndarray  # (d,) pooled standard deviation of pure grey and white matter
    noise: np.ndarray  # (d,) standard deviation of the noise in one voxel
    unmixed: np.ndarray  # (3, n) which voxels are pure examples of each tissue
    misses: np.ndarray  # (3, d, n) z-scores against each tissue; 0 where a contrast is missing

    def likeliest(self, priors: np.ndarray | None) -> np.ndarray:
        """(n,) the most probable tissue of each sampled voxel."""
        scores = np.einsum("kdn,kdn->kn", self.misses, self.misses) / -2
        if priors is not None:
            scores = scores + np.log(priors + _PRIOR_FLOOR)
        return truest(scores)


def initial_labels(sample: Sample) -> np.ndarray:
    """(n,) a tissue for each sampled voxel, from the priors or else from the histogram."""
    if sample.priors is not None:
        return sample.priors.argmax(axis=0)
    values = _with_csf_high(sample)
    # By intensity alone, since a mouse has a tenth of a human's share of fluid and a quarter of the white matter.
    inner = values[sample.inner] if sample.inner.sum() > MIN_VOXELS else values
    low, middle, high = np.percentile(inner, [1, 50, 99.5])
    wet = (middle + high) / 2
    return 2 - np.digitize(values, [_two_means_border(inner[inner <= wet].clip(low)), wet])


def _two_means_border(values: np.ndarray) -> float:
    """The intensity half-way between the means of the values on either side of it."""
    border = values.mean()
    for _ in range(_BORDER_STEPS):
        if (below := values < border).any() and not below.all():
            border = (values[below].mean() + values[~below].mean()) / 2
    return float(min(border, values.max()))


def _with_csf_high(sample: Sample) -> np.ndarray:
    """The first contrast, negated if CSF is dark. In an unknown contrast, CSF is the histogram's longer tail."""
    values = sample.means[0]
    if sample.has_dark_fluid is not None:
        return -values if sample.has_dark_fluid else values
    inner = values[sample.inner] if sample.inner.sum() > MIN_VOXELS else values
    low, middle, high = np.percentile(inner, [1, 50, 99])
    return values if high - middle > middle - low else -values


def find_levels(sample: Sample, gains: np.ndarray, tissue: np.ndarray) -> Levels:
    """The levels, given the bias field `gains` (d, n) and a `tissue` (n,) for each sampled voxel."""
    values = sample.means / gains
    roughness = sample.roughness[0] / gains[0]
    usable = sample.inner & sample.ordinary
    if usable.sum() < 10 * MIN_VOXELS:
        usable = np.ones_like(usable)

    # The half of a tissue with the flatter neighbourhoods is taken as pure.
    unmixed = np.stack([usable & ~sample.ventricular & (tissue == index) for index in range(3)])
    for members in unmixed[1:]:
        members &= roughness <= median(roughness.compress(members))
    parenchyma = unmixed[1] | unmixed[2]
    noise = np.array([robust_deviation(residuals.compress(parenchyma)) for residuals in sample.grain / gains])
    unmixed[0] = _pure_csf(values, _csf_candidates(sample, usable), unmixed[1:], noise)

    centres = np.array([[median(contrast.compress(members)) for contrast in values] for members in unmixed], np.float32)
    offsets = values - centres[:, :, None]
    spreads = np.array(
        [robust_deviation(offsets[1:, contrast].compress(unmixed[1:].ravel())) for contrast in range(len(values))]
    )
    spreads = np.maximum(spreads, _MIN_SPREAD * np.abs(centres).max(axis=0) + 1e-30).astype(np.float32)
    z_scores = np.nan_to_num(offsets / spreads[:, None], copy=False)
    return Levels(centres, spreads, noise, unmixed, z_scores)


def _csf_candidates(sample: Sample, usable: np.ndarray) -> np.ndarray:
    """(n,) where to look for pure CSF: the ventricles, or else wherever the prior or the histogram suggests."""
    if sample.priors is None or not sample.has_ventricles:
        values = _with_csf_high(sample)
        return usable & (values >= np.percentile(values[usable], _CSF_PERCENTILE))
    for region in (sample.ventricular, sample.priors[0] > 0.5):
        if (usable & region).sum() >= MIN_VOXELS / PURE_CSF_FRACTION:
            return usable & region
    return usable


def _pure_csf(values: np.ndarray, candidates: np.ndarray, solids: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(n,) the candidates least like tissue, and those within noise of them. Most CSF has partial volume."""
    indices = np.flatnonzero(candidates)
    # Half-way between grey and white matter, so that the white walls of narrow ventricles cannot pass for the fluid.
    tissue = np.array([sum(median(contrast.compress(members)) for members in solids) / 2 or 1 for contrast in values])
    offsets = values[:, indices] / tissue[:, None] - 1
    # The first contrast decides, unless it shows CSF poorly and another that covers the ventricles is better.
    tails = np.nan_to_num(np.quantile(offsets, [PURE_CSF_FRACTION / 2, 1 - PURE_CSF_FRACTION / 2], axis=1))
    reaches = np.where(-tails[0] > tails[1], *tails)
    best = int(np.abs(reaches).argmax()) if abs(reaches[0]) < _DISTINCT_CSF else 0
    purity = np.nan_to_num(offsets[best]) * np.sign(reaches[best])
    # Three standard deviations of a 27-voxel mean, which has a fifth of one voxel's noise.
    tolerance = 3 * noise[best] / abs(tissue[best]) / 5
    pure = np.zeros_like(candidates)
    pure[indices] = purity >= np.quantile(purity, 1 - PURE_CSF_FRACTION) - tolerance
    return pure


def robust_deviation(residuals: np.ndarray) -> float:
    """The standard deviation about 0, from the median absolute residual. NaN is ignored."""
    return _MAD_TO_SD * median(np.abs(residuals))


def median(values: np.ndarray) -> float:
    """The upper median of the finite values; 0 if there are none."""
    values = values[np.isfinite(values)]
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle]) if len(values) else 0.0
