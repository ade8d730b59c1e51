"""Each slice is placed and scaled by its own tags, in an enhanced file and in a file for each slice alike."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from dicom_files import GAP_MM, PIXEL_MM, frames_of, write_enhanced, write_slices
from pydicom import dcmread, uid

from mriseg.io import read_volume

LPS_TO_RAS = np.diag([-1, -1, 1, 1])
UPRIGHT = LPS_TO_RAS @ nib.affines.from_matvec(np.diag([*PIXEL_MM, GAP_MM]), [-4, 6, 0])


@pytest.fixture(params=[write_enhanced, write_slices])
def write(request, tmp_path):
    return lambda frames: request.param(tmp_path, frames)


@pytest.mark.parametrize("order", [range(7), range(6, -1, -1), [1, 3, 5, 0, 2, 4, 6]], ids=["up", "down", "woven"])
def test_slices_are_stacked_by_position(write, voxels, order):
    volume = read_volume(write([frames_of(voxels)[k] for k in order]))
    np.testing.assert_array_equal(volume.data, voxels)
    np.testing.assert_allclose(volume.grid.affine, UPRIGHT, atol=1e-5)
    assert volume.flags == ()


def test_rounded_positions_of_an_oblique_stack_change_no_volume(write, voxels, affine):
    lps = LPS_TO_RAS @ affine
    cosines = tuple((lps[:3, :2] / PIXEL_MM).T.ravel().round(4))
    frames = [
        replace(frame, position=nib.affines.apply_affine(lps, (0, 0, k)).round(2))
        for k, frame in enumerate(frames_of(voxels, directions=cosines))
    ]
    volume = read_volume(write(frames))
    np.testing.assert_array_equal(volume.data, voxels)
    np.testing.assert_allclose(volume.grid.affine, affine, atol=2e-3)
    assert volume.flags == ()


@pytest.mark.parametrize("missing", [1, 3, 5])
def test_a_missing_slice_is_refused(write, voxels, refused, missing):
    frames = frames_of(voxels)
    del frames[missing]
    refused(write(frames), "missing")


@pytest.mark.parametrize("echo_ms", [2.0, 4.0], ids=["repeat", "echo"])
def test_two_images_at_each_position_are_refused(write, voxels, refused, echo_ms):
    refused(write(frames_of(voxels) + frames_of(voxels // 2, echo_ms=echo_ms)), "echoes")


@pytest.mark.parametrize("first_slope", [1, 0.37, 3])
def test_each_slice_has_its_own_slope_and_intercept(write, voxels, first_slope):
    slopes, intercepts = first_slope + np.arange(7) / 4, 5 - 3.0 * np.arange(7)
    frames = [
        replace(frame, slope=slope, intercept=intercept)
        for frame, slope, intercept in zip(frames_of(voxels), slopes.round(2), intercepts, strict=True)
    ]
    np.testing.assert_allclose(read_volume(write(frames)).data, voxels * slopes + intercepts, atol=1e-4)


def test_a_gantry_tilt_is_kept_as_shear_and_adds_no_volume(write, voxels):
    frames = [replace(frame, position=(-4, 6 + k, k * GAP_MM)) for k, frame in enumerate(frames_of(voxels))]
    volume = read_volume(write(frames))
    np.testing.assert_allclose(nib.affines.apply_affine(volume.grid.affine, (0, 0, 6)), [4, -12, 15], atol=1e-4)
    assert volume.grid.voxel_ml == pytest.approx(np.prod(PIXEL_MM) * GAP_MM / 1000)
    assert [flag.code for flag in volume.flags] == ["geometry"]


def test_a_localiser_is_refused(write, voxels, refused):
    *frames, last = frames_of(voxels)
    refused(write([*frames, replace(last, directions=(0, 1, 0, 0, 0, -1))]), "localiser")


@pytest.fixture
def rewritten(tmp_path, voxels):
    """An enhanced file, after `change` has had its data set."""

    def rewrite(change):
        file = dcmread(path := write_enhanced(tmp_path, frames_of(voxels)))
        change(file)
        file.save_as(path)
        return path

    return rewrite


def test_compressed_frames_are_read(rewritten, voxels):
    path = rewritten(lambda file: file.compress(uid.RLELossless))
    np.testing.assert_array_equal(read_volume(path).data, voxels)


def test_signed_pixels_keep_their_sign(tmp_path, voxels):
    file = dcmread(path := write_enhanced(tmp_path, frames_of(voxels - 60)))
    file.PixelRepresentation = 1
    file.save_as(path)
    np.testing.assert_array_equal(read_volume(path).data, voxels - 60)


def test_a_slope_that_the_frames_share_is_applied_once(rewritten, voxels):
    def share(file):
        for frame in file.PerFrameFunctionalGroupsSequence:
            scaling = frame.PixelValueTransformationSequence
            del frame.PixelValueTransformationSequence
        scaling[0].RescaleSlope = 2.5
        file.SharedFunctionalGroupsSequence[0].PixelValueTransformationSequence = scaling

    np.testing.assert_array_equal(read_volume(rewritten(share)).data, voxels * 2.5)


def test_frames_without_their_tags_are_refused_or_flagged(rewritten, refused):
    refused(rewritten(lambda file: file.PerFrameFunctionalGroupsSequence.pop()), "describes 6 frames but holds 7")
    refused(rewritten(lambda file: file.PerFrameFunctionalGroupsSequence[2].pop("PlanePositionSequence")), "position")

    def capture(file):
        del file.PerFrameFunctionalGroupsSequence, file.SharedFunctionalGroupsSequence
        file.SOPClassUID = file.file_meta.MediaStorageSOPClassUID = (
            uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
        )

    (flag,) = read_volume(rewritten(capture)).flags
    assert flag.code == "geometry" and "no positions" in flag.sentence


@pytest.mark.parametrize("kept", [0.3, 0.5, 0.9])
def test_a_cut_enhanced_file_is_refused(tmp_path, voxels, refused, kept):
    whole = (path := write_enhanced(tmp_path, frames_of(voxels))).read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    refused(path, "again")
