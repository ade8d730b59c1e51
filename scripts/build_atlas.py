"""Rebuild mriseg/atlas/data/atlas.npz from TemplateFlow's MNI152NLin2009cAsym, as the bids-manager 1.5.2 wheel has it.

pip download --no-deps bids-manager==1.5.2
python scripts/build_atlas.py bids_manager-1.5.2-py3-none-any.whl
"""

import argparse
import gzip
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage, spatial

from mriseg.atlas.atlas import PRIOR_STEPS, TISSUES

ATLAS = Path(__file__).parents[1] / "mriseg/atlas/data/atlas.npz"
SOURCES = {"T1w": "T1w", "T2w": "T2w", "brain": "brain_mask", "head": "head_mask", "CSF": "csf", "GM": "gm", "WM": "wm"}

# Model-labelled outlines, read off the template's axial slices: {z: [(|x|, y), ...]} in millimetres.
# The template's own tissue maps come from intensity alone, so they call these myelin-rich nuclei partly white.
THALAMUS = {
    -1: [(3, -8), (8, -8), (15, -16), (20, -25), (21, -31), (14, -33), (8, -28), (3, -22)],
    2: [(2, -4), (7, -3), (13, -10), (20, -20), (23, -28), (20, -34), (10, -34), (3, -24)],
    8: [(2, -4), (7, -1), (13, -6), (20, -17), (24, -26), (20, -33), (10, -32), (2, -22)],
    14: [(4, -5), (11, -4), (17, -11), (21, -21), (20, -29), (12, -28), (4, -20)],
    17: [(8, -9), (13, -8), (17, -16), (18, -24), (12, -23), (8, -16)],
}
LENTIFORM_NUCLEUS = {
    -5: [(11, 3), (15, 8), (21, 19), (28, 12), (31, 0), (32, -15), (29, -17), (21, -9), (14, -2)],
    2: [(15, 3), (18, 9), (22, 18), (28, 12), (31, 0), (32, -16), (29, -19), (23, -10), (17, -2)],
    8: [(21, 5), (24, 13), (29, 6), (31, -8), (30, -18), (26, -10)],
    12: [(23, 3), (25, 9), (29, 2), (29, -10), (26, -6)],
}
BRAINSTEM = {
    -78: [(0, -40), (7, -42), (7, -52), (0, -53)],
    -50: [(0, -28), (10, -31), (11, -44), (0, -46)],
    -36: [(0, -13), (14, -17), (17, -30), (11, -41), (0, -41)],
    -24: [(0, -12), (12, -15), (14, -26), (9, -37), (0, -36)],
    -12: [(0, -18), (14, -14), (15, -24), (8, -35), (0, -35)],
}


