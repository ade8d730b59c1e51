"""A whole brain's reasons are those that `explain` gives one voxel at a time."""

import numpy as np

import mriseg
from mriseg.describe.reason_map import _distinct, reason_map
from mriseg.describe.reasons import Phrasing
from mriseg.describe.result_wording import wording_of

from lesioned import balls, scan_with


def test_every_kind_of_reason_is_explains_and_labelling_gathers_the_same(phantom):
    scans = [scan_with(phantom, balls(phantom), contrast) for contrast in ("T1w", "FLAIR")]
    result = mriseg.segment([scans[0], scans[1].slicer[:, :, 25:]], contrasts=["T1w", "FLAIR"])
    (evidence, positions), summary = result.evidence(), result.typed_summary
    columns, numbers = reason_map(result.model, evidence)
    assert np.array_equal(columns[numbers], result.reasons[0][result.reasons[1]])
    phrasing = Phrasing(wording_of(result.model, summary.inputs, None), evidence)
    # One voxel for each combination of a form and a finding, however rare.
    _, examples = np.unique(columns[numbers, 0] + 256 * columns[numbers, 4].astype(int), return_index=True)
    said = [phrasing.reason(columns[numbers[voxel]].tolist()) for voxel in examples]
    places = np.transpose(np.unravel_index(positions[examples], result.grid.shape, order="F"))
    assert said == [result.explain(place)["reason"] for place in places]
    assert all(words in " ".join(said) for words in ("evenly", "It is about", "close call", "a lesion", ", but "))


def test_columns_that_share_a_slot_stay_apart():
    columns = np.zeros((200_000, 16), np.uint8)  # more kinds than there are slots
    columns[:, [0, 7, 12]] = np.random.default_rng(0).integers(0, 50, (len(columns), 3))
    kinds, numbers = _distinct(columns)
    assert np.array_equal(kinds[numbers], columns)
    assert len(kinds) == len(np.unique(columns[:, [0, 7, 12]] @ [1, 50, 2500]))
