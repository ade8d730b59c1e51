"""Each contrast's histogram, under the membership functions that labelled the voxels."""

import numpy as np

from mriseg.cluster.fuzzy.membership import interval_gaussian
from mriseg.describe.looks import Look
from mriseg.describe.survey import Survey
from mriseg.describe.wording import listed
from mriseg.io.results.summary import InputImage, Summary
from mriseg.model.evidence import INTENSITY_GRAIN, Evidence
from mriseg.model.labelling import classify
from mriseg.model.model import INTENSITY_STEPS, Model
from mriseg.report.content import Chart

_BINS = 160  # of a histogram
_SPREAD = 17  # places within one step of rounding
_COUNTED_VOXELS = 200_000  # enough for a smooth histogram
_LABELLED_VOXELS = 16_000  # enough to reach the nuclei


def charts_of(summary: Summary, model: Model, evidence: Evidence) -> list[Chart]:
    # Labelled anew, since the label image may have been edited.
    few = evidence[np.arange(0, len(evidence), len(evidence) // _LABELLED_VOXELS | 1)]
    survey = Survey.of(model, few, classify(model, few))
    values = evidence[:: len(evidence) // _COUNTED_VOXELS + 1].values()
    return [_chart(survey, contrast, values[contrast], record) for contrast, record in enumerate(summary.inputs)]


def _chart(survey: Survey, contrast: int, values: np.ndarray, record: InputImage) -> Chart:
    model, known = survey.model, values[~np.isnan(values)]
    looks = [[part.look for part in survey.regions(index)] for index in range(len(model.classes))]
    centres, widths = np.array([(look.centres[contrast], look.widths[contrast]) for own in looks for look in own]).T
    low, high = np.percentile(known, [0.2, 99.8])
    low, high = min(low, (centres - widths).min()), max(high, (centres + 2 * widths).max())
    # Spread over their rounding, or the bins would hold unequal numbers of the possible values.
    spread = (np.arange(len(known)) % _SPREAD / _SPREAD - 0.5) * INTENSITY_GRAIN / INTENSITY_STEPS
    counts, edges = np.histogram(known + spread, _BINS, (low, high))
    middles = (edges[:-1] + edges[1:]) / 2
    bands = [[_band(model, index, contrast, look, middles) for look in own] for index, own in enumerate(looks)]
    lower, upper = np.array([own[0] for own in bands]).swapaxes(0, 1)
    return Chart(
        model.contrasts[contrast],
        middles * record.unit + record.zero,
        counts / counts.max(),
        lower,
        upper,
        [[band[1] for band in own[1:]] for own in bands],
        _notes(survey, contrast, 1 - len(known) / len(values)),
    )


def _band(model: Model, index: int, contrast: int, look: Look, values: np.ndarray) -> np.ndarray:
    """(2, n) the lower and upper truth."""
    precisions = look.narrowest[contrast] ** -2, look.widest[contrast] ** -2
    offsets, shoulder = values - look.centres[contrast], int(model.memberships.shoulders[index, contrast])
    logs = interval_gaussian(offsets, look.half_spans[contrast], *precisions, shoulder)
    return np.exp(model.contrast_weights[contrast] * np.array(logs))


def _notes(survey: Survey, contrast: int, missing: float) -> list[str]:
    notes = []
    mains = [survey.main(index).region for index in range(len(survey.parts)) if len(survey.regions(index)) > 1]
    if contrast == 0 and (terms := [f"the {region.term}" for region in mains if region]):
        notes.append(f"Bands are of {listed(terms)}. Thin lines are the upper truths in each tissue's other regions.")
    if (weight := survey.model.contrast_weights[contrast]) < 0.995:
        notes.append(f"This contrast blurs the borders, so its truths are raised to the power {weight:.2f}, as drawn.")
    if missing >= 0.005:
        notes.append(f"It does not reach {missing:.0%} of the brain, where its clause is left out.")
    return notes
