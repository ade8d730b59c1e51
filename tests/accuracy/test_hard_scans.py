"""Scans whose truth is not in the file are flagged with the cause and the place, or refused."""

import json

import nibabel as nib
import numpy as np
import pytest
from scipy import fft, ndimage
from studies import read_volumes

import mriseg

from phantom import make_phantom, tissue_levels, voxels


@pytest.fixture(scope="module")
def places(phantom):
    """Millimetres right of, in front of and above the brain's centre."""
    indices = np.indices(phantom.mask.shape) - np.reshape(ndimage.center_of_mass(phantom.mask), (3, 1, 1, 1))
    return 2 * indices


def flags_of(result):
    return dict(zip(result.summary["flag_codes"], result.flags, strict=True))


def only_flag(result, code):
    assert result.summary["flag_codes"] == [code], result.flags
    return result.flags[0]


def ball(places, centre, radius):
    return np.linalg.norm(places - np.reshape(centre, (3, 1, 1, 1)), axis=0) < radius


def without_its_top(person, **options):
    """4% of the tissue is lost."""
    return person.scan(**options).slicer[:, :, : int(np.quantile(np.nonzero(person.labels > 1)[2], 0.96))]


@pytest.fixture(scope="module")
def topless(phantom):
    return mriseg.segment(without_its_top(phantom, skull=True))


def test_a_head_without_its_top_has_no_volume_for_what_is_cut(topless, head_result):
    assert "at the top of the brain" in only_flag(topless, "cut-off")
    assert topless.summary["measures"]["icv_ml"] is None and head_result.summary["measures"]["icv_ml"]
    assert topless.summary["quality"]["share_in_view"] == pytest.approx(0.96, abs=0.02)
    assert topless.structure_volumes_ml["Left-Cerebral-Cortex"] is None
    assert topless.parcel_volumes_ml["Right-Precentral-Gyrus"] is None
    assert topless.lobe_volumes_ml["Left-Parietal-Lobe"] is None
    for name in ("Left-Thalamus", "Right-Cerebellum-Cortex"):
        assert topless.structure_volumes_ml[name] == pytest.approx(head_result.structure_volumes_ml[name], rel=0.1)
    assert topless.lobe_volumes_ml["Left-Temporal-Lobe"]


def test_unknown_volumes_outlast_saving_and_editing(topless, tmp_path):
    folder = topless.save(tmp_path / "out")
    labels = voxels(topless.labels).copy()
    labels[tuple(np.argwhere(labels == 3)[:125].T)] = 2
    edited = mriseg.measure(folder, labels=nib.Nifti1Image(labels, topless.labels.affine))
    assert edited.summary["edited"] and edited.summary["quality"] == topless.summary["quality"]
    for volumes in ("structure_volumes_ml", "lobe_volumes_ml", "parcel_volumes_ml"):
        before, after = ([ml is None for ml in getattr(result, volumes).values()] for result in (topless, edited))
        assert before == after
    assert "n/a</td>" in next(folder.glob("*_report.html")).read_text("utf-8").partition('id="structures"')[2]
    assert "volume unknown" in next(folder.glob("*.md")).read_text("utf-8")


def test_a_side_that_is_cut_off_leaves_the_other_measured(phantom, tmp_path, cli):
    nib.save(phantom.scan().slicer[32:], path := tmp_path / "sub-01_T1w.nii")
    assert "hippocampus n/a / " in cli("segment", path, "-o", tmp_path / "out").err
    result = mriseg.load(tmp_path / "out")
    assert "at the left side of the brain" in flags_of(result)["cut-off"]
    assert result.lobe_volumes_ml["Left-Temporal-Lobe"] is None and result.lobe_volumes_ml["Right-Temporal-Lobe"]


def test_a_cohorts_tables_have_quality_numbers_and_gaps(phantom, tmp_path):
    (tmp_path / "scans").mkdir()
    nib.save(without_its_top(phantom), tmp_path / "scans/sub-01_T1w.nii")
    mriseg.run_cohort(tmp_path / "scans", tmp_path / "out")
    (row,) = read_volumes(tmp_path / "out")
    assert row["flag_codes"] == "cut-off" and 0.93 < float(row["share_in_view"]) < 0.99 and float(row["noise"]) > 0
    assert "Units" not in json.loads((tmp_path / "out/volumes.json").read_text())["sharpness"]
    cells = dict(
        zip(*(line.split("\t") for line in (tmp_path / "out/structures.tsv").read_text().splitlines()), strict=True)
    )
    assert cells["Left-Cerebral-Cortex_ml"] == "n/a" and float(cells["Left-Thalamus_ml"]) > 0


