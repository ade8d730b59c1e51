"""Reads NIfTI-1, NIfTI-2, Analyze and MGH files, and nibabel images.

nibabel parses the headers, but `nibabel.load` is not used: it quietly turns a zero spacing into 1, trusts the sizes
that a header and its extensions claim, and inflates more slowly than ISA-L.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip
from isal.igzip_lib import IsalError
from nibabel.arrayproxy import ArrayProxy
from nibabel.freesurfer.mghformat import MGHHeader
from nibabel.spatialimages import HeaderDataError, SpatialImage

from mriseg.flags import Code, Flag
from mriseg.io.images.grid import Grid
from mriseg.io.images.limits import GREATEST_COMPRESSION, require_bytes, require_one_channel, spatial_shape
from mriseg.io.images.stored_image import CHUNK_BYTES, StoredImage
from mriseg.io.names import split_extension
from mriseg.io.refusal import COPY_AGAIN, Unusable, require_content

_GZIP_SIGNATURE = b"\x1f\x8b"
_MGH_SIGNATURE = b"\0\0\0\1"


def read_nifti(path: Path) -> StoredImage:
    """Read a single file, or a header and image pair named by either half."""
    files = _files_of(path)
    with _opened(files[0]) as (stream, _):
        block = stream.read(nib.Nifti2Header.sizeof_hdr)
    try:
        header = _parse_header(block, path, paired=len(files) == 2)
        shape, dtype = spatial_shape(header.get_data_shape()), _numeric(header.get_data_dtype())
        slope, intercept = header.get_slope_inter()
        offset = header.get_data_offset()
    except (HeaderDataError, KeyError, ValueError, OverflowError):
        raise Unusable("the header is damaged", COPY_AGAIN) from None
    if isinstance(header, nib.Nifti1Header):
        grid = Grid.from_header(shape, header)
        offset = max(offset, header.single_vox_offset if len(files) == 1 else 0)
    else:
        grid = Grid.from_affine(shape, header.get_best_affine())
    voxels = _read_voxels(files[-1], max(offset, 0), dtype, shape)
    return StoredImage(voxels, grid, files, slope or 1.0, intercept or 0.0, _format_flags(header))


def read_nibabel_image(image: SpatialImage) -> StoredImage:
    """Take an image as nibabel would save it: where its affine and header differ, the affine counts."""
    shape, header, proxy = spatial_shape(image.shape), image.header, image.dataobj
    affine = header.get_best_affine() if image.affine is None else image.affine
    if isinstance(header, nib.Nifti1Header) and np.allclose(affine, header.get_best_affine(), equal_nan=True):
        grid = Grid.from_header(shape, header)
    else:
        grid = Grid.from_affine(shape, affine)
    if type(proxy) is ArrayProxy and isinstance(proxy.file_like, str) and split_extension(proxy.file_like)[1]:
        voxels = _read_voxels(Path(proxy.file_like), proxy.offset, _numeric(proxy.dtype), shape)
        return StoredImage(voxels, grid, slope=float(proxy.slope), intercept=float(proxy.inter))
    voxels = np.asarray(proxy)
    _numeric(voxels.dtype)
    return StoredImage(voxels.reshape(shape), grid)


def _files_of(path: Path) -> tuple[Path, ...]:
    """The file itself, or the header and the image of a pair."""
    base, extension = split_extension(path.name)
    if extension[:4].lower() not in (".hdr", ".img"):
        return (path,)
    halves = (".HDR", ".IMG") if extension[:4].isupper() else (".hdr", ".img")
    pair = tuple(path.with_name(base + half + extension[4:]) for half in halves)
    for half in pair:
        require_content(half, f"its other half, {half.name},")
    return pair


def _parse_header(block: bytes, path: Path, *, paired: bool) -> Any:
    if path.name.lower().endswith((".mgh", ".mgz", ".mgh.gz")) and block.startswith(_MGH_SIGNATURE):
        # MGH's footer, which nibabel expects in the block, holds nothing that is needed here.
        return MGHHeader(block.ljust(MGHHeader.template_dtype.itemsize, b"\0"), check=False)
    kinds: list[Any] = [nib.Nifti1Header, nib.Nifti2Header, *([nib.Spm2AnalyzeHeader] if paired else [])]
    for kind in kinds:
        if kind.may_contain_header(block):
            return kind(block[: kind.sizeof_hdr], check=False)
    raise Unusable("is not an image that mriseg reads", "give NIfTI, MGZ, NRRD, MHA or a folder of DICOM files")


def _numeric(dtype: np.dtype) -> np.dtype:
    require_one_channel(len(dtype.names or ()))
    if dtype.kind not in "buifc":
        raise Unusable("its voxels are of a type that cannot be read as numbers", "save it as float32 or int16")
    return dtype


def _format_flags(header: Any) -> tuple[Flag, ...]:
    if isinstance(header, nib.Nifti2Header):
        return (Flag(Code.FORMAT, "ITK-SNAP cannot open this NIfTI-2 file; the outputs are NIfTI-1, which it can"),)
    if isinstance(header, nib.Spm2AnalyzeHeader):
        doubt = "an Analyze file does not say which way the head lies; check the result's orientation"
    elif min(header.get_zooms()[:3]) < 0:
        doubt = "a voxel spacing is negative; the outputs drop its sign, so ITK may place them apart from the input"
    else:
        return ()
    return (Flag(Code.GEOMETRY, doubt),)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, int]]:
    """The file's content as a stream, and the most bytes that it can hold."""
    size = path.stat().st_size
    with path.open("rb") as file:
        # Scans are often renamed to or from .gz, so the content decides. A bare .img has no signature to go by.
        if path.suffix.lower() == ".img" or not file.peek().startswith(_GZIP_SIGNATURE):
            yield file, size
            return
        try:
            with igzip.IGzipFile(fileobj=file) as stream:
                yield stream, size * GREATEST_COMPRESSION
        except EOFError:
            raise Unusable("is cut short", COPY_AGAIN) from None
        except (igzip.BadGzipFile, IsalError):  # type: ignore[misc]  # isal's stubs declare an instance
            raise Unusable("its compressed data are damaged", COPY_AGAIN) from None


def _read_voxels(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    count = math.prod(shape)
    needed = offset + count * dtype.itemsize
    with _opened(path) as (stream, capacity):
        require_bytes(needed, capacity)
        # The buffer grows with what the file really holds, never with what its header claims.
        content = bytearray()
        while len(content) < needed and (chunk := stream.read(CHUNK_BYTES)):
            content += chunk
        stream.read(CHUNK_BYTES)  # gzip checks its CRC only on reaching the end
    require_bytes(needed, len(content))
    return np.frombuffer(content, dtype, count, offset).reshape(shape, order="F")
