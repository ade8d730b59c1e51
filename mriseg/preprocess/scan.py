"""A scan in working form: one voxel order whatever the file's, cropped to its content, and with a true zero."""

from dataclasses import dataclass

import numpy as np
from nibabel.orientations import apply_orientation, axcodes2ornt, inv_ornt_aff, io_orientation, ornt_transform

from mriseg.preprocess.registration.linear import Overview
from mriseg.resampling import Box, Image, blur, bounding_box

LARGEST_STRIPPED_ML = 2600  # beyond any skull's capacity, even in a template's space
_WORKING_ORDER = axcodes2ornt("SAR")  # in C order, this is how most files lie in memory
_CUT_FACE_MM2 = 1200  # an intact brain or head touches its bounding box in less than this
_OVERVIEW_MARGIN_MM = 15
_HOLE_REACH_MM = 10
_HOT_OUTLIER = 3  # times the range of the other voxels, above its top
_THINNEST_FOR_ATLAS_MM = 20
_FARTHEST_OUTLIER = 100  # times the range of the other voxels; a stand-in for infinity would overflow


@dataclass(frozen=True)
class Scan:
    """`image` holds signal above `zero`, in the file's units, and 0 wherever the file had only background."""

    name: str
    image: Image
    content: np.ndarray  # False for a constant or missing background
    zero: float
    holes: np.ndarray | None = None  # NaN that is neither the background nor near enough to known voxels to fill

    @classmethod
    def of(cls, name: str, stored: Image) -> "Scan":
        image = in_working_order(stored)
        background = _background(image.data)
        content = image.data != background
        holes = None
        if has_gaps := np.isnan(stored.data.min()):
            image, content, holes = _without_gaps(image, content, np.isnan(background))
        box = bounding_box(content)
        image = image.cropped(box)
        # Comparing again is quicker than copying flags from a flipped view.
        content = np.ascontiguousarray(content[box]) if has_gaps else image.data != background
        values = _some(image.data, content)
        low, high = np.percentile(values.astype(float), [1, 99])
        reach = _FARTHEST_OUTLIER * (high - low) or np.inf
        zero = _zero(values, background)
        signal = np.clip(image.data, np.float32(low - reach), np.float32(high + reach)) - np.float32(zero)
        signal = np.where(content, signal, np.float32(0))
        if high > low and (hot := signal > high - zero + _HOT_OUTLIER * (high - low)).any():
            spikes = hot & (blur(hot, 1.5) < 0.1)  # a bright lesion has bright neighbours, and stays
            signal[spikes] = _from_neighbours(signal, content & ~hot, spikes)
        if holes is not None and (holes := holes[box]).any():
            # Left dark, a hole in a head would pass for its purest fluid while the brain is sought.
            sigma = _HOLE_REACH_MM / image.spacing
            known = blur(content, sigma)
            np.divide(blur(signal, sigma), known, out=signal, where=holes & (known > 0.1))
        return cls(name, image.holding(signal), content, zero, holes)

    @property
    def may_be_stripped(self) -> bool:
        filled = np.count_nonzero(self.content)
        return bool(filled < self.content.size and filled * self.image.voxel_ml < LARGEST_STRIPPED_ML)

    @property
    def is_thin(self) -> bool:
        """Whether there is too little depth to lay the atlas on."""
        return bool((self.image.spacing * self.image.shape).min() < _THINNEST_FOR_ATLAS_MM)

    def cropped(self, box: Box) -> "Scan":
        holes = None if self.holes is None else self.holes[box]
        return Scan(self.name, self.image.cropped(box), np.ascontiguousarray(self.content[box]), self.zero, holes)

    def filled_content(self) -> np.ndarray:
        """The content, and the specks in it where dark fluid was rounded or clipped to the background's value."""
        signal = _some(self.image.data, self.content)
        if np.mean(np.abs(signal) < 0.05 * np.median(signal)) < 2e-3:
            return self.content
        specks = blur(self.content, 3 / self.image.spacing) > 0.72
        return self.content | (specks if self.holes is None else specks & ~self.holes)

    def overview(self, millimetres: float = 3, mask: np.ndarray | None = None) -> Overview:
        """A coarse copy with tissue near 1, of the mask alone if one is given."""
        content = self.content if mask is None else mask
        signal = _some(self.image.data, content)
        bright = np.percentile(signal[signal >= np.minimum(signal, np.percentile(signal, 98)).mean()], 90)
        clipped = np.clip(self.image.data, 0, np.float32(1.3 * bright))  # fat and vessels must not outweigh the brain
        if mask is not None:
            clipped *= mask
        coarse = self.image.holding(clipped).coarsened(millimetres)
        areas = self.image.spacing.prod() / self.image.spacing
        cut = np.array([[np.moveaxis(content, axis, 0)[end].sum() for axis in range(3)] for end in (0, -1)]) * areas
        cut = cut > _CUT_FACE_MM2
        margin = round(_OVERVIEW_MARGIN_MM / millimetres)
        data = np.pad(np.pad(coarse.data / np.float32(bright or 1), margin * cut.T, "edge"), margin * ~cut.T)
        affine = coarse.affine.copy()
        affine[:3, 3] -= margin * affine[:3, :3].sum(axis=1)
        ends = margin + np.array([np.zeros(3) - 0.5, np.array(coarse.shape) - 1])
        return Overview(data, affine, np.where(cut, ends, [[-np.inf], [np.inf]]))


