"""Where an image's voxels lie, kept so that outputs overlay the input in nibabel and in ITK alike.

The two libraries choose differently between qform, sform and pixdim, so an affine alone cannot reproduce an image's
place. A grid therefore carries those header fields unchanged, and nothing else from the header.
"""

from dataclasses import dataclass, field

import nibabel as nib
import numpy as np

from mriseg.io.refusal import Unusable

_QFORM_FIELDS = ("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z")
_SFORM_FIELDS = ("srow_x", "srow_y", "srow_z")
_MILLIMETRES_IN_UNIT = {0: 1.0, 1: 1000.0, 2: 1.0, 3: 0.001}  # NIfTI's unknown, metre, millimetre and micron
_SHEAR_THAT_ITK_ACCEPTS = 1e-4
_PLAUSIBLE_VOXEL_MM = (1e-4, 100.0)  # outside this, the header's units are wrong
_MEND_HEADER = "correct the header, or convert the scan again"


@dataclass(frozen=True, eq=False)
class Grid:
    """`shape` always has three axes. `affine` takes voxel indices to RAS millimetres, whatever the file's unit."""

    shape: tuple[int, int, int]
    affine: np.ndarray
    header: nib.Nifti1Header = field(repr=False)

    @classmethod
    def from_affine(cls, shape: tuple[int, ...], affine: np.ndarray) -> "Grid":
        """The grid of an image that has no NIfTI header of its own. `affine` is in millimetres."""
        _require_invertible(affine)
        header = nib.Nifti1Header()
        header.set_qform(affine, "scanner")
        header.set_sform(affine, "scanner")
        header.set_xyzt_units("mm")
        return cls.from_header(shape, header)

    @classmethod
    def from_header(cls, shape: tuple[int, ...], source: nib.Nifti1Header) -> "Grid":
        """The grid of a NIfTI-1 or NIfTI-2 image whose spatial axes, two or three, have `shape`."""
        full_shape = (shape[0], shape[1], shape[2] if len(shape) > 2 else 1)
        header = _geometry_only(source, shape)
        try:
            affine = header.get_best_affine()
        except ValueError:
            raise Unusable("the header's qform is not a rotation", _MEND_HEADER) from None
        if full_shape[2] == 1 and not affine[:3, 2].any():
            # A lone slice need not state a thickness, but every affine must be invertible.
            normal = np.cross(affine[:3, 0], affine[:3, 1])
            affine[:3, 2] = normal / (np.linalg.norm(normal) or 1) * header["pixdim"][3]
            header.set_sform(affine, int(header["sform_code"]))
        _require_invertible(affine)
        if not header["qform_code"] and _is_sheared(affine):
            # ITK opens a sheared image only if it has a qform to fall back on. nibabel still takes the sform.
            header.set_qform(affine, int(header["sform_code"]))
        affine[:3] *= _MILLIMETRES_IN_UNIT[int(header["xyzt_units"])]
        affine.flags.writeable = False
        grid = cls(full_shape, affine, header)
        _require_plausible(grid.spacing)
        return grid

    @property
    def spacing(self) -> np.ndarray:
        """The length of a voxel along each axis, in millimetres."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3]))) / 1000

    def matches(self, other: "Grid") -> bool:
        """Whether arrays on the two grids can be compared voxel by voxel."""
        tolerance = 1e-3 * self.spacing.min()
        return self.shape == other.shape and np.allclose(self.affine, other.affine, rtol=0, atol=tolerance)

    def image(self, array: np.ndarray) -> nib.Nifti1Image:
        """`array`, of this grid's shape, as an image with the input's geometry. A 2D input gives a 2D image."""
        if array.shape != self.shape:
            raise ValueError(f"an array of shape {array.shape} does not fit a grid of shape {self.shape}")
        array = array.view(np.uint8) if array.dtype == bool else array
        voxels = array.reshape(self.header.get_data_shape())
        image = nib.Nifti1Image(voxels, self.header.get_best_affine(), self.header, dtype=array.dtype)
        image.header["pixdim"] = self.header["pixdim"]  # nibabel resets a slice's thickness
        return image

    def doubts(self) -> list[str]:
        """Reasons why other programs may place this image differently."""
        header, found = self.header, []
        if not header["qform_code"] and not header["sform_code"]:
            found.append("the header gives no orientation, so left and right are unknown and it may be turned wrongly")
        elif _is_sheared(self.affine):
            found.append("the voxel grid is sheared; ITK-SNAP shows it without the shear, and may refuse the input")
        elif header["sform_code"]:
            sform = header.get_sform()
            if not np.allclose(np.linalg.norm(sform[:3, :3], axis=0), header["pixdim"][1:4], rtol=1e-3, atol=0):
                found.append("the sform and pixdim give different voxel sizes; volumes follow the sform")
            elif header["qform_code"] and not _qform_agrees(header):
                found.append("the qform and sform disagree; the sform is used, and the outputs keep both")
        return found


def _geometry_only(source: nib.Nifti1Header, shape: tuple[int, ...]) -> nib.Nifti1Header:
    """A new header with the fields that place the image, repaired as nibabel repairs them on loading."""
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    for name in _QFORM_FIELDS + _SFORM_FIELDS:
        header[name] = source[name]
    for name in ("qform_code", "sform_code"):
        header[name] = source[name] if int(source[name]) in nib.nifti1.xform_codes.value_set() else 0
    unit = int(source["xyzt_units"]) & 0b111
    header["xyzt_units"] = unit if unit in _MILLIMETRES_IN_UNIT else 0
    header["pixdim"][0] = -1 if source["pixdim"][0] == -1 else 1
    for axis, length in enumerate((*shape, 1)[:3], start=1):
        size = abs(source["pixdim"][axis])
        if 0 < size < np.inf:
            header["pixdim"][axis] = size
        elif length > 1:
            raise Unusable(f"the voxel spacing pixdim[{axis}] is {size:g}", _MEND_HEADER)
    return header


def _require_invertible(affine: np.ndarray) -> None:
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3], rtol=1e-6) < 3:
        raise Unusable("the header's affine gives zero or undefined voxel spacing along an axis", _MEND_HEADER)


def _require_plausible(spacing: np.ndarray) -> None:
    smallest, largest = _PLAUSIBLE_VOXEL_MM
    if spacing.min() < smallest or np.median(spacing) > largest:
        size = " x ".join(f"{length:g}" for length in spacing)
        raise Unusable(f"voxels of {size} mm cannot be right", "correct the header's spacing or its unit (xyzt_units)")


def _is_sheared(affine: np.ndarray) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return bool(np.abs(directions.T @ directions - np.eye(3)).max() > _SHEAR_THAT_ITK_ACCEPTS)


def _qform_agrees(header: nib.Nifti1Header) -> bool:
    try:
        qform = header.get_qform()
    except ValueError:
        return False
    # A float32 quaternion near a half turn is good to only about a thousandth.
    return np.allclose(qform, header.get_sform(), rtol=0, atol=1e-2 * header["pixdim"][1:4].min())
