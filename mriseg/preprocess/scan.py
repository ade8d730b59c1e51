"""A scan in working form: reoriented, cropped, cleared of NaN and spikes, and offset so that no signal is 0."""

from dataclasses import dataclass, replace

import numpy as np
from nibabel.orientations import apply_orientation, axcodes2ornt, inv_ornt_aff, io_orientation, ornt_transform

from mriseg.preprocess.registration.linear import Overview
from mriseg.resampling import Box, Image, blur, bounding_box

LARGEST_STRIPPED_ML = 2600  # more foreground than this is not a skull-stripped brain, with or without an atlas
_WORKING_ORDER = axcodes2ornt("SAR")  # in C order, this is how most files lie in memory
_MIN_THICKNESS_MM = 20  # a thinner slab cannot be registered to an atlas
_CUT_OFF_AREA_MM2 = 1200  # an intact brain or head touches each face of its bounding box in less than this
_OVERVIEW_MARGIN_MM = 15  # of padding, so that the head's outline shows after blurring
_OVERVIEW_CEILING = 1.3  # times bright tissue, so that fat and vessels do not dominate the registration
_HOLE_FILL_MM = 10  # sigma of the blur that fills large regions of NaN
_GAP_FILL_VOXELS = 0.7  # and of the one that fills single voxels
_LOCAL_VOXELS = 1.5  # sigma of the neighbourhood that tells isolated voxels from regions
_SPIKE_RANGES = 3  # a spike is this many 1-99% intensity ranges above the 99th percentile
_CLIP_RANGES = 100  # values are clipped this many ranges out, since a stand-in for infinity would overflow
_FILL_VALUE_RANGES = 5  # a background this many ranges below the signal is a fill value, such as -9999
_DARKEST_IN_BRAIN = 0.12  # a stripped brain's darkest voxels lie about this fraction of its range above no signal
_CONSTANT_BACKGROUND = 0.3  # fraction of the volume's faces that one value must fill to be the background
_ENCLOSED = 0.72  # fraction of foreground within about 3 mm, above which a background voxel is inside the brain
_SUBSAMPLE_VOXELS = 150_000  # enough for percentiles


