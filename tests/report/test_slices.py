"""Which way up the slices are, and that they are the voxels that they name."""

import itertools

import nibabel as nib
import numpy as np
import pytest

from mriseg.report.cuts import choose_cuts
from mriseg.report.pictures import outline

from phantom import voxels

AXIS_ORDERS = [
    np.column_stack([order, flips])
    for order in itertools.permutations(range(3))
    for flips in itertools.product((1, -1), repeat=3)
]


def test_all_48_axis_orders_show_the_same_slices_and_name_them_in_the_files_indices(marked_scan):
    thick = marked_scan.slicer[:, :, ::2]

    def cut_up(image):
        data = voxels(image)
        return [(cut, cut.of(data)) for row in choose_cuts(data > 0, image.affine) for cut in row]

    expected = cut_up(thick)
    assert len(expected) == 12
    for order in AXIS_ORDERS:
        turned = thick.as_reoriented(order)
        for (cut, pixels), (same_cut, same_pixels) in zip(cut_up(turned), expected, strict=True):
            assert np.array_equal(pixels, same_pixels)
            assert (cut.plane, cut.sides, cut.size_mm) == (same_cut.plane, same_cut.sides, same_cut.size_mm)
            letter, index = cut.position.split(" = ")
            named = voxels(turned).take(int(index), "ijk".index(letter))
            assert np.array_equal(np.sort(named[named > 0]), np.sort(pixels[pixels > 0]))


@pytest.mark.parametrize(
    ("row", "column", "sides", "dark_quarter"),
    [(0, 3, ("L", "R"), (0, 0)), (1, 3, ("L", "R"), (0, 0)), (2, 0, ("P", "A"), (0, 1))],
    ids=["axial", "coronal", "sagittal"],
)
def test_a_mark_at_the_upper_left_front_is_seen_there(marked_scan, row, column, sides, dark_quarter):
    data = voxels(marked_scan)
    cut = choose_cuts(data > 0, marked_scan.affine)[row][column]
    quarters = [np.array_split(half, 2, axis=1) for half in np.array_split(cut.of(data), 2)]
    brightness = [[quarter[quarter > 0].mean() for quarter in half] for half in quarters]
    assert cut.sides == sides
    assert np.unravel_index(np.argmin(brightness), (2, 2)) == dark_quarter


@pytest.mark.parametrize(("axis", "plane"), [(0, "sagittal"), (1, "coronal"), (2, "axial")])
@pytest.mark.parametrize("thickness", [1, 3])
def test_a_slice_or_thin_slab_is_shown_only_face_on(phantom, axis, plane, thickness):
    slab = phantom.labels.take(range(40, 40 + thickness), axis)
    (row,) = choose_cuts(slab, nib.affines.from_matvec(2 * np.eye(3)))
    assert [cut.plane for cut in row] == [plane] * thickness


def test_the_outline_follows_the_edges_of_the_pixels():
    inside = np.zeros((4, 6), bool)
    inside[1:4, 0:2] = True
    found = {tuple(segment.ravel()) for segment in outline(inside)}
    assert found == {(0, 1, 2, 1), (0, 4, 2, 4), (0, 1, 0, 4), (2, 1, 2, 4)}
