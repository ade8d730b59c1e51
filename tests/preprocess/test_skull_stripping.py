from dataclasses import replace

import numpy as np

from mriseg.atlas.icbm152 import icbm152
from mriseg.preprocess.registration.affine import register_affine
from mriseg.preprocess.registration.linear import about
from mriseg.preprocess.scan import Scan, in_working_order
from mriseg.preprocess.skull_stripping import extract_brain
from mriseg.resampling import Image

from phantom import CENTRE_MM, voxels


def test_the_brain_is_whole_although_the_atlas_falls_short_at_its_top_and_bottom(phantom):
    scan = Scan.of("head", Image(voxels(phantom.scan(skull=True)), phantom.affine))
    fit = register_affine(icbm152(), scan.overview(), False)
    short = replace(fit, matrix=about(np.diag([1, 1, 0.7]), CENTRE_MM, CENTRE_MM) @ fit.matrix)
    mask = extract_brain(short, scan, scan.overview(), np.random.default_rng(0)).mask
    labels = in_working_order(Image(phantom.labels, phantom.affine)).data
    assert mask[labels > 1].mean() > 0.99
    assert (labels[mask] == 0).mean() < 0.02