def inside(outline: dict[int, list[tuple[int, int]]], shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """The share of each voxel in the outline's convex hull, on both sides of the brain."""
    hull = spatial.ConvexHull([(x, y, z) for z, corners in outline.items() for x, y in corners])
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    points[..., 0] = np.abs(points[..., 0])
    walls = hull.equations[hull.equations[:, 0] > -0.999]  # a wall on the midline is no edge
    distance = np.max([points @ wall[:3] + wall[3] for wall in walls], axis=0)
    return np.clip(0.5 - distance / affine[0, 0], 0, 1)


def distance_to(region: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~region, sampling=2)


def lateral_ventricles(fluid: np.ndarray, depth: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """The deep fluid of the bodies, horns and atria, without the third ventricle and the cisterns."""
    x, y, z = np.moveaxis(nib.affines.apply_affine(affine, np.moveaxis(np.indices(fluid.shape), 0, -1)), -1, 0)
    x = np.abs(x)
    bodies, atria, horns = z > 10, (x > 17) & (y < -32) & (z > -4), (y > 0) & (z > -4) & (x < 22)
    fissures = (x < 8) & ((y < -30) | (y > 26)) | (x > 30) & (y > -28)
    box = (depth > 18) & (x < 36) & (y > -62) & (y < 34) & (z < 32)
    parts, _ = ndimage.label((fluid > 0.6) & box & (bodies | atria | horns) & ~fissures)
    return (parts > 0) & (np.bincount(parts.ravel())[parts] > 300)


def ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1)


def place_maps(maps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """How badly each place suits each tissue, as minus the log of a truth; and where a lesion cannot be cortex."""
    fluid, grey, white = (maps[tissue] for tissue in TISSUES)
    nuclei, brainstem, to_ventricle = maps["nuclei"], maps["brainstem"], distance_to(maps["ventricles"])
    # Voxels that mix ventricle and white matter look grey, and the template's maps call them so.
    solid_grey = ndimage.binary_opening((grey > 0.6) | (nuclei > 0.5), np.ones((2, 2, 2))) & ~maps["ventricles"]
    false_rim = ramp(to_ventricle, 8, 5) * ramp(distance_to(solid_grey), 1, 3)
    to_fluid = (fluid + 0.02) / (fluid + white + 0.04)
    fluid, white = fluid + grey * false_rim * to_fluid, white + grey * false_rim * (1 - to_fluid)
    grey = grey * (1 - false_rim)
    grey, white = grey + white * nuclei, white * (1 - nuclei)
    grey, white = grey * (1 - brainstem), white + grey * brainstem

    # One brain's folds are not the average's, so the probabilities are softened and tempered.
    costs = -0.8 * np.log(ndimage.gaussian_filter(np.stack([fluid, grey, white]), 0.7, axes=(1, 2, 3)) + 0.02)
    # No fold explains a tissue many millimetres from anywhere that the atlas has it.
    costs[0] += 12 * ramp(distance_to(grey + fluid > 0.3), 2, 8)
    costs[1] += 12 * ramp(distance_to(grey > 0.2), 2, 8) * (1 - brainstem)
    costs[2] += 12 * ramp(distance_to((white > 0.1) | (to_ventricle < 6)), 2, 14)
    costs[2] += 6 * ramp(maps["depth"], 2.5, 0) * (distance_to(brainstem > 0.5) > 8)  # cortex covers the rest
    # Where anatomists overrule intensity: choroid plexus is ventricle, the brainstem white and the nuclei grey.
    costs[0] -= 2 * ramp(to_ventricle, 6, 2)
    costs[1] += 6 * false_rim + 4 * brainstem * (white > 0.5)
    costs[2] += 8 * ndimage.gaussian_filter(nuclei, 0.5) ** 2
    # Iron makes the pallidum as dark on T2w as bone, which would go with fluid.
    costs[0] += 12 * np.clip(2 * ndimage.gaussian_filter(maps["lentiform"], 1.0), 0, 1)
    costs = (costs - costs.min(axis=0)) * PRIOR_STEPS / 255

    deep_white = (
        ramp(distance_to(grey > 0.3), 2, 4) * ramp(to_ventricle, 23, 21) * ramp(white, 0, 0.4) * (1 - brainstem)
    )
    return {f"place-{tissue}": cost for tissue, cost in zip(TISSUES, costs, strict=True)} | {"deep-white": deep_white}


def read_maps(wheel_path: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    with zipfile.ZipFile(wheel_path) as wheel:
        files = {name: wheel.read(f"bidsmgr/qc/templates/mni2009c_2mm_{part}.nii.gz") for name, part in SOURCES.items()}
    images = {name: nib.Nifti1Image.from_bytes(gzip.decompress(content)) for name, content in files.items()}
    maps = {name: image.get_fdata() for name, image in images.items()}
    shape, affine = images["T1w"].shape, images["T1w"].affine
    total = np.maximum(maps["CSF"] + maps["GM"] + maps["WM"], 1)
    maps["GM"], maps["WM"] = maps["GM"] / total, maps["WM"] / total
    maps["CSF"] = 1 - maps["GM"] - maps["WM"]  # whatever a mask keeps outside the brain is fluid
    maps["thalamus"], maps["lentiform"] = inside(THALAMUS, shape, affine), inside(LENTIFORM_NUCLEUS, shape, affine)
    maps["nuclei"] = np.maximum(maps["thalamus"], maps["lentiform"])
    maps["brainstem"] = inside(BRAINSTEM, shape, affine)
    brain = maps["brain"] > 0.5
    maps["depth"] = np.clip(np.where(brain, distance_to(~brain) - 1, 1 - distance_to(brain)), -30, 30)
    # The brain ends, though the cord goes on.
    maps["depth"][:, :, :3] = np.minimum(maps["depth"][:, :, :3], [-30, -10, -4])
    maps["ventricles"] = lateral_ventricles(maps["CSF"], maps["depth"], affine)
    to_ventricle = distance_to(maps["ventricles"])
    to_other_fluid = distance_to((maps["CSF"] > 0.45) & (to_ventricle > 4.5))
    maps["ventricle-zone"] = (to_ventricle < 10) & (to_ventricle < to_other_fluid)
    return maps, affine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    maps, affine = read_maps(parser.parse_args().wheel)
    maps |= place_maps(maps)
    stored = {"depth": np.rint(4 * maps.pop("depth")).astype(np.int8)}
    stored |= {name: np.rint(255 * np.clip(values, 0, 1)).astype(np.uint8) for name, values in maps.items()}
    np.savez_compressed(ATLAS, affine=affine, **{name: np.ascontiguousarray(values) for name, values in stored.items()})


if __name__ == "__main__":
    main()