@pytest.mark.parametrize("skull", [True, False])
def test_defacing_that_clips_the_frontal_poles(phantom, places, skull):
    forwards = places[1] - 0.5 * places[2]
    kept = forwards < np.quantile(forwards[phantom.mask], 0.96)
    result = mriseg.segment(phantom.image(voxels(phantom.scan(skull=skull)) * kept))
    assert "front of the brain, mostly in both frontal lobes" in only_flag(result, "cut-off")
    assert result.parcel_volumes_ml["Left-Frontal-Pole"] is None and result.lobe_volumes_ml["Left-Occipital-Lobe"]
    assert result.summary["measures"]["icv_ml"] is None


def test_defacing_that_spares_the_brain_is_not_flagged(phantom, places):
    forwards = places[1] - places[2]
    kept = forwards < forwards[phantom.mask].max() + 4
    assert not mriseg.segment(phantom.image(voxels(phantom.scan(skull=True)) * kept)).flags


def test_a_shifted_mask(phantom):
    result = mriseg.segment(phantom.scan(skull=True), mask=phantom.image(np.roll(phantom.mask, 4, 1)))
    assert "shifted by about 8 mm" in (flag := only_flag(result, "mask")) and "back of the brain" in flag


@pytest.mark.parametrize("skull", [True, False])
def test_a_mask_that_misses_a_temporal_lobe(phantom, places, skull):
    mask = phantom.mask & ~ball(places, (50, 15, -28), 25)
    result = mriseg.segment(phantom.scan(skull=skull), mask=phantom.image(mask))
    assert "the right temporal lobe" in only_flag(result, "mask")


@pytest.mark.parametrize("grow", [ndimage.binary_erosion, ndimage.binary_dilation])
def test_a_tight_or_loose_mask_is_not_flagged(phantom, grow):
    assert not mriseg.segment(phantom.scan(skull=True), mask=phantom.image(grow(phantom.mask))).flags


@pytest.mark.parametrize("skull", [True, False])
def test_one_blank_slice(phantom, skull):
    data = voxels(phantom.scan(skull=skull))
    data[:, 30] = 0
    assert "Blank slices" in only_flag(mriseg.segment(phantom.image(data)), "damaged")


@pytest.mark.parametrize("filling", [0, np.nan])
def test_a_hole(phantom, places, filling):
    data = np.where(ball(places, (-25, 35, 15), 14), np.float32(filling), voxels(phantom.scan()))
    assert "the left frontal lobe" in only_flag(mriseg.segment(phantom.image(data)), "damaged")


def test_ventricles_that_were_masked_out_are_no_hole(phantom):
    ventricles = (phantom.labels == 1) & ndimage.binary_erosion(phantom.mask, iterations=10)
    assert "damaged" not in flags_of(mriseg.segment(phantom.image(voxels(phantom.scan()) * ~ventricles)))


def test_heavy_motion():
    person = make_phantom(voxel_mm=1.25)
    still = voxels(person.scan(skull=True))
    lines = fft.fftfreq(still.shape[1])
    sway = ndimage.gaussian_filter1d(np.random.default_rng(0).normal(size=len(lines)), 2)
    sway *= (abs(lines) >= 0.02) * 2.5 / sway.std()
    moved = abs(fft.ifftn(fft.fftn(still) * np.exp(2j * np.pi * np.outer(fft.fftfreq(len(still)), sway))[..., None]))
    assert "motion" in flags_of(mriseg.segment(person.image(np.float32(moved))))
    assert not mriseg.segment(person.scan(skull=True, noise=0.07)).flags
    assert "motion" in flags_of(mriseg.segment(person.image(np.float32(moved) * person.mask)))


def overflowed(data, brain):
    return (data * 255 / np.quantile(data[brain], 0.98)).astype(int).astype(np.uint8)


def clipped(data, brain):
    return np.minimum(data, np.quantile(data[brain], 0.85))


def equalised(data, brain):
    return np.uint8(255 * np.searchsorted(np.sort(data[brain]), data) / brain.sum())


@pytest.mark.parametrize("spoil", [overflowed, clipped, equalised])
def test_spoilt_intensities(phantom, spoil):
    result = mriseg.segment(phantom.image(spoil(voxels(phantom.scan()), phantom.mask)))
    assert spoil.__name__ in flags_of(result)["intensities"]


