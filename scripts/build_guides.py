"""Rebuild mriseg/atlas/data/guides.npz from the atlas: the points of affine registration. Run it after build_atlas.py.

They are the same for every scan, and working them out would take a tenth of a run.
"""

from pathlib import Path

import numpy as np

from mriseg.atlas.guides import guides_of
from mriseg.atlas.icbm152 import icbm152

GUIDES = Path(__file__).parents[1] / "mriseg/atlas/data/guides.npz"

if __name__ == "__main__":
    np.savez(GUIDES, **guides_of(icbm152()))