@dataclass(frozen=True)
class Scan:
    """`image` holds the signal above `zero`, in the file's units, and 0 in the background."""

    name: str
    image: Image
    content: np.ndarray  # the foreground: False where the file has a constant or NaN background
    zero: float  # the file's value for no signal
    holes: np.ndarray | None = None  # regions of NaN in the head that are too large to interpolate
    magnification: float = 1.0  # of the image's millimetres, so that a small brain has a human's size
    has_dark_fluid: bool | None = None  # if its contrast is known

    @classmethod
    def of(cls, name: str, stored: Image, magnification: float = 1.0) -> "Scan":
        image = magnified(in_working_order(stored), magnification)
        background = _background(image.data)
        content = image.data != background
        holes = None
        if has_gaps := np.isnan(stored.data.min()):
            image, content, holes = _fill_gaps(image, content, np.isnan(background))
        box = bounding_box(content)
        image = image.cropped(box)
        # Comparing again is quicker than copying the mask from a flipped view.
        content = np.ascontiguousarray(content[box]) if has_gaps else image.data != background

        values = _subsample(image.data, content)
        zero = _zero(values, background)
        signal = _signal_without_spikes(image.data, content, values, zero)
        if holes is not None and (holes := holes[box]).any():
            # Left at 0, a hole would be taken for pure CSF during skull stripping.
            sigma = _HOLE_FILL_MM / image.spacing
            support = blur(content, sigma)
            np.divide(blur(signal, sigma), support, out=signal, where=holes & (support > 0.1))
        return cls(name, image.holding(signal), content, zero, holes, magnification)

    @property
    def may_be_stripped(self) -> bool:
        n_voxels = np.count_nonzero(self.content)
        return bool(n_voxels < self.content.size and n_voxels * self.image.voxel_ml < LARGEST_STRIPPED_ML)

    @property
    def is_thin(self) -> bool:
        """Whether this is a slice or slab too thin to register to an atlas."""
        return bool((self.image.spacing * self.image.shape).min() < _MIN_THICKNESS_MM)

    def cropped(self, box: Box) -> "Scan":
        holes = None if self.holes is None else self.holes[box]
        return replace(
            self, image=self.image.cropped(box), content=np.ascontiguousarray(self.content[box]), holes=holes
        )

    def at_true_size(self, data: np.ndarray) -> Image:
        """Data on this grid, in the file's millimetres."""
        return magnified(self.image.holding(data), 1 / self.magnification)

    def filled_content(self) -> np.ndarray:
        """The foreground, with the voxels inside it where dark CSF was rounded or clipped to the background value."""
        signal = _subsample(self.image.data, self.content)
        near_zero = np.abs(signal) < 0.05 * np.median(signal)
        if near_zero.mean() < 2e-3:  # the histogram stops short of the background, so nothing was clipped
            return self.content
        enclosed = blur(self.content, 3 / self.image.spacing) > _ENCLOSED
        return self.content | (enclosed if self.holes is None else enclosed & ~self.holes)

    def overview(self, millimetres: float = 3, mask: np.ndarray | None = None) -> Overview:
        """A coarse, padded copy for registration, with bright tissue near 1. A `mask` zeroes what is outside it."""
        content = self.content if mask is None else mask
        bright = _bright_tissue(_subsample(self.image.data, content))
        clipped = np.clip(self.image.data, 0, np.float32(_OVERVIEW_CEILING * bright))
        if mask is not None:
            clipped *= mask
        coarse = self.image.holding(clipped).coarsened(millimetres)

        # Where the field of view cuts the head, repeat the edge: zeros would look like its surface.
        cut = _cut_off_faces(content, self.image.spacing)
        margin = round(_OVERVIEW_MARGIN_MM / millimetres)
        data = np.pad(coarse.data / np.float32(bright or 1), margin * cut.T, "edge")
        data = np.pad(data, margin * ~cut.T)
        affine = coarse.affine.copy()
        affine[:3, 3] -= margin * affine[:3, :3].sum(axis=1)
        faces = margin + np.array([np.full(3, -0.5), np.array(coarse.shape) - 1])
        return Overview(data, affine, limits=np.where(cut, faces, [[-np.inf], [np.inf]]))


def in_working_order(stored: Image) -> Image:
    """A view of an image whose axes point superior, anterior and right, as nearly as its grid allows."""
    reorientation = ornt_transform(io_orientation(stored.affine), _WORKING_ORDER)
    affine = stored.affine @ inv_ornt_aff(reorientation, stored.shape)
    return Image(apply_orientation(stored.data, reorientation), affine)


def magnified(image: Image, factor: float) -> Image:
    """The same voxels, with every coordinate multiplied."""
    return Image(image.data, image.affine * [[factor], [factor], [factor], [1]])


