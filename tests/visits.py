"""One generated person at later visits, with a known loss of tissue."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

_NEIGHBOURS = ndimage.generate_binary_structure(3, 1)


def thinned(person, share):
    """The cortex's outer border moves in by about this share of a voxel."""
    fluid, grey, white = person.fractions.values()
    lost = (
        share * (ndimage.maximum_filter(fluid, footprint=_NEIGHBOURS) - fluid) * grey / np.maximum(grey + white, 0.01)
    )
    return replace(person, fractions={"CSF": fluid + lost, "GM": grey - lost, "WM": white})


def true_percent(before, after, *tissues):
    earlier, later = (sum(person.volumes_ml[name] for name in tissues) for person in (before, after))
    return 100 * (later / earlier - 1)


def posed(image, motion):
    """The same voxels, as the scanner would place them had the head moved by the affine `motion`."""
    return type(image)(np.asanyarray(image.dataobj), motion @ image.affine)
