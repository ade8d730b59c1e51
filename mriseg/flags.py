"""A reason to look at a result before using it: a sentence for people, and a code for programs."""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """Scripts filter tables by these values, so they never change. docs/reference.md says what each covers."""

    ATLAS = "atlas"
    ATYPICAL = "atypical"
    CONTRAST = "contrast"
    CUT_OFF = "cut-off"
    DAMAGED = "damaged"
    FORMAT = "format"
    GEOMETRY = "geometry"
    IMPLAUSIBLE = "implausible"
    INTENSITIES = "intensities"
    MASK = "mask"
    MOTION = "motion"
    OTHER = "other"
    PROTOCOL = "protocol"
    STROKES = "strokes"
    TEMPLATE = "template"
    THIN = "thin"


class Flag(NamedTuple):
    code: Code
    sentence: str
    place_mm: tuple[float, float, float] | None = None  # in the scan, as RAS

    def about(self, name: str) -> "Flag":
        """A reader's remark, as a sentence about the file `name`."""
        return Flag(self.code, f"{name}: {self.sentence}.")


def format_ml(volume: float) -> str:
    """For a sentence about a brain of any size."""
    return f"{volume:.0f} mL" if volume >= 10 else f"{volume:.2g} mL"
