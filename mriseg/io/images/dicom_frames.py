"""Takes an enhanced (multi-frame) DICOM file apart, into each frame's own tags and the bare pixels."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmread, uid
from pydicom.errors import BytesLengthException
from pydicom.pixels.utils import get_expected_length

from mriseg.io.images.dicom_stack import Plane
from mriseg.io.images.limits import require_bytes
from mriseg.io.refusal import COPY_AGAIN, Unusable

_PIXEL_TAGS = (
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)
_DAMAGE = (AttributeError, BytesLengthException, EOFError, KeyError, TypeError, ValueError, struct.error)


@dataclass(frozen=True, eq=False)
class Frame:
    plane: Plane
    slope: float
    intercept: float
    echo_ms: float | None


def read_frames(path: Path) -> list[Frame]:
    """In the file's order. Empty unless the file says where each of its frames lies."""
    with _pydicom_faults("the position, orientation or spacing of a frame is missing or damaged"):
        file = dcmread(path, stop_before_pixels=True, force=True)
        shared = file.get("SharedFunctionalGroupsSequence") or []
        frames = [[own, *shared] for own in file.get("PerFrameFunctionalGroupsSequence") or []]
        is_placed = any(_item(groups, "PlanePositionSequence") for groups in frames)
        return list(map(_frame, frames)) if is_placed else []


def write_bare_pixels(path: Path, copy: Path) -> None:
    """A file with the same pixels, still compressed, and no tag that scales, places or identifies them."""
    with _pydicom_faults("its pixels are missing or damaged"):
        file, bare = dcmread(path, force=True), Dataset()
        for keyword in _PIXEL_TAGS:
            bare.add(file[keyword])
        bare.SOPClassUID, bare.SOPInstanceUID = (
            uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
            uid.generate_uid(),
        )
        bare.file_meta = FileMetaDataset()
        bare.file_meta.TransferSyntaxUID = file.file_meta.TransferSyntaxUID
        if not bare.file_meta.TransferSyntaxUID.is_compressed:  # pydicom reads a cut file without complaint
            require_bytes(get_expected_length(bare), len(bare.PixelData))
        bare.save_as(copy, enforce_file_format=True)


@contextmanager
def _pydicom_faults(cause: str) -> Iterator[None]:
    """pydicom warns of every tag that bends the standard, and quotes its value."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except _DAMAGE:
        raise Unusable(cause, COPY_AGAIN) from None


def _frame(groups: list[Dataset]) -> Frame:
    position = np.array(_item(groups, "PlanePositionSequence").ImagePositionPatient, float).reshape(3)
    cosines = np.array(_item(groups, "PlaneOrientationSequence").ImageOrientationPatient, float).reshape(2, 3)
    # DICOM gives the distance between rows first.
    spacing = np.array(_item(groups, "PixelMeasuresSequence").PixelSpacing, float).reshape(2)[::-1]
    scaling = _item(groups, "PixelValueTransformationSequence")
    return Frame(
        Plane(position, cosines.T, spacing),
        float(scaling.get("RescaleSlope") or 1),
        float(scaling.get("RescaleIntercept") or 0),
        _item(groups, "MREchoSequence").get("EffectiveEchoTime"),
    )


def _item(groups: list[Dataset], sequence: str) -> Dataset:
    """A frame's own functional group, or else the one that all frames share."""
    return next((group[sequence][0] for group in groups if group.get(sequence)), Dataset())
