"""What a file's name says, and how to make names and users' text safe to show or to save under."""

import hashlib
import re

_EXTENSION = re.compile(r"(\.(nii|hdr|img|mgh|mgz|nrrd|nhdr|mha|mhd|dcm|ima))?(\.gz)?$", re.IGNORECASE)
_CONTRAST_OF_SUFFIX = {
    "T1w": "T1w",
    "UNIT1": "T1w",
    "inplaneT1": "T1w",
    "T2w": "T2w",
    "inplaneT2": "T2w",
    "PDw": "PDw",
    "FLAIR": "FLAIR",
}
# PD implies no contrast, as it also stands for Parkinson's disease.
_OTHER_SUFFIXES = ("PD", "T2starw", "PDT2", "MP2RAGE", "FLASH", "T1map", "T2map", "PDmap", "R1map")
_BIDS_SUFFIXES = {*_CONTRAST_OF_SUFFIX, *_OTHER_SUFFIXES}
_WITH_AGENT = re.compile(r"(^|_)ce-(?!(no|non|none|off|false|pre|native|without|unenhanced)(gad|gd|contrast)?_)", re.I)
_LONGEST_STEM_BYTES = 120  # leaves room for every output's ending within the usual 255
UNKNOWN_CONTRAST = "image"  # the name of a contrast that neither the user nor the file names


def one_line(text: str) -> str:
    """`text` with a space for each line break, control character or undecodable byte."""
    return text if text.isprintable() else "".join(character if character.isprintable() else " " for character in text)


def split_extension(name: str) -> tuple[str, str]:
    """The name without its image extension, and that extension: `a.v2.nii.gz` gives `a.v2` and `.nii.gz`."""
    base = _EXTENSION.sub("", name, count=1)
    return base, name[len(base) :]


def stem_of(name: str) -> str:
    """The start of every output's name: `sub-01_T1w.nii.gz` gives `sub-01`. Valid on Linux, macOS and Windows."""
    base, _ = split_extension(name)
    entities, _, suffix = base.rpartition("_")
    stem = entities if entities and suffix in _BIDS_SUFFIXES else base
    # A leading dot would hide the results, and a leading dash would read as an option.
    stem = re.sub(r'[<>:"/\\|?*]', "_", one_line(stem)).lstrip(".- ").rstrip(". ") or "scan"
    encoded = stem.encode()
    if len(encoded) <= _LONGEST_STEM_BYTES:
        return stem
    # The digest keeps apart long names that differ only at the end.
    digest = hashlib.sha256(encoded).hexdigest()[:8]
    return f"{encoded[: _LONGEST_STEM_BYTES - len(digest) - 1].decode(errors='ignore')}-{digest}"


def person_in_name(name: str) -> str | None:
    """The `sub-01` that starts a BIDS name."""
    return found[0] if (found := re.match(r"sub-[A-Za-z0-9]+", name)) else None


def contrast_in_name(name: str) -> str | None:
    """`T1w`, `T2w`, `PDw` or `FLAIR` if the name ends in a BIDS suffix that implies it."""
    return _CONTRAST_OF_SUFFIX.get(suffix_of(name))


def suffix_of(name: str) -> str:
    return split_extension(name)[0].rpartition("_")[2]


def is_enhanced(name: str) -> bool:
    """Whether the name tells of a contrast agent, as `ce-gad` does and `ce-none` does not."""
    return bool(_WITH_AGENT.search(name))


def is_in_plane(name: str) -> bool:
    """Whether it names the thick slab that is taken to match a functional run."""
    return suffix_of(name).startswith("inplaneT")
