"""One gate for reading images, one writer for each format, and the store that puts a result on disk."""

from mriseg.io.images.grid import Grid
from mriseg.io.images.nifti_writer import nifti_bytes
from mriseg.io.images.roles import read_labels, read_mask, read_scan
from mriseg.io.images.volume import Source, Volume, read_volume
from mriseg.io.itksnap import Layer, itksnap_workspace_bytes, open_in_itksnap
from mriseg.io.labels import Label, dseg_tsv_bytes, itksnap_labels_bytes
from mriseg.io.names import contrast_in_name, stem_of
from mriseg.io.results.finding import find_result, read_json
from mriseg.io.results.store import check_destination, publish

__all__ = [
    "Grid",
    "Label",
    "Layer",
    "Source",
    "Volume",
    "check_destination",
    "contrast_in_name",
    "dseg_tsv_bytes",
    "find_result",
    "itksnap_labels_bytes",
    "itksnap_workspace_bytes",
    "nifti_bytes",
    "open_in_itksnap",
    "publish",
    "read_json",
    "read_labels",
    "read_mask",
    "read_scan",
    "read_volume",
    "stem_of",
]
