"""What looks white at the brain's surface is not white matter, and dim white matter still is."""

import numpy as np
from scipy import ndimage

import mriseg

from phantom import make_phantom, tissue_levels, voxels


def test_dura_that_looks_white_is_no_tissue(phantom, t1_result):
    outermost = phantom.mask & ~ndimage.binary_erosion(phantom.mask)
    dura = outermost & (phantom.fractions["CSF"] == 1)
    dura[:, :, : dura.shape[2] // 2] = False
    scan = voxels(phantom.scan(shading=0)).copy()
    scan[dura] = tissue_levels("T1w")["WM"]
    result = mriseg.segment(phantom.image(scan))
    assert dura.sum() * 0.008 > 10
    assert np.mean(voxels(result.labels)[dura] == 1) > 0.85


def test_on_flair_cortex_that_fluid_dims_to_white_is_not_white(phantom):
    beside_fluid = (phantom.fractions["GM"] == 1) & ndimage.binary_dilation(phantom.fractions["CSF"] == 1)
    scan, levels = voxels(phantom.scan("FLAIR")).copy(), tissue_levels("FLAIR")
    scan[beside_fluid] *= levels["WM"] / levels["GM"]
    labels = voxels(mriseg.segment(phantom.image(scan), contrasts="FLAIR").labels)
    assert beside_fluid.sum() > 1000
    assert np.mean(labels[beside_fluid] == 3) < 0.055


def test_cerebellar_white_matter_is_found_though_it_is_nearer_grey():
    person = make_phantom()
    plain = mriseg.segment(person.scan())
    cerebellar = np.isin(voxels(plain.structures), (7, 46))
    levels, scan = tissue_levels("T1w"), voxels(person.scan()).copy()
    scan[cerebellar] *= (0.45 * levels["WM"] + 0.55 * levels["GM"]) / levels["WM"]
    assert np.mean(voxels(mriseg.segment(person.image(scan)).labels)[cerebellar] == 3) > 0.7
