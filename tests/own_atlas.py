"""Atlases in TemplateFlow's layout, made from generated heads at any scale."""

import nibabel as nib
import numpy as np
from scipy import ndimage

from phantom import Phantom, make_phantom

OFFSET_MM = np.array([40, -15, 25])  # of the atlas, so that its midline is not at x = 0
FRONT, BACK, TRACT = 7, 300, 12
NAMES = {FRONT: "Frontal field, área 1", BACK: "007", TRACT: "Upper white"}


def scaled(image, scale, offset_mm=(0, 0, 0)):
    affine = nib.affines.from_matvec(scale * np.eye(3), offset_mm) @ image.affine
    return nib.Nifti1Image(np.asanyarray(image.dataobj), affine)


def unmyelinated(person):
    """A person whose scans have the intensities of grey and white matter exchanged, as a newborn's do."""
    fluid, grey, white = person.fractions.values()
    return Phantom(person.affine, {"CSF": fluid, "GM": white, "WM": grey}, person.surroundings)


def regions_of(person):
    """The grey matter in front and behind, and the white matter on top."""
    _, y, z = np.indices(person.mask.shape) / np.reshape(person.mask.shape, (3, 1, 1, 1))
    grey, white = person.labels == 2, person.labels == 3
    return np.select([grey & (y > 0.6), grey & (y < 0.35), white & (z > 0.6)], [FRONT, BACK, TRACT]).astype(np.int16)


def write_atlas(folder, scale, *, prefix="tpl-Small", contrast="T1w", skull=False, regions=False, top=1):
    """From another person than the tests segment. `top` is the value of a certain tissue."""
    person = make_phantom(person=1)
    images = {contrast: person.scan(contrast, noise=0, shading=0, skull=skull)}
    images["desc-brain_mask"] = person.image(person.mask)
    for name, share in person.fractions.items():
        images[f"label-{name}_probseg"] = person.image(top * ndimage.gaussian_filter(share.astype(np.float32), 1))
    folder.mkdir(exist_ok=True)
    if regions:
        images["dseg"] = person.image(regions_of(person))
        rows = "".join(f"{index}\t{name}\n" for index, name in NAMES.items())
        (folder / f"{prefix}_dseg.tsv").write_text(f"index\tname\n{rows}", encoding="utf-8")
    for ending, image in images.items():
        nib.save(scaled(image, scale, OFFSET_MM), folder / f"{prefix}_{ending}.nii.gz")
    return folder
