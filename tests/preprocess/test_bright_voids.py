import numpy as np
import pytest

from mriseg.preprocess.bright_voids import with_dark_voids
from mriseg.preprocess.scan import Scan
from mriseg.resampling import Image

from phantom import voxels


@pytest.mark.parametrize(("noise", "margin"), [(0.03, 1), (0.16, 1), (0.03, 26)], ids=["clean", "noisy", "cropped"])
def test_an_ordinary_scan_is_left_as_it_is_whatever_its_corners_hold(phantom, noise, margin):
    data = voxels(phantom.scan(skull=True, noise=noise))[(np.s_[margin:-margin],) * 3]
    scan = Scan.of("head", Image(data, phantom.affine))
    assert with_dark_voids(scan) is scan
