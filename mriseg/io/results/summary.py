"""What STEM_summary.json holds. The fields are its keys, in its order.

To add a key, add a field: writing, reading and checking follow from its annotation. With a default, earlier files open
as they are; without one, they need a migration in formats.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from mriseg.flags import Flag
from mriseg.io.refusal import Unusable, naming
from mriseg.io.results.formats import Stored, read_stored, stamped
from mriseg.io.results.typed_json import OTHER_KEYS, Mismatch, from_json, to_json
from mriseg.measures.lesions import Lesion
from mriseg.measures.thickness import DEFINITIONS as THICKNESS_DEFINITIONS
from mriseg.measures.volumes import DEFINITIONS
from mriseg.model.model import Classes, Model
from mriseg.model.prototype_methods import METHODS

DAMAGED = ("the summary is damaged, or does not match the model beside it", "segment the scan again")
_LARGEST_NUMBER = float(np.finfo(np.float32).max)  # images are computed in single precision
_LARGEST_REGION_INDEX = 2**24 - 1  # the float32 image of regions holds whole numbers exactly up to here

Number = Annotated[float, lambda value: abs(value) <= _LARGEST_NUMBER]
Millilitres = Annotated[float, lambda value: 0 <= value <= _LARGEST_NUMBER]
Count = Annotated[int, lambda value: value >= 0]
Millimetres = Millilitres
RegionIndex = Annotated[int, lambda value: 0 < value <= _LARGEST_REGION_INDEX]
MethodName = Annotated[str, lambda value: value in METHODS]


@dataclass(frozen=True, kw_only=True)
class FileRecord:
    file: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class InputImage:
    """An intensity in the image is the model's times `unit`, plus `zero`."""

    contrast: str
    file: str
    sha256: str
    zero: Number
    unit: Number
    step: Annotated[Number, lambda step: step > 0] | None = None  # of the corrected image, if that is stored as int16


@dataclass(frozen=True, kw_only=True)
class ClassSummary:
    label: int
    tissue: str | None
    term: str
    volume_ml: Millilitres
    volume_range_ml: tuple[Millilitres, Millilitres]
    description: str
    details: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class StructureSummary:
    label: RegionIndex
    volume_ml: Millilitres | None  # None if part of it is missing from the scan; so too for a parcel or a lobe
    description: str


@dataclass(frozen=True, kw_only=True)
class ParcelSummary:
    label: RegionIndex
    lobe: str
    volume_ml: Millilitres | None
    thickness_mm: Millimetres | None = None  # if it was asked for


@dataclass(frozen=True, kw_only=True)
class LobeSummary:
    volume_ml: Millilitres | None
    thickness_mm: Millimetres | None = None


@dataclass(frozen=True, kw_only=True)
class LesionSummary:
    seen_in: tuple[str, ...]  # the contrasts that they were found on, the main one first; none if they were given
    description: str
    lesions: tuple[Lesion, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RegionRow:
    index: RegionIndex
    name: str | None
    volumes: Mapping[str, Millilitres] = field(metadata=OTHER_KEYS)  # by column, such as GM_ml


@dataclass(frozen=True, kw_only=True)
class RegionTable:
    file: str
    sha256: str
    space: str
    table: tuple[RegionRow, ...]


@dataclass(frozen=True, kw_only=True)
class Corrections:
    """The contrasts that each step changed."""

    bias_field: tuple[str, ...]
    denoising: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class BiasRecord:
    """The first image's bias field, as preprocess/bias_field.py has it. Its box is in `in_working_order`'s voxels."""

    start: tuple[int, int, int]
    shape: tuple[int, int, int]
    offset: Number
    coefficients: tuple[Number, ...]


@dataclass(frozen=True, kw_only=True)
class VocabularyRecord:
    """The whole vocabulary is kept, so that explanations need only the result's folder."""

    file: str
    terms: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Settings:
    mask: FileRecord | None
    atlas: bool
    classes: Classes
    model: FileRecord | None
    vocabulary: VocabularyRecord | None
    seed: int
    method: MethodName | None  # None if a saved model was applied
    space: str | None = None
    thickness: bool = False
    scribbles: FileRecord | None
    lesions: FileRecord | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    tissues: Mapping[str, ClassSummary]
    measures: Mapping[str, Count | Millilitres | None]
    structures: Mapping[str, StructureSummary] = field(default_factory=dict)  # format 1 has none of these four
    lobes: Mapping[str, LobeSummary] = field(default_factory=dict)
    parcels: Mapping[str, ParcelSummary] = field(default_factory=dict)
    lesions: LesionSummary | None = None
    edited: bool = False
    edited_ml: Millilitres = 0.0
    edited_sha256: str | None = None  # of the labels; it tells one edit from another of the same size
    regions: RegionTable | None = None
    flags: tuple[str, ...]
    flag_codes: tuple[str, ...]
    flag_places_mm: tuple[tuple[Number, Number, Number] | None, ...] = ()  # in RAS; None for a flag with no place
    quality: Mapping[str, Number | None] = field(default_factory=dict)  # format 1 has none
    stripped: bool
    inputs: tuple[InputImage, ...]
    corrections: Corrections | None = None  # format 1 did not record them
    bias_field: BiasRecord | None = None  # nor this
    settings: Settings
    versions: Annotated[Mapping[str, str], lambda versions: "mriseg" in versions]
    files: Mapping[str, str] = field(default_factory=dict)  # SHA-256 by name; empty until the result is saved
    supplied_files: tuple[str, ...] = ()
    other: Mapping[str, Any] = field(default_factory=dict, metadata=OTHER_KEYS)  # a user's notes outlive a rewrite

    def as_json(self) -> dict[str, Any]:
        """The documented dictionary."""
        content = stamped(Stored.SUMMARY, to_json(self))
        if not self.files:
            del content["files"], content["supplied_files"]
        return content

    def with_flags(self, flags: Sequence[Flag]) -> "Summary":
        """A copy with these flags after its own."""
        return replace(
            self,
            flags=(*self.flags, *(flag.sentence for flag in flags)),
            flag_codes=(*self.flag_codes, *(flag.code.value for flag in flags)),
            flag_places_mm=(*self.flag_places_mm, *(flag.place_mm for flag in flags)),
        )

    def cortical_parts(self) -> dict[str, LobeSummary | ParcelSummary]:
        return {**self.lobes, **self.parcels}

    def describes(self, model: Model) -> bool:
        """Whether it has the model's classes and contrasts, and every measure."""
        return (
            self.tissues.keys() == set(model.names)
            and len(self.inputs) == len(model.contrasts)
            and self.measures.keys() >= DEFINITIONS.keys()
            and self.measures["atypical_ml"] is not None
            and (not self.settings.thickness or self.measures.keys() >= THICKNESS_DEFINITIONS.keys())
        )


def read_summary(path: Path) -> Summary:
    content = read_stored(path, Stored.SUMMARY)
    with naming(path.name):
        try:
            return from_json(Summary, content)
        except Mismatch:
            raise Unusable(*DAMAGED) from None


def rounded(millilitres: float) -> float:
    """To six figures, which suits a mouse as well as a person."""
    return float(f"{millilitres:.6g}")