def file_positions(mask: Image, shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """Where each voxel of a working mask lies in the stored image, as a flat index in the file's (Fortran) order."""
    to_stored = np.rint(np.linalg.solve(affine, mask.affine))[:3]
    strides = np.cumprod([1, *shape[:2]])
    *steps, origin = np.rint(strides @ to_stored).astype(np.int32)
    x, y, z = (np.arange(size, dtype=np.int32) * step for size, step in zip(mask.shape, steps, strict=True))
    plane = y[:, None] + z + origin
    return np.concatenate([plane[inside] + start for start, inside in zip(x, mask.data, strict=True)])


def _bright_tissue(signal: np.ndarray) -> float:
    """A robust intensity of the brightest tissue: the 90th percentile of what is brighter than the mean."""
    capped_mean = np.minimum(signal, np.percentile(signal, 98)).mean()
    return np.percentile(signal[signal >= capped_mean], 90)


def _cut_off_faces(content: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """(2, 3) whether the head is cut off at the low and the high face of each axis."""
    counts = np.array([[np.moveaxis(content, axis, 0)[end].sum() for axis in range(3)] for end in (0, -1)])
    return counts * (spacing.prod() / spacing) > _CUT_OFF_AREA_MM2


def _signal_without_spikes(data: np.ndarray, content: np.ndarray, values: np.ndarray, zero: float) -> np.ndarray:
    """`data` less `zero`, with isolated extreme voxels interpolated. `values` is a subsample of its foreground."""
    low, high = np.percentile(values.astype(float), [1, 99])
    limit = _CLIP_RANGES * (high - low) or np.inf
    signal = np.clip(data, np.float32(low - limit), np.float32(high + limit))
    signal -= np.float32(zero)
    np.copyto(signal, 0, where=~content)
    extreme = signal > high - zero + _SPIKE_RANGES * (high - low)
    if high > low and extreme.any():
        spikes = extreme & (blur(extreme, _LOCAL_VOXELS) < 0.1)  # a bright lesion has bright neighbours, and stays
        signal[spikes] = _from_neighbours(signal, content & ~extreme, spikes)
    return signal


def _fill_gaps(image: Image, content: np.ndarray, nan_outside: bool) -> tuple[Image, np.ndarray, np.ndarray | None]:
    """The image and its foreground with small gaps of NaN interpolated, and the holes that remain."""
    missing = np.isnan(image.data)
    content = content & ~missing
    # Where NaN may be the background too, a gap must be enclosed, or the brain would grow into its sulci.
    gaps = missing & (blur(content, _LOCAL_VOXELS) > (0.9 if nan_outside else 0.5))
    data = image.data.copy()
    data[gaps] = _from_neighbours(data, content, gaps)
    holes = missing & ~gaps
    is_background = nan_outside and holes.mean() > 0.1
    return image.holding(data), content | gaps, None if is_background else holes


def _from_neighbours(data: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """At each wanted voxel, the Gaussian-weighted mean of the known ones near it."""
    sums = blur(np.where(known, data, np.float32(0)), _GAP_FILL_VOXELS)[wanted]
    weights = blur(known, _GAP_FILL_VOXELS)[wanted]
    return sums / np.maximum(weights, 1e-9)


def _subsample(data: np.ndarray, content: np.ndarray) -> np.ndarray:
    """The foreground's values on a regular subgrid."""
    n_dimensions = max(sum(size > 8 for size in content.shape), 1)
    step = max(1, round((content.size / _SUBSAMPLE_VOXELS) ** (1 / n_dimensions)))
    values = data[::step, ::step, ::step][content[::step, ::step, ::step]]
    return values if len(values) > 100 else data[content]


def _background(data: np.ndarray) -> float:
    """The one value that fills the space round the head, or NaN if that space is noise."""
    faces = [np.moveaxis(data, axis, 0)[[0, -1], ::3, ::3].ravel() for axis in range(3) if data.shape[axis] > 8]
    border = np.concatenate(faces or [data.ravel()])
    values, counts = np.unique(border, return_counts=True)
    return float(values[counts.argmax()]) if counts.max() > _CONSTANT_BACKGROUND * len(border) else np.nan


def _zero(values: np.ndarray, background: float) -> float:
    """The value that stands for no signal, which z-scoring or an offset moves. The bias field scales what is above."""
    lowest, low, high = np.percentile(values, [0.1, 10, 99])
    if lowest - _FILL_VALUE_RANGES * (high - lowest) < background <= low:
        return background
    if 0 <= lowest < 0.5 * high:  # an ordinary magnitude image
        return 0.0
    if np.isnan(background):  # noisy air reaches down to no signal
        return float(lowest)
    return float(lowest - _DARKEST_IN_BRAIN * (high - lowest))
