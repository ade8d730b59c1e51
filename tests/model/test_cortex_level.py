import numpy as np
import pytest

from mriseg.model.cortex_level import cortex_shift


@pytest.mark.parametrize(
    ("cortex", "hippocampus", "amygdala", "white", "shift"),
    [
        (0.70, 0.73, 0.75, 1.0, 0.03),  # dimmed on T1w
        (1.30, 1.27, 1.25, 1.0, -0.03),  # brightened on T2w
        (0.75, 0.72, 0.74, 1.0, 0),  # sharp
        (0.75, 0.60, 0.78, 1.0, 0),  # a sclerotic hippocampus
        (0.70, 1.00, 1.00, 1.0, 0.045),  # the atlas put both in white matter
        (0.70, np.nan, 0.75, 1.0, 0),  # out of view
        (1.00, 1.00, 1.10, 1.0, 0),  # no contrast
    ],
)
def test_the_cortex_lies_no_further_from_white_matter_than_thick_grey(cortex, hippocampus, amygdala, white, shift):
    levels = {"cortex": cortex, "hippocampus": hippocampus, "amygdala": amygdala, "cerebral-white": white}
    assert cortex_shift(lambda key: np.array([levels[key]])) == pytest.approx([shift])
