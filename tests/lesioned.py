"""The phantom with lesions of known size and place."""

import nibabel as nib
import numpy as np

from phantom import tissue_levels, voxels

CENTRES_MM = [(side * x, y, z) for side in (-1, 1) for x, y, z in [(26, -10, 32), (24, 14, 26), (27, -40, 28)]]
LEVELS = {"T1w": tissue_levels("T1w")["GM"], "FLAIR": 1400, "T2w": 1.25 * tissue_levels("T2w")["GM"]}


def balls(phantom, centres_mm=CENTRES_MM, radius_mm=7):
    """By default six of 14 mm beside the ventricles, as far as they lie in white matter."""
    places = nib.affines.apply_affine(phantom.affine, np.moveaxis(np.indices(phantom.mask.shape), 0, -1))
    inside = np.any([np.linalg.norm(places - centre, axis=-1) < radius_mm for centre in centres_mm], axis=0)
    return inside & (phantom.fractions["WM"] == 1)


def scan_with(phantom, lesions, contrast, level=None):
    scan = voxels(phantom.scan(contrast))
    scan[lesions] *= (level or LEVELS[contrast]) / tissue_levels(contrast)["WM"]
    return phantom.image(scan)
