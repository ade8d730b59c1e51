import shutil

import nibabel as nib
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import mriseg

from phantom import tissue_levels, voxels

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no Chromium is on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as opened:
        yield opened


@pytest.fixture
def open_page(browser):
    """Open a file in a new tab, with no network. An error in its script fails the test."""
    errors = []
    with browser.new_context(offline=True) as context:
        context.set_default_timeout(20_000)
        context.on("weberror", lambda failure: errors.append(failure.error))

        def opened(path, width=1200):
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 900})
            page.goto(path.as_uri())
            return page

        yield opened
    assert errors == []


@pytest.fixture(scope="session")
def marked_scan(phantom):
    """A T1w whose left, front, upper eighth is all fluid."""
    scan = phantom.scan("T1w", shading=0)
    x, y, z = np.moveaxis(nib.affines.apply_affine(scan.affine, np.moveaxis(np.indices(scan.shape), 0, -1)), -1, 0)
    mark = phantom.mask & (x < -4) & (y > -18) & (z > 10)
    fluid = np.random.default_rng(0).normal(tissue_levels("T1w")["CSF"], 30, scan.shape)
    return phantom.image(np.where(mark, fluid, voxels(scan)).astype(np.float32))


@pytest.fixture(scope="session")
def slice_result(phantom):
    """Of a 2D image, with discovered classes."""
    slab = phantom.scan("T1w").slicer[:, :, 50:51]
    return mriseg.segment(nib.Nifti1Image(voxels(slab)[:, :, 0], slab.affine), classes=4)
