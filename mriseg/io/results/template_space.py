"""A result in MNI space. Only the transform is kept: maps are drawn from the present fractions, so are never stale."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import nibabel as nib
import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.errors import InputError, SegmentationError
from mriseg.flags import Code, Flag
from mriseg.io import Grid, nifti_bytes
from mriseg.io.images.transform_file import field_of, read_field, scan_points_of, transform_bytes, transform_image
from mriseg.io.results.maps import THICKNESS, Map, file_name, fraction_key
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.parallel import in_parallel, using_threads
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.preprocess.registration.normalisation import carried, jacobian, normalise
from mriseg.preprocess.scan import in_working_order
from mriseg.resampling import Image, bounding_box

SPACE = "MNI152NLin2009cAsym"
TRANSFORM = f"from-orig_to-{SPACE}_mode-image_xfm"
THICKNESS_KEY = f"space-{SPACE}_{THICKNESS}"
TISSUES = ("GM", "WM")
_STEPS = 1024  # of a fraction; int16 then holds a voxel that stands for 32 times its volume
_MOST_VOLUME_ERROR = 0.01  # share of a tissue's volume that its modulated map may lose or gain without a flag
_LEAST_CORTEX = 0.25  # of a voxel of the template, for it to have a thickness
_MARGIN_MM = 12  # lets the warp see that there is no brain round the tissue, which it cannot assume beyond the image


def check_space(space: str | None, atlas: Atlas | None) -> None:
    if space not in (None, "MNI", SPACE):
        raise InputError(f"{space!r} is not a space that mriseg has; give MNI.")
    if space and not atlas:
        raise InputError("--space MNI needs the atlas; leave out --space, or --no-atlas and any model made with it.")
    if space and atlas and not atlas.is_shipped:
        raise InputError("--space MNI needs the shipped atlas; leave out --space or --atlas.")


def map_key(tissue: str, modulated: bool) -> str:
    return f"space-{SPACE}_label-{tissue}{'_desc-modulated' if modulated else ''}_probseg"


def map_files(stem: str) -> list[str]:
    keys = [map_key(tissue, modulated) for tissue in TISSUES for modulated in (False, True)]
    return [file_name(stem, key) for key in (*keys, THICKNESS_KEY)]


def _modulated_sidecar(tissue: str) -> bytes:
    """BIDS has no suffix for a modulated map, and promises that a `probseg` lies from 0 to 1."""
    description = (
        f"Not a probability: the fraction of {tissue} times the Jacobian determinant of the warp, so values exceed 1 "
        f"where the scan is larger than the template. A region's sum times the voxel volume is its {tissue} volume in "
        "the scan. The map without desc-modulated holds the fractions, from 0 to 1."
    )
    return (json.dumps({"Description": description, "Modulated": True}, indent=2) + "\n").encode()


@cache
def template_grid(atlas: Atlas) -> Grid:
    brain = atlas.maps("brain")
    header = Grid.from_affine(brain.shape, brain.affine).header
    header["qform_code"] = header["sform_code"] = nib.nifti1.xform_codes["mni"]
    return Grid.from_header(brain.shape, header)


def fitted_field(name: str, model: Model, grid: Grid, maps: Mapping[str, Map], atlas: Atlas, warp: Warp) -> np.ndarray:
    if missing := set(TISSUES) - {entry.tissue for entry in model.classes}:
        raise SegmentationError(f"{name}: no class is {min(missing)}, which --space MNI needs; use the 3 tissues.")
    return field_of(normalise(atlas, _native_fractions(model, grid, maps), warp))


def _native_fractions(model: Model, grid: Grid, maps: Mapping[str, Map]) -> Image:
    """GM and WM as channels, in one voxel order whatever the file's. A tissue may be several classes."""
    channels = []
    for tissue in TISSUES:
        steps = sum(maps[fraction_key(entry.name)].stored() for entry in model.classes if entry.tissue == tissue)
        channels.append(in_working_order(Image(np.asarray(steps), grid.affine)))
    box = bounding_box(channels[0].data | channels[1].data, np.ceil(_MARGIN_MM / channels[0].spacing).astype(int))
    grey, white = (channel.cropped(box) for channel in channels)
    return grey.holding(np.stack([grey.data, white.data]) / np.float32(FRACTION_STEPS))


