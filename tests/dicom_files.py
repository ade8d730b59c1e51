"""Writes small MR series as DICOM, either as one enhanced file or as a file for each slice."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

PIXEL_MM, GAP_MM = (0.9, 1.1), 2.5


@dataclass
class Frame:
    pixels: np.ndarray  # indexed by column, then row
    position: tuple[float, float, float]
    slope: float = 1.0
    intercept: float = 0.0
    echo_ms: float = 2.0
    directions: tuple[float, ...] = (1, 0, 0, 0, 1, 0)


def frames_of(voxels, **fields):
    return [Frame(voxels[:, :, k], (-4, 6, k * GAP_MM), **fields) for k in range(voxels.shape[2])]


def write_enhanced(folder, frames):
    file = _file(uid.EnhancedMRImageStorage, frames)
    file.NumberOfFrames = len(frames)
    file.SharedFunctionalGroupsSequence = [_item(PixelMeasuresSequence=[_item(**_spacing())])]
    file.PerFrameFunctionalGroupsSequence = [
        _item(
            PlaneOrientationSequence=[_item(ImageOrientationPatient=list(frame.directions))],
            PlanePositionSequence=[_item(ImagePositionPatient=_decimals(frame.position))],
            MREchoSequence=[_item(EffectiveEchoTime=frame.echo_ms)],
            PixelValueTransformationSequence=[_item(RescaleSlope=frame.slope, RescaleIntercept=frame.intercept)],
        )
        for frame in frames
    ]
    file.save_as(folder / "scan.dcm", enforce_file_format=True)
    return folder / "scan.dcm"


def write_slices(folder, frames):
    for number, frame in enumerate(frames, 1):
        file = _file(uid.MRImageStorage, [frame])
        file.update(_item(**_spacing(), InstanceNumber=number, EchoTime=frame.echo_ms))
        file.ImageOrientationPatient, file.ImagePositionPatient = list(frame.directions), _decimals(frame.position)
        file.RescaleSlope, file.RescaleIntercept = frame.slope, frame.intercept
        file.save_as(folder / f"{number}.dcm", enforce_file_format=True)
    return folder


def _file(kind, frames):
    columns, rows = frames[0].pixels.shape
    file = _item(SOPClassUID=kind, SOPInstanceUID=uid.generate_uid(), Modality="MR", PatientName="Doe^Jane")
    file.StudyInstanceUID, file.SeriesInstanceUID = "1.2.3", "1.2.3.4"
    file.Rows, file.Columns, file.SamplesPerPixel, file.PhotometricInterpretation = rows, columns, 1, "MONOCHROME2"
    file.BitsAllocated, file.BitsStored, file.HighBit, file.PixelRepresentation = 16, 16, 15, 0
    file.PixelData = b"".join(frame.pixels.astype("<u2").tobytes(order="F") for frame in frames)
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return file


def _spacing():
    return {"PixelSpacing": list(PIXEL_MM[::-1]), "SliceThickness": GAP_MM, "SpacingBetweenSlices": GAP_MM}


def _decimals(position):
    return [f"{value:.4f}" for value in position]


def _item(**tags):
    item = Dataset()
    for keyword, value in tags.items():
        setattr(item, keyword, value)
    return item
