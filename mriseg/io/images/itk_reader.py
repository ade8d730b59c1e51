"""Reads NRRD and MetaImage files through SimpleITK, which the gate imports only when it meets one."""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import SimpleITK as sitk

from mriseg.io.images.grid import Grid
from mriseg.io.images.limits import require_bytes, require_one_channel, spatial_shape
from mriseg.io.images.stored_image import StoredImage
from mriseg.io.refusal import COPY_AGAIN, Unusable, require_content

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_REQUIRED_META_FIELDS = ("NDims", "DimSize", "ElementType", "ElementDataFile")
_LONGEST_HEADER_BYTES = 1 << 20
_INFLATE_STEP_BYTES = 1 << 14  # inflates to 17 MB at most
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# An NRRD header ends at a blank line, a MetaImage header after its ElementDataFile line.
_HEADER_END = re.compile(rb"\r?\n\r?\n|^ElementDataFile.*\n", re.MULTILINE)
_DATA_FILE = re.compile(r"^(?:data ?file:|ElementDataFile\s*=)\s*(?!\s|LOCAL\s*$)(.*\S)", re.MULTILINE | re.IGNORECASE)
_COMPRESSED = re.compile(r"^(encoding:\s*gz|CompressedData\s*=\s*true)", re.MULTILINE | re.IGNORECASE)
_WRITTEN_AS_TEXT = re.compile(r"^(encoding:\s*(ascii|te?xt)|BinaryData\s*=\s*false)", re.MULTILINE | re.IGNORECASE)


def read_nrrd_or_meta(path: Path) -> StoredImage:
    """Read .nrrd, .nhdr, .mha or .mhd."""
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER_BYTES)
    header_bytes = end.end() if (end := _HEADER_END.search(start)) else len(start)
    header = start[:header_bytes].decode(errors="surrogateescape")
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    # MetaIO prints its own complaints, so a plainly incomplete header is not passed on.
    if not all(field in header for field in (("NRRD",) if is_nrrd else _REQUIRED_META_FIELDS)):
        raise Unusable(f"has no complete {'NRRD' if is_nrrd else 'MetaImage'} header", COPY_AGAIN)
    files = [path]
    if detached := _DATA_FILE.search(header):
        files.append(path.parent / detached[1])
        require_content(files[-1], f"its data file, {files[-1].name},")
    with itk_faults():
        reader = read_header(path, "NrrdImageIO" if is_nrrd else "MetaImageIO")
        needed = math.prod(reader.GetSize()) * (1 if _WRITTEN_AS_TEXT.search(header) else voxel_bytes(reader))
        # ITK allocates what the header claims, and leaves whatever a short compressed file lacks undefined.
        with files[-1].open("rb") as file:
            offset = file.seek(0 if detached else header_bytes)
            held = _inflated_bytes(file, needed) if _COMPRESSED.search(header) else files[-1].stat().st_size - offset
        require_bytes(needed, held)
        return stored_image(reader.Execute(), tuple(files))


@contextmanager
def itk_faults() -> Iterator[None]:
    """Keep ITK's warnings off the terminal, and turn its exceptions, which quote source paths, into refusals."""
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    except (RuntimeError, zlib.error) as error:
        if "allocate" in str(error):
            raise MemoryError from error
        if "spacing" in str(error).lower():
            raise Unusable("the header gives zero or undefined voxel spacing", "correct the header") from error
        raise Unusable("is damaged, or uses a variant of its format that ITK cannot read", COPY_AGAIN) from error
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)


def itk_path(path: Path) -> str:
    """SimpleITK takes only names that are valid Unicode."""
    if re.search("[\ud800-\udfff]", str(path)):
        raise Unusable("ITK cannot open a path that is not valid UTF-8", "rename the file or its folder")
    return str(path)


def read_header(path: Path, image_io: str) -> sitk.ImageFileReader:
    """A reader that has read the header alone, and found in it one grey-scale image within the limits."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(itk_path(path))
    reader.ReadImageInformation()
    require_one_channel(reader.GetNumberOfComponents())
    spatial_shape(reader.GetSize())
    return reader


def voxel_bytes(reader: sitk.ImageFileReader) -> int:
    return int(sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent())


def stored_image(image: sitk.Image, files: tuple[Path, ...]) -> StoredImage:
    """The voxels and geometry of an ITK image, and none of its tags."""
    shape, axes = spatial_shape(image.GetSize()), image.GetDimension()
    steps = np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing()
    spatial = slice(len(shape))
    affine = np.eye(4)
    affine[spatial, spatial] = steps[spatial, spatial]
    affine[spatial, 3] = image.GetOrigin()[spatial]
    voxels = sitk.GetArrayFromImage(image).T.reshape(shape, order="F")
    return StoredImage(voxels, Grid.from_affine(shape, LPS_TO_RAS @ affine), files)


def _inflated_bytes(file: BinaryIO, enough: int) -> int:
    inflater, total = zlib.decompressobj(_GZIP_OR_ZLIB), 0
    while total < enough and not inflater.eof and (chunk := file.read(_INFLATE_STEP_BYTES)):
        total += len(inflater.decompress(chunk))
    return total
