"""Scans that another tool stripped so loosely that skull, scalp or orbit is still in them."""

import numpy as np

from mriseg.preprocess.registration.affine import AffineFit
from mriseg.preprocess.registration.linear import Overview
from mriseg.preprocess.scan import Scan
from mriseg.preprocess.skull_stripping import extract_brain
from mriseg.resampling import blur, grow_region

VOXEL_MM = 2.0  # of the grid on which the remains are looked for
LIT, SOLID = 0.45, 0.6  # of the median intensity: brighter than bone, and as bright as any tissue
MOST_REMAINS = 0.02  # of the brain's volume; a careful mask leaves up to half of this in dura and sinuses


def closer_mask(affine_fit: AffineFit, scan: Scan, overview: Overview, rng: np.random.Generator) -> np.ndarray | None:
    """The brain's mask if a stripped scan holds much else, and None if all of the scan can stand as the mask."""
    if not affine_fit.atlas.is_shipped:  # an animal's brain has bulbs and lobules that would pass for remains
        return None
    steps = np.maximum(np.rint(VOXEL_MM / scan.image.spacing), 1).astype(int)
    sparse, spacing = tuple(slice(None, None, step) for step in steps), steps * scan.image.spacing
    content, values = np.ascontiguousarray(scan.content[sparse]), np.ascontiguousarray(scan.image.data[sparse])
    typical = np.median(values[content]) if content.any() else 0

    def leaves_remains(brain: np.ndarray) -> bool:
        remains = (values > LIT * typical) & ~grow_region(brain, content, 1)
        return bool(np.count_nonzero(remains) > MOST_REMAINS * np.count_nonzero(brain) > 0)

    # First a quick look for islands beyond the dark bone, since stripping again takes a fifth as long as all else.
    solid = values > SOLID * typical
    thick = solid & (blur(solid, 1.8 / spacing) > 0.8)
    connected = grow_region(thick & (blur(content, 8 / spacing) > 0.97), thick, 12)
    if not leaves_remains(grow_region(connected, solid, 3)):
        return None
    # With draws of its own, so that looking changes nothing in a scan that needs no closer mask.
    mask = extract_brain(affine_fit, scan, overview, rng.spawn(1)[0]).mask & scan.content
    return mask if leaves_remains(mask[sparse]) else None
