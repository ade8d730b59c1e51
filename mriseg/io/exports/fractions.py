"""Each class's fractions, as float32, on the scan's grid or another."""

import re
from functools import partial

from mriseg.io import nifti_bytes
from mriseg.io.exports.layout import Layout, Writers
from mriseg.io.names import split_extension

_LONGEST_SPACE = 40  # characters


def fraction_files(layout: Layout) -> Writers:
    """The names tell one grid's files from another's, and all of them from the result's own."""
    other = re.sub(r"[\W_]", "", split_extension(layout.like_name)[0].removeprefix(f"{layout.name}_"))
    start = f"{layout.name}_space-{other[-_LONGEST_SPACE:] if layout.like else 'orig'}"
    return {
        f"{start}_label-{name}_probseg.nii.gz": partial(nifti_bytes, layout.grid, shares)
        for name, shares in zip(layout.result.model.names, layout.shares(layout.classes), strict=True)
    }
