"""The shipped guides are worked out from the shipped atlas, so neither may change without the other."""

import runpy
from pathlib import Path

import numpy as np

from mriseg.atlas.guides import guides_of
from mriseg.atlas.icbm152 import icbm152

SCRIPT = Path(__file__).parents[2] / "scripts/build_guides.py"


def test_the_guides_are_those_of_the_atlas():
    script = runpy.run_path(str(SCRIPT))
    fresh = guides_of(icbm152())
    with np.load(script["GUIDES"]) as shipped:
        assert set(shipped) == set(fresh)
        for name, rows in fresh.items():
            np.testing.assert_allclose(shipped[name], rows, atol=1e-3)
