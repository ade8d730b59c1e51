"""The files of FSL's FAST, numbered as for a T1w whatever the contrast: CSF, grey matter, white matter."""

from functools import partial

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.errors import InputError
from mriseg.io import Volume, nifti_bytes
from mriseg.io.exports.layout import Layout, Writers
from mriseg.io.refusal import naming
from mriseg.io.results.edited_labels import in_order_of
from mriseg.io.results.maps import MASK, corrected_key
from mriseg.io.results.stored_bias import bias_volume
from mriseg.log import log

_SAMPLE = np.s_[::3, ::3]  # enough voxels to tell one image from another
_MOST_DIFFERENCE = 0.01  # of the tissue's level, in the median voxel; the stored image is rounded to a thousandth


def fast_files(layout: Layout, original: Volume | None) -> Writers:
    shares = layout.shares(layout.tissues())
    volumes = {f"pve_{index}": own for index, own in enumerate(shares)}
    volumes["seg"] = volumes["pveseg"] = _largest(shares) if layout.like else _tissue_labels(layout)
    if not layout.like:
        volumes |= _restored(layout, original)
    return {f"{layout.name}_{key}.nii.gz": partial(nifti_bytes, layout.grid, own) for key, own in volumes.items()}


def _tissue_labels(layout: Layout) -> np.ndarray:
    model = layout.result.model
    numbers = np.zeros(max(model.labels) + 1, np.uint8)
    numbers[list(model.labels)] = [TISSUES.index(str(entry.tissue)) + 1 for entry in model.classes]
    return layout.placed(numbers.take(layout.labels.data))


def _largest(shares: list[np.ndarray]) -> np.ndarray:
    return (np.argmax(shares, axis=0).astype(np.uint8) + 1) * (sum(shares) >= 0.5)


def _restored(layout: Layout, original: Volume | None) -> dict[str, np.ndarray]:
    """The bias field, and the first image divided by it: the whole `original`, or else the brain."""
    result, summary = layout.result, layout.result.typed_summary
    first = summary.inputs[0]
    corrected = layout.cropped(corrected_key(result.model.contrasts[0])) * np.float32(first.step or 1)
    brain = layout.placed(np.where(layout.labels.data > 0, corrected, np.float32(0)))
    if summary.bias_field is None:
        cause = f"{result.stem}: is from a version that did not keep the bias field"
        if original:
            raise InputError(f"{cause}; segment the scan again, or leave out --original.")
        log.warning(f"{cause}, so no _bias is written; segment the scan again to get one.")
        return {"restore": brain}
    mask = result.maps[MASK].stored() > 0
    with naming(result.stem):
        bias = bias_volume(summary.bias_field, result.grid, mask)
    if original is None:
        return {"bias": bias, "restore": brain}
    head = np.subtract(in_order_of(original, result.grid), np.float32(first.zero), order="F")
    head /= bias
    head += np.float32(first.zero)
    head[np.isnan(head)] = 0
    differences = np.abs(head[_SAMPLE] - brain[_SAMPLE])[brain[_SAMPLE] != 0]
    if np.median(differences) > _MOST_DIFFERENCE * first.unit:
        raise InputError(f"{original.name}: is not the image that was segmented; give {first.file} as --original.")
    return {"bias": bias, "restore": head}
