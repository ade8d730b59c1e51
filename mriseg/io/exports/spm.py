"""The files of SPM's segmentation, uncompressed: c1 is grey matter, c2 white matter and c3 CSF."""

from functools import partial

import nibabel as nib

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.io.exports.layout import Layout, Writers
from mriseg.model.partial_volume import FRACTION_STEPS


def spm_files(layout: Layout) -> Writers:
    steps = layout.tissues()[[GM, WM, CSF]]
    if layout.like:
        native = [layout.grid.image(shares) for shares in layout.shares(steps)]
    else:  # scaled bytes, as SPM's own are
        native = [layout.grid.image(layout.placed(own)) for own in steps]
        for image in native:
            image.header.set_slope_inter(1 / FRACTION_STEPS, 0)
    images = {f"c{number}": image for number, image in enumerate(native, 1)}
    if mni := layout.result.mni:
        for prefix, maps in (("wc", mni.fractions), ("mwc", mni.modulated)):
            images |= {f"{prefix}1": maps["GM"], f"{prefix}2": maps["WM"]}
    return {f"{prefix}{layout.name}.nii": partial(nib.Nifti1Image.to_bytes, image) for prefix, image in images.items()}
