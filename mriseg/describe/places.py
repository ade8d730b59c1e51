"""What the anatomy calls a voxel's place."""

from dataclasses import dataclass

from mriseg.atlas.atlas import GM, Region, Structure
from mriseg.describe.looks import commonest_region
from mriseg.model.evidence import Evidence


@dataclass(frozen=True)
class Place:
    phrase: str  # such as "in the left hippocampus"
    structure: Structure | None


def place_of(evidence: Evidence, index: int) -> Place | None:
    """Where the first voxel of `evidence` lies, given that it is of this class."""
    region = commonest_region(evidence, index)
    if region is None:
        return None
    side = None if evidence.left is None else "left" if evidence.left[0] else "right"
    structure = next((structure for structure in region.structures if structure.side in (side, None)), None)
    if is_parcelled(evidence, region) and evidence.parcels is not None and (number := int(evidence.parcels[0])):
        return Place(f"in the {evidence.parcel_names[number - 1].term}", structure)
    return Place(f"in {called(region, structure)}", structure)


def is_parcelled(evidence: Evidence, region: Region | None) -> bool:
    """Whether this is the cortex that the parcels divide, which is the first grey region."""
    return bool(evidence.parcel_names) and region == next(each for each in evidence.regions if each.tissue == GM)


def called(region: Region, structure: Structure | None = None) -> str:
    """Such as "the thalamus", or for one of its structures "the left thalamus"."""
    if structure is None or structure.side is None:
        return f"the {region.term}"
    part, of, whole = region.term.rpartition(" of the ")
    return f"the {part}{of}{structure.side} {whole}"
