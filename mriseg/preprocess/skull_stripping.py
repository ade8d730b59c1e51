"""Finding the brain in a whole head: the atlas says roughly where, and the scan's own tissue says exactly."""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.preprocess.bias_field import estimate_bias_field
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.preprocess.scan import Scan
from mriseg.preprocess.voxel_sample import draw_sample
from mriseg.resampling import Image, blur, bounding_box, sides

VOXEL_MM = 1.5
DOUBT_MM = 8.0  # how far outside the warped atlas the true surface may be
SURE_MM = 3.0  # and how far inside
MEMBRANE_MM = 1.8  # the blur under which dura, nerves and marrow fade, and gyri do not
SULCUS_MM = 3.5
REGROWTH_VOXELS = 3  # gives back the crowns of the gyri, which are thin too
DIMMEST_FLUID = 0.2  # of the darker tissue's level; FLAIR's fluid is dimmer, and looks like bone


@dataclass(frozen=True)
class Extraction:
    mask: np.ndarray  # the brain, the fluid in its sulci and ventricles, and about 1 mm round it; on the scan's grid
    intracranial_ml: float | None


@dataclass(frozen=True)
class _Head:
    """A coarse copy of the head round the brain, free of shading."""

    image: Image
    depth: np.ndarray  # below the warped atlas's surface
    fluid: float
    dark: float  # the darker and the brighter of grey and white matter
    bright: float

    @property
    def lowest_tissue(self) -> float:
        darker = self.fluid if self.fluid < self.dark else 0.3 * self.dark
        return min(darker + 0.6 * (self.dark - darker), 0.75 * self.dark)

    @property
    def highest_tissue(self) -> float:
        """Below fluid if that is bright, and otherwise below fat."""
        if self.fluid > 1.4 * self.bright:
            return (self.bright + self.fluid) / 2
        return self.bright + max(0.7 * (self.bright - self.dark), 0.25 * self.bright)

    def smooth(self, values: np.ndarray, millimetres: float) -> np.ndarray:
        return blur(values, millimetres / self.image.spacing)


def extract_brain(atlas: Atlas, scan: Scan, warp: Warp, rng: np.random.Generator) -> Extraction:
    mask = np.zeros(scan.image.shape, bool)
    rough = warp.carry(atlas.maps("depth"), scan.image.lattice(3))
    reach = rough.cropped(bounding_box(rough.data[0] > -DOUBT_MM, 1))
    corners = np.linalg.solve(scan.image.affine, reach.affine) @ np.array([[0, 0, 0, 1], [*reach.shape, 1]]).T
    box = tuple(slice(max(int(low), 0), max(int(high), 2)) for low, high in corners[:3])
    near = scan.image.cropped(box)
    image = near.coarsened(max(VOXEL_MM, near.spacing.min()), 0.3)
    depth = reach.on_grid_of(image)[0]
    if np.count_nonzero(depth > SURE_MM) < 1000:
        return Extraction(mask, None)

    bias_field = estimate_bias_field(
        draw_sample([image.data], image.holding(depth > 1), atlas, warp, rng, 15_000), image.shape
    )
    fluid, *solid = bias_field.levels.centres[:, 0].tolist()
    head = _Head(image.holding(image.data / bias_field.gain(0, image.shape)), depth, fluid, min(solid), max(solid))
    brain = _brain(head)
    outline = head.smooth(brain, VOXEL_MM)
    outline[(head.image.data < min(head.lowest_tissue, fluid / 2)) & (outline < 0.8)] = -0.5  # bone and air
    mask[box] = image.holding(outline).on_grid_of(near) > 0.15
    inside_ml = _intracranial_ml(head, brain)
    return Extraction(mask, inside_ml and max(inside_ml, np.count_nonzero(mask) * scan.image.voxel_ml))


def _brain(head: _Head) -> np.ndarray:
    """What is as bright as tissue, thick, and joined to the depths through what is thick."""
    values, sure = head.image.data, head.depth > SURE_MM
    tissue = (values > head.lowest_tissue) & (values < head.highest_tissue) & (head.depth > -DOUBT_MM)
    thick = tissue & (head.smooth(tissue, MEMBRANE_MM) > 0.8)
    brain = _grown(_grown(thick & sure, thick, round(2 * DOUBT_MM / VOXEL_MM)), tissue, REGROWTH_VOXELS) | sure
    # Sulci close where brain surrounds them, and cisterns more readily where the atlas has them inside.
    surrounded = head.smooth(brain, SULCUS_MM)
    return brain | (surrounded > 0.5) | (head.depth > 0) & (surrounded > 0.35)


def _intracranial_ml(head: _Head, brain: np.ndarray) -> float | None:
    """Outwards from the brain through fluid, up to the dark inner table of the skull."""
    if head.fluid < DIMMEST_FLUID * head.dark:
        return None
    inside, lit = brain, head.image.data > 0.7 * min(head.fluid, head.dark)
    if head.fluid < head.dark:  # where the bone is thin, muscle and fat come next
        lit &= head.image.data < head.dark - 0.2 * (head.dark - head.fluid)
    for _ in range(round(DOUBT_MM / VOXEL_MM)):
        layer = _grown(inside, head.depth > -DOUBT_MM, 1) & ~inside
        # A whole patch of the layer must be lit, or noise would carry the growth through the bone into the marrow.
        inside = inside | layer & lit & (head.smooth(layer * (lit - np.float32(0.5)), 2.5) > 0)
    return np.count_nonzero(head.smooth(inside, VOXEL_MM) > 0.5) * head.image.voxel_ml


def _grown(seed: np.ndarray, allowed: np.ndarray, steps: int) -> np.ndarray:
    """`seed`, spread through `allowed` by so many voxels."""
    for _ in range(steps):
        wider = seed.copy()
        for low, high in map(sides, range(3)):
            wider[low] |= seed[high]
            wider[high] |= seed[low]
        seed = wider & allowed
    return seed


LOUD = 0.2  # of the bright tissue's level; ordinary scans stay under 0.1


def with_quiet_air(scan: Scan) -> Scan:
    """The scan with any such noise made dark, as it is on other scans. For finding the brain, not for labelling it."""
    image, lines = scan.image, scan.image.data[::6, ::6]
    bright = np.quantile(lines[lines >= lines.mean()], 0.7)
    if scan.may_be_stripped or np.quantile(_roughness(lines, 2), 0.8) <= (LOUD * bright) ** 2:
        return scan
    # Noise is rough along every axis, but an edge between tissues is smooth along at least one.
    millimetres = max(1.5, image.spacing.min())
    along = [image.holding(_roughness(image.data, axis)).coarsened(millimetres, 0.7) for axis in range(3)]
    rough = np.min([part.data for part in along], axis=0)
    noisy = along[0].holding(rough).on_grid_of(image) > 0.4 * np.quantile(rough, 0.85)
    return replace(scan, image=image.holding(image.data * ~noisy))


def _roughness(data: np.ndarray, axis: int) -> np.ndarray:
    """Squared second differences, scaled so that their mean is the variance of noise."""
    return np.square(np.diff(data, 2, axis, prepend=np.float32(0), append=np.float32(0))) / 6
