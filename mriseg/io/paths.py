"""Paths as the operating system reads them."""

import os
from pathlib import Path


def absolute(path: str | os.PathLike[str]) -> Path:
    """Links keep their names, as a DataLad link's target has a hash for one. `..` leads out of a link's target."""
    whole = Path(path).absolute()
    place = Path(whole.anchor)
    for part in whole.parts[1:]:
        if part != "..":
            place /= part
        else:
            place = (Path(os.path.realpath(place)) if os.path.islink(place) else place).parent  # noqa: PTH114
    return place