def in_working_order(stored: Image) -> Image:
    """A view of an image whose axes run up, forward and right, as nearly as its grid allows."""
    turn = ornt_transform(io_orientation(stored.affine), _WORKING_ORDER)
    return Image(apply_orientation(stored.data, turn), stored.affine @ inv_ornt_aff(turn, stored.shape))


def file_positions(mask: Image, shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """Where each voxel of a working mask lies in the stored image, as a flat index in the file's (Fortran) order."""
    strides = np.cumprod([1, *shape[:2]])
    steps = np.rint(strides @ np.rint(np.linalg.solve(affine, mask.affine))[:3]).astype(np.int32)
    x, y, z = (np.arange(size, dtype=np.int32) * step for size, step in zip(mask.shape, steps[:3], strict=True))
    return ((x[:, None] + y + steps[3])[:, :, None] + z)[mask.data]


def _without_gaps(image: Image, content: np.ndarray, nan_outside: bool) -> tuple[Image, np.ndarray, np.ndarray | None]:
    """The image and its content with small gaps of NaN filled from the voxels round them, and the holes that remain."""
    missing = np.isnan(image.data)
    content = content & ~missing
    # Where NaN may be the background too, a gap must be enclosed, or the brain would grow into its sulci.
    gaps = missing & (blur(content, 1.5) > (0.9 if nan_outside else 0.5))
    data = image.data.copy()
    data[gaps] = _from_neighbours(data, content, gaps)
    holes = missing & ~gaps
    is_background = nan_outside and holes.mean() > 0.1
    return image.holding(data), content | gaps, None if is_background else holes


def _from_neighbours(data: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """At each wanted voxel, the mean of the nearest known ones."""
    return blur(np.where(known, data, np.float32(0)), 0.7)[wanted] / np.maximum(blur(known, 0.7)[wanted], 1e-9)


def _some(data: np.ndarray, content: np.ndarray) -> np.ndarray:
    """Some tens of thousands of the content's values, evenly spread."""
    step = max(1, round((content.size / 150_000) ** (1 / max(sum(size > 8 for size in content.shape), 1))))
    values = data[::step, ::step, ::step][content[::step, ::step, ::step]]
    return values if len(values) > 100 else data[content]


def _background(data: np.ndarray) -> float:
    """The one value that fills the space round the head, or NaN if that space is noise."""
    faces = [np.moveaxis(data, axis, 0)[[0, -1], ::3, ::3].ravel() for axis in range(3) if data.shape[axis] > 8]
    rim = np.concatenate(faces or [data.ravel()])
    values, counts = np.unique(rim, return_counts=True)
    return float(values[counts.argmax()]) if counts.max() > 0.3 * len(rim) else np.nan


def _zero(values: np.ndarray, background: float) -> float:
    """The value that no signal has. Shading scales what is above it, and z-scoring or an offset moves it."""
    lowest, low, high = np.percentile(values, [0.1, 10, 99])
    if lowest - 5 * (high - lowest) < background <= low:  # one far below the signal is a fill value, such as -9999
        return background
    if 0 <= lowest < 0.5 * high:
        return 0.0
    # Noisy air reaches down to no signal, but a stripped brain's darkest voxels have a tenth of its brightest's.
    return float(lowest if np.isnan(background) else lowest - 0.12 * (high - lowest))
