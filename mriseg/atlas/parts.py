"""What an atlas has at some of its points, and what to call that place."""

from collections import Counter

import numpy as np

from mriseg.atlas.atlas import GM, SIDES, WM, Atlas
from mriseg.resampling import transformed, within

DIRECTIONS = (("left side", "right side"), ("back", "front"), ("bottom", "top"))
_WORTH_NAMING = 0.2  # of the points
_NOT_LOBES = {"insula": "insula", "cingulate": "cingulate region"}
_CEREBELLUM = ("cerebellar-cortex", "cerebellar-white")


def regions_at(atlas: Atlas, points: np.ndarray) -> np.ndarray:
    """(n,) the index of the likeliest region at each of `points` (3, n)."""
    tissues = atlas.priors().at(points).argmin(axis=0)
    shares = np.zeros((len(atlas.regions), points.shape[1]), np.float32)
    for row, region in zip(shares, atlas.regions, strict=True):
        if region not in atlas.main_regions:
            share = atlas.share_of(region)
            near = (tissues == region.tissue) & within(transformed(np.linalg.inv(share.affine), points), share.shape)
            row[near] = share.at(points[:, near])[0]
    mains = np.array([atlas.regions.index(region) for region in atlas.main_regions])
    return np.where(shares.max(axis=0) > 1 - shares.sum(axis=0), shares.argmax(axis=0), mains[tissues])


def parcels_at(atlas: Atlas, points: np.ndarray) -> np.ndarray:
    """(n,) the index of the nearest parcel, of an atlas that has them."""
    pairs = atlas.maps("parcels")
    nearest = np.rint(transformed(np.linalg.inv(pairs.affine), points)).astype(np.intp)
    pair = pairs.data.take(np.ravel_multi_index(tuple(nearest), pairs.shape, mode="clip")).astype(int)
    return 2 * pair + (points[0] >= 0)


def side_of_brain(atlas: Atlas, points: np.ndarray) -> str:
    """Such as "the top of the brain", or "the front and bottom of the brain"."""
    offsets = points - atlas.sizes.centre_mm[:, None]
    axes = np.abs(offsets).argmax(axis=0)
    ends = np.take_along_axis(offsets, axes[None], 0)[0] > 0
    counts = Counter(DIRECTIONS[axis][int(end)] for axis, end in zip(axes, ends, strict=True))
    return f"the {' and '.join(_commonest(counts))} of the brain"


def parts_of_brain(atlas: Atlas, points: np.ndarray) -> str | None:
    """Such as "the left temporal lobe and the cerebellum". None where the atlas names nothing."""
    regions, counts = regions_at(atlas, points), Counter[str]()
    parcels = parcels_at(atlas, points) if atlas.parcels else None
    cerebrum, sides = (atlas.main_regions[GM], atlas.main_regions[WM]), dict[str, Counter[str]]()
    for index, (number, x) in enumerate(zip(regions, points[0], strict=True)):
        region = atlas.regions[number]
        if region in cerebrum and parcels is not None:
            name = _NOT_LOBES.get(lobe := atlas.parcels[parcels[index]].lobe, f"{lobe} lobe")
        elif region not in atlas.main_regions:
            name = "cerebellum" if region.key in _CEREBELLUM else region.term
        else:
            continue
        counts[name] += 1
        if len(region.structures) == len(SIDES):
            sides.setdefault(name, Counter())[SIDES[int(x >= 0)]] += 1

    def called(name: str) -> str:
        own = _commonest(sides[name]) if name in sides else []
        if len(own) == len(SIDES) and name.endswith(" lobe"):
            return f"both {name}s"
        return f"the {own[0]} {name}" if len(own) == 1 else f"the {name}"

    return " and ".join(map(called, _commonest(counts))) or None


def _commonest(counts: Counter[str]) -> list[str]:
    ranked = counts.most_common(2)
    return [name for name, count in ranked if count >= min(_WORTH_NAMING * counts.total(), ranked[0][1])]
