"""Broken and wrong files get one clear line."""

import contextlib
import gzip
import sys

import nibabel as nib
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mriseg.errors import InputError
from mriseg.io import nifti_bytes, read_labels, read_mask, read_scan, read_volume


@pytest.mark.parametrize("name", ["scan.nii.gz", "scan.mgz", "scan.nrrd", "scan.dcm"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"/annex/objects/MD5E-s1--0.nii.gz\n", "datalad get"),
    ],
)
def test_stand_ins_for_content(name, content, cause, save, refused):
    refused(save(content, name), cause)


def test_what_is_not_an_image(tmp_path, nifti, save, refused):
    refused(tmp_path / "absent.nii", "does not exist")
    refused(save(b"<html>404</html>" * 99), "not an image")
    refused(save(b"<html>404</html>" * 99, "page.mgz"), "not an image")
    (link := tmp_path / "link.nii.gz").symlink_to("nowhere")
    refused(link, "datalad get")
    half = save(nifti(kind=nib.Nifti1Pair), "pair.hdr")
    half.with_suffix(".img").unlink()
    refused(half, "pair.img")
    with pytest.raises(InputError, match="ndarray is not an image"):
        read_volume(np.ones((3, 3, 3)))
    with pytest.raises(InputError, match=r"^two lines\.nii: "):
        read_volume(tmp_path / "two\nlines.nii")


def test_cut_and_corrupted_files(nifti, save, refused):
    whole = nifti().to_bytes()
    packed = gzip.compress(whole, 0)
    refused(save(whole[:-1]), "cut short")
    refused(save(packed[:-20]), "cut short")
    refused(save(packed[:-20] + b"\xff" + packed[-19:]), "damaged")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dim": [4, 9, 11, 1, 7, 1, 1, 1]}, "time series"),
        ({"dim": [1, 9, 1, 1, 1, 1, 1, 1]}, "not a volume"),
        ({"dim": [3, 9, -11, 7, 1, 1, 1, 1]}, "impossible size"),
        ({"dim": [3, 20_000, 20_000, 20_000, 1, 1, 1, 1]}, "over the limit"),
        ({"datatype": 128}, "colour"),
        ({"datatype": 77}, "damaged"),
        ({"pixdim": [1, 1, 0, 1, 1, 1, 1, 1]}, "pixdim[2] is 0"),
        ({"srow_y": [0, 0, 0, 0]}, "zero or undefined"),
        ({"srow_y": [np.nan, 1, 0, 0]}, "zero or undefined"),
        ({"quatern_b": 2, "sform_code": 0}, "not a rotation"),
        ({"xyzt_units": 1}, "cannot be right"),
    ],
)
def test_unusable_headers(fields, cause, nifti, save, refused):
    refused(save(nifti(), **fields), cause)


CAPPED_READER = """
import resource, sys, time
import mriseg.io.images.itk_reader
from mriseg.errors import InputError
from mriseg.io import read_volume
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (100 << 20),) * 2)
for path in sys.argv[1:]:
    start = time.perf_counter()
    try:
        read_volume(path)
    except InputError as error:
        print(time.perf_counter() - start, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_lying_headers_are_refused_quickly_under_a_memory_cap(voxels, affine, nifti, save, run_python):
    noise = np.random.default_rng(0).bytes(2 << 20)  # enough that 1 GB could have been compressed into it
    lie = save(nifti(), dim=[3, 800, 800, 800, 1, 1, 1, 1]).read_bytes() + noise
    mgh = bytearray(nib.MGHImage(voxels, affine).to_bytes())
    mgh[4:16] = (800).to_bytes(4, "big") * 3
    nrrd = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 800 800 800\nendian: little\nencoding: gzip\n\n"
    meta = b"NDims = 3\nDimSize = 800 800 800\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    honest = save(nifti(voxels.astype(np.uint8)), dim=[3, 400, 400, 400, 1, 1, 1, 1]).read_bytes() + bytes(400**3)
    causes = {
        save(lie, "lie.nii"): "cut short",
        save(gzip.compress(lie, 1), "lie.nii.gz"): "cut short",
        save(nifti(), "offset.nii", vox_offset=1e12): "cut short",
        save(gzip.compress(mgh + noise, 1), "lie.mgz"): "cut short",
        save(nrrd + gzip.compress(noise, 1), "lie.nrrd"): "cut short",
        save(meta + noise, "lie.mha"): "cut short",
        save(gzip.compress(honest, 1), "large.nii.gz"): "does not fit in memory",
    }
    for line, cause in zip(run_python(CAPPED_READER, *causes).splitlines(), causes.values(), strict=True):
        assert float(line.split()[0]) < 2 and cause in line


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image, nib.MGHImage])
@settings(max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(damage=st.dictionaries(st.integers(0, 539), st.integers(0, 255), min_size=1, max_size=30))
def test_a_damaged_header_is_refused_or_gives_a_writable_volume(kind, damage, voxels, affine, save):
    content = bytearray(kind(voxels, affine).to_bytes())
    for position, value in damage.items():
        content[position] = value
    with contextlib.suppress(InputError):
        volume = read_volume(save(bytes(content), "scan.mgh" if kind is nib.MGHImage else "scan.nii"))
        assert volume.grid.voxel_ml > 0
        assert read_volume(save(nifti_bytes(volume.grid, volume.data))).grid.matches(volume.grid)


def test_blank_images_masks_and_label_maps_are_not_scans(voxels, nifti, save, refused):
    refused(save(nifti(voxels * 0)), "every voxel is 0", read_scan)
    refused(save(nifti(voxels * np.nan)), "every voxel is NaN", read_scan)
    refused(save(nifti(voxels % 2)), "mask or label map", read_scan)
    refused(save(nifti(voxels % 4 * 0.25)), "mask or label map", read_scan)
    parcels = voxels.repeat(6, 0).repeat(6, 1).repeat(6, 2)
    refused(save(nifti(parcels)), "mask or label map", read_scan)


def test_unusual_scans_are_not_mistaken_for_label_maps(voxels, nifti):
    small_in_a_large_field = np.pad(voxels[:4, :4, :4], (6, 40))
    upsampled = voxels.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    grey_padding = np.pad(np.pad(voxels, 4, constant_values=50), 1)
    for data in (small_in_a_large_field, upsampled, grey_padding, voxels % 20, voxels * 1e-9, voxels[:, :, :1]):
        np.testing.assert_allclose(read_scan(nifti(data)).data, data, rtol=1e-6)


def test_masks(voxels, nifti, save, refused):
    inside = voxels > 60
    for data in (inside * 255.0, np.where(inside, 1, np.nan), voxels * inside, np.where(inside, 0.9, 0.1)):
        mask = read_mask(nifti(data))
        assert mask.data.dtype == bool and np.array_equal(mask.data, inside)
    assert "probabilities" in mask.warnings[0]
    refused(save(nifti(voxels * 0)), "mask is empty", read_mask)


def test_labels(voxels, nifti, save, refused):
    scaled = nifti(voxels % 4 * 1.0)
    scaled.set_data_dtype(np.uint8)  # nibabel picks a slope, and 1 comes back as 1.00000002
    labels = read_labels(save(scaled)).data
    assert labels.dtype == np.int32 and np.array_equal(labels, voxels % 4)
    refused(save(nifti(voxels / 2)), "not a label map", read_labels)
    refused(save(nifti(-voxels)), "not a label map", read_labels)
    refused(save(nifti(voxels.astype(np.int32) + 2**24)), "renumber", read_labels)