@dataclass(frozen=True, eq=False, repr=False)
class TemplateSpace:
    """Images on the 2 mm grid of MNI152NLin2009cAsym. Tables are keyed by "GM" and "WM"."""

    field: np.ndarray
    atlas: Atlas
    model: Model
    native_grid: Grid
    native_maps: Mapping[str, Map]

    @property
    def transform(self) -> nib.Nifti1Image:
        """The displacement field with which ITK and ANTs bring any image of the scan into the template."""
        return transform_image(self.field, template_grid(self.atlas))

    @property
    def fractions(self) -> dict[str, nib.Nifti1Image]:
        """Each tissue's share of each voxel."""
        return self._images(modulated=False)

    @property
    def modulated(self) -> dict[str, nib.Nifti1Image]:
        """The fractions times the warp's Jacobian, so that a region's sum is its volume in the scan."""
        return self._images(modulated=True)

    @property
    def thickness(self) -> nib.Nifti1Image | None:
        """The mean of the cortex in each voxel, in the scan's own millimetres. None without `thickness=True`."""
        with using_threads(1):
            return template_grid(self.atlas).image(self._thickness) if THICKNESS in self.native_maps else None

    def flags(self, volumes_ml: Mapping[str, float]) -> list[Flag]:
        """Of any tissue that the modulated map does not hold in full. `volumes_ml` are the classes' own."""
        flags = []
        for tissue in TISSUES:
            native = sum(volumes_ml[entry.name] for entry in self.model.classes if entry.tissue == tissue)
            held = self._stored[map_key(tissue, True)].sum(dtype=np.int64) / _STEPS * template_grid(self.atlas).voxel_ml
            if abs(held - native) > _MOST_VOLUME_ERROR * native:
                sentence = (
                    f"The modulated {tissue} map holds {held:.0f} mL, but the scan has {native:.0f} mL; "
                    "check the mask for tissue outside the template, such as the spinal cord."
                )
                flags.append(Flag(Code.TEMPLATE, sentence))
        return flags

    def files(self, stem: str) -> dict[str, bytes]:
        grid = template_grid(self.atlas)
        writers = {TRANSFORM: partial(transform_bytes, self.field, grid)}
        writers |= {key: partial(nifti_bytes, grid, steps, slope=1 / _STEPS) for key, steps in self._stored.items()}
        if THICKNESS in self.native_maps:
            writers[THICKNESS_KEY] = partial(nifti_bytes, grid, self._thickness)
        contents = in_parallel(lambda write: write(), writers.values())
        sidecars = {f"{stem}_{map_key(tissue, modulated=True)}.json": _modulated_sidecar(tissue) for tissue in TISSUES}
        return {file_name(stem, key): content for key, content in zip(writers, contents, strict=True)} | sidecars

    @cached_property
    def _stored(self) -> dict[str, np.ndarray]:
        points = scan_points_of(self.field, template_grid(self.atlas))
        plain = carried(_native_fractions(self.model, self.native_grid, self.native_maps), points) * _STEPS
        return {
            map_key(tissue, modulated): np.rint(np.minimum(values, np.iinfo(np.int16).max)).astype(np.int16)
            for modulated, both in ((False, plain), (True, plain * jacobian(points)))
            for tissue, values in zip(TISSUES, both, strict=True)
        }

    @cached_property
    def _thickness(self) -> np.ndarray:
        """Divided by the cortex's share of each voxel, so that the zeros round the cortex do not thin it."""
        native = in_working_order(Image(self.native_maps[THICKNESS].values(), self.native_grid.affine))
        native = native.cropped(bounding_box(native.data, 1))
        both = native.holding(np.array([native.data, native.data > 0], np.float32))
        total, share = carried(both, scan_points_of(self.field, template_grid(self.atlas)))
        means = np.divide(total, share, out=np.zeros_like(total), where=share >= _LEAST_CORTEX)
        return means.astype(np.float16).astype(np.float32)

    def _images(self, modulated: bool) -> dict[str, nib.Nifti1Image]:
        with using_threads(1):  # as when they are saved, so that the last bit is the same
            stored = self._stored
        return {
            name: template_grid(self.atlas).image(stored[map_key(name, modulated)] / np.float32(_STEPS))
            for name in TISSUES
        }


def saved_template_space(
    folder: Path, stem: str, atlas: Atlas, model: Model, grid: Grid, maps: Mapping[str, Map]
) -> TemplateSpace:
    field = read_field(folder / file_name(stem, TRANSFORM), template_grid(atlas))
    return TemplateSpace(field, atlas, model, grid, maps)