def test_clipped_fluid_does_no_harm(phantom):
    data = np.minimum(voxels(phantom.scan("T2w")), 0.8 * tissue_levels("T2w")["CSF"])
    assert not mriseg.segment(phantom.image(np.float32(data))).flags


@pytest.mark.parametrize(("zoom", "words"), [((1, 1, 0.67), "top to bottom"), ((1.4, 1, 1), "side to side")])
def test_a_voxel_size_that_the_heads_shape_contradicts(phantom, zoom, words):
    scan = nib.Nifti1Image(voxels(phantom.scan()), phantom.affine @ np.diag([*zoom, 1]))
    assert words in flags_of(mriseg.segment(scan))["geometry"]


def test_a_tumour_is_placed(phantom, places):
    data = np.where(ball(places, (-30, 35, 15), 18), np.float32(1800), voxels(phantom.scan()))
    assert "the left frontal lobe" in flags_of(mriseg.segment(phantom.image(data)))["atypical"]


def test_scattered_atypical_voxels_are_not_flagged(phantom):
    specks = (np.random.default_rng(0).random(phantom.mask.shape) < 0.03) & phantom.mask
    result = mriseg.segment(phantom.image(np.where(specks, np.float32(1600), voxels(phantom.scan()))))
    assert result.summary["measures"]["atypical_ml"] > 30 and not result.flags


def painted(person, noise, **levels):
    shares = person.fractions | person.surroundings
    clean = sum(level * shares[name] for name, level in levels.items())
    return np.float32(clean + np.random.default_rng(0).normal(0, noise, clean.shape))


@pytest.mark.parametrize(
    ("air", "window"), [(-1000, (None, 3000)), (0, (0, None)), (-1000, (0, 80)), (-1000, (-100, 300))]
)
def test_ct_is_refused(phantom, air, window):
    densities = painted(phantom, 4, CSF=1008, GM=1038, WM=1028, bone=2200, muscle=1050, fat=900)
    with pytest.raises(mriseg.InputError, match="looks like CT"):
        mriseg.segment(phantom.image(np.clip(densities + air, *window)))


@pytest.mark.parametrize(("grey", "white"), [(100, 28), (45, 100)], ids=["glucose", "amyloid"])
@pytest.mark.parametrize("slice_step", [1, 2], ids=["cubic", "thick"])
def test_pet_is_refused(phantom, grey, white, slice_step):
    uptake = ndimage.gaussian_filter(painted(phantom, 20, CSF=5, GM=grey, WM=white), 1.4)
    with pytest.raises(mriseg.SegmentationError, match="as PET"):
        mriseg.segment(phantom.image(uptake * phantom.mask).slicer[:, :, ::slice_step])


@pytest.mark.parametrize("contrast", ["T1w", "T2w", "FLAIR"])
@pytest.mark.parametrize("box", [np.s_[46:47], np.s_[30:34], np.s_[:, 55:56], np.s_[:, :, 55:56]], ids=str)
def test_a_slice_is_refused_with_its_skull_and_labelled_without(phantom, contrast, box):
    head = phantom.scan(contrast, skull=True).slicer[box]
    with pytest.raises(mriseg.InputError, match="with the skull"):
        mriseg.segment(head)
    mask = phantom.image(phantom.mask).slicer[box]
    for scan, options in ((head, {"mask": mask}), (phantom.scan(contrast).slicer[box], {})):
        assert "thin" in flags_of(mriseg.segment(scan, contrasts=contrast, **options))


def test_a_slice_whose_bone_is_faint_is_refused_by_its_neck(phantom):
    scan = painted(phantom, 0, CSF=1000, GM=900, WM=780, bone=480, muscle=800, fat=1100)
    with pytest.raises(mriseg.InputError, match="with the skull"):
        mriseg.segment(phantom.image(scan).slicer[40:41, :, 18:])


def test_quality_numbers_follow_the_scan(phantom, t1_result):
    levels, quality = tissue_levels("T1w"), t1_result.summary["quality"]
    unit = (levels["GM"] + levels["WM"]) / 2
    assert quality["noise"] == pytest.approx(0.03 * 1000 / unit, rel=0.25)
    assert quality["grey_white_contrast"] == pytest.approx((levels["WM"] - levels["GM"]) / unit, rel=0.1)
    assert quality["share_in_view"] == 1
    blurred = ndimage.gaussian_filter(voxels(phantom.scan()), 0.7) * phantom.mask
    assert mriseg.segment(phantom.image(blurred)).summary["quality"]["sharpness"] < 0.85 * quality["sharpness"]
