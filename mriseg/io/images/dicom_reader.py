"""Reads one DICOM series, named by its folder or by any of its files. No tag leaves this module but in a refusal."""

import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from mriseg.flags import Code, Flag
from mriseg.io.images.dicom_frames import Frame, read_frames, write_bare_pixels
from mriseg.io.images.dicom_stack import SEVERAL_IMAGES, UNLIKE_SLICES, Plane, stack
from mriseg.io.images.grid import Grid
from mriseg.io.images.itk_reader import LPS_TO_RAS, itk_faults, itk_path, read_header, stored_image, voxel_bytes
from mriseg.io.images.limits import GREATEST_COMPRESSION, require_bytes, spatial_shape
from mriseg.io.images.stored_image import StoredImage, has_dicom_signature
from mriseg.io.refusal import COPY_AGAIN, Unusable

_SERIES_DESCRIPTION = "0008|103e"
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
_UNPLACED = Flag(
    Code.GEOMETRY, "its frames give no positions, so their order and spacing are assumed; check the voxel size"
)


def read_dicom(path: Path) -> StoredImage:
    with itk_faults():
        files = _chosen_series(path)
        if len(files) > 1:
            return _read_slices(files)
        if len(frames := read_frames(files[0])) > 1:
            return _read_enhanced(files[0], frames)
        stored = stored_image(_header(files[0]).Execute(), files)
        return replace(stored, flags=(_UNPLACED,)) if stored.grid.shape[2] > 1 else stored


def _read_slices(files: tuple[Path, ...]) -> StoredImage:
    headers = list(map(_header, files))
    columns, rows, frames = size = headers[0].GetSize()
    if any(header.GetSize() != size for header in headers):
        raise Unusable(*UNLIKE_SLICES)
    if frames > 1:
        raise Unusable(*SEVERAL_IMAGES)
    order, affine = stack(list(map(_plane, headers)))
    # Each slice may have its own rescale slope, and so its own type.
    voxels = np.empty(spatial_shape((columns, rows, len(files))), np.float32, order="F")
    for place, index in enumerate(order):
        voxels[:, :, place] = sitk.GetArrayFromImage(headers[index].Execute())[0].T
    return StoredImage(voxels, Grid.from_affine(voxels.shape, LPS_TO_RAS @ affine), files)


def _read_enhanced(file: Path, frames: list[Frame]) -> StoredImage:
    if len(echoes := {frame.echo_ms for frame in frames} - {None}) > 1:
        raise Unusable(f"holds {len(echoes)} echoes", "export or convert one of them as a 3D image")
    order, affine = stack([frame.plane for frame in frames])
    # ITK decodes every compression, as pydicom does not, but would scale all the frames alike.
    with TemporaryDirectory() as folder:
        write_bare_pixels(file, bare := Path(folder, "pixels.dcm"))
        stored = sitk.GetArrayFromImage(_header(bare).Execute())
    if len(stored) != len(frames):
        raise Unusable(f"describes {len(frames)} frames but holds {len(stored)}, so some are missing", COPY_AGAIN)
    voxels = np.empty(stored.T.shape, np.float32, order="F")
    for place, index in enumerate(order):
        voxels[:, :, place] = stored[index].T * frames[index].slope + frames[index].intercept
    return StoredImage(voxels, Grid.from_affine(voxels.shape, LPS_TO_RAS @ affine), (file,))


def _header(file: Path) -> sitk.ImageFileReader:
    header = read_header(file, "GDCMImageIO")
    require_bytes(math.prod(header.GetSize()) * voxel_bytes(header), file.stat().st_size * GREATEST_COMPRESSION)
    return header


def _plane(header: sitk.ImageFileReader) -> Plane:
    directions = np.reshape(header.GetDirection(), (3, 3))
    return Plane(np.array(header.GetOrigin()), directions[:, :2], np.array(header.GetSpacing()[:2]))


def _chosen_series(path: Path) -> tuple[Path, ...]:
    """The files of the series, in order of position."""
    folder = path if path.is_dir() else path.parent
    series = {
        identifier: tuple(map(Path, sitk.ImageSeriesReader.GetGDCMSeriesFileNames(itk_path(folder), identifier)))
        for identifier in sitk.ImageSeriesReader.GetGDCMSeriesIDs(itk_path(folder))
    }
    wanted = [key for key, files in series.items() if path == folder or path.name in (file.name for file in files)]
    if not wanted and path != folder:
        raise Unusable("is not a readable DICOM image", COPY_AGAIN)
    if not wanted:
        raise Unusable(
            "is a folder with no DICOM series in it",
            "give an image file or the folder that holds the slices, or use `mriseg cohort` for a folder of scans",
        )
    if len(wanted) > 1:
        listing = ", ".join(map(_describe, series.values()))
        raise Unusable(f"holds {len(series)} DICOM series: {listing}", "give any one file of the series you want")
    _require_no_cut_slice(folder, series, wanted[0])
    return series[wanted[0]]


def _describe(files: tuple[Path, ...]) -> str:
    # Not read_header: a colour screenshot among the series must be listed, not refused.
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(files[0]))
    reader.ReadImageInformation()
    described = reader.HasMetaDataKey(_SERIES_DESCRIPTION) and reader.GetMetaData(_SERIES_DESCRIPTION).strip()
    return f"{described or 'unnamed'} ({len(files)} files, such as {files[0].name})"


def _require_no_cut_slice(folder: Path, series: dict[str, tuple[Path, ...]], identifier: str) -> None:
    """GDCM leaves a cut file out of its series, and at either end of the stack no gap would show it."""
    listed = {file.name for files in series.values() for file in files}
    for other in sorted(folder.iterdir()):
        if other.name not in listed and other.is_file() and has_dicom_signature(other):
            content = other.read_bytes()
            if identifier.encode() in content and _PIXEL_DATA_TAG in content:
                raise Unusable(f"its slice {other.name} is cut short or damaged", COPY_AGAIN)
