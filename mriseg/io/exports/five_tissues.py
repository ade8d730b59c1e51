"""MRtrix's five-tissue-type image: cortical grey, subcortical grey, white matter, CSF and pathological tissue."""

import io

import numpy as np
from isal import igzip

from mriseg.io import Grid
from mriseg.io.exports.layout import Layout, Writers
from mriseg.io.exports.masks import within_mm

# As in 5ttgen, the hippocampus and amygdala count as cortex, and the ventral diencephalon as white matter.
_SUBCORTICAL = ("thalamus", "caudate", "putamen", "pallidum", "accumbens")
_CORTICAL = ("cortex", "cerebellar-cortex", "hippocampus", "amygdala")
_PASSED_THROUGH = ("ventral-dc", "brainstem")
_FLUID = 3  # its volume, counted from 0


def five_tissue_files(layout: Layout) -> Writers:
    fluid, grey, white = layout.tissues(with_painted=False)
    # The grey share of a white or fluid voxel belongs to the nucleus that it touches.
    rim_mm = 1.5 * float(layout.labels.spacing.min())
    is_nucleus = within_mm(layout.labels.holding(layout.is_in(*_SUBCORTICAL)), rim_mm) & ~layout.is_in(*_CORTICAL)
    subcortical = grey * is_nucleus
    passed = (grey - subcortical) * layout.is_in(*_PASSED_THROUGH)
    lesion = white * layout.lesions()
    painted = layout.classes[layout.result.model.painted].sum(axis=0, dtype=np.uint8)
    volumes = layout.shares(
        [grey - subcortical - passed, subcortical, white + passed - lesion, fluid, lesion + painted]
    )
    if layout.like:  # every voxel must sum to 1 or to 0, so what lies outside the brain counts as fluid
        total = np.sum(volumes, axis=0)
        volumes[_FLUID] = np.clip(volumes[_FLUID] + (total > 0) * (1 - total), 0, 1)
    return {f"{layout.name}_5tt.nii.gz": lambda: _series_bytes(layout.grid, volumes)}


def _series_bytes(grid: Grid, volumes: list[np.ndarray]) -> bytes:
    """A volume at a time, since joining five of float32 would take longer than compressing them."""
    header, content = grid.image(volumes[0]).header, io.BytesIO()
    header.set_data_shape((*grid.shape, len(volumes)))
    header.set_slope_inter(1, 0)
    with igzip.IGzipFile(fileobj=content, mode="wb", compresslevel=1, mtime=0) as stream:
        header.write_to(stream)
        for volume in volumes:
            stream.write(volume.ravel(order="F").data)
    return content.getvalue()
