"""The report as Chromium shows it."""

import io
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import mriseg

MARKUP = "<img src=x onerror=document.write(1)><script>document.write(2)<\\script>\"'&amp;{{7+7}}"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no Chromium is on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as opened:
        yield opened


@pytest.fixture
def open_report(browser):
    """Open the report in a result's folder, with no network."""
    with browser.new_context(offline=True) as context:

        def opened(folder, width=1200):
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 900})
            page.goto(next(folder.glob("*_report.html")).as_uri())
            return page

        yield opened


def seen(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)


def coloured_share(pixels):
    return np.mean(np.ptp(pixels, axis=2) > 25)


def test_the_overlay_and_the_outline_switch_off_and_on(open_report, t1_folder):
    page = open_report(t1_folder)
    tile = page.locator(".slice").nth(2)
    at_first = seen(tile)
    assert coloured_share(at_first) > 0.4
    page.click("text=No overlay")
    assert 0 < coloured_share(seen(tile)) < 0.05
    page.click("text=Brain outline")
    bare = seen(tile)
    assert coloured_share(bare) == 0
    assert np.mean(bare > 100) > 0.3
    page.click("label:text('Uncertainty')")
    assert 0 < coloured_share(seen(tile)) < coloured_share(at_first)
    page.click("label:text('Tissues')")
    page.click("text=Brain outline")
    assert np.array_equal(seen(tile), at_first)
    assert page.locator("script").count() == 0


def test_the_contrast_switches_and_the_page_fits_a_phone(open_report, three_contrast_result, tmp_path):
    page = open_report(three_contrast_result.save(tmp_path), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("text=No overlay")
    t1 = seen(page.locator(".slice").nth(2))[..., 0]
    page.click("label:text('T2w')")
    t2 = seen(page.locator(".slice").nth(2))[..., 0]
    brain = (t1 > 30) & (t2 > 30)
    assert np.corrcoef(t1[brain], t2[brain])[0, 1] < -0.3


def test_a_file_name_full_of_markup_stays_text(open_report, phantom, tmp_path):
    scan = tmp_path / f"{MARKUP}.nii.gz"
    nib.save(phantom.scan("T1w"), scan)
    result = mriseg.segment(scan)
    result = replace(result, typed_summary=replace(result.typed_summary, flags=(MARKUP,)))
    page = open_report(result.save(tmp_path / "out"), width=360)
    assert page.inner_text("h1") == result.stem
    assert page.locator("dd").first.inner_text() == scan.name
    assert page.inner_text(".verdict li") == MARKUP
    assert page.locator("script, [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.goto("about:blank")
    page.set_content(result._repr_html_())
    assert page.inner_text("li") == MARKUP
    assert page.locator("script, [onerror]").count() == 0


def test_thick_slices_keep_their_proportions_and_left_is_under_the_l(open_report, marked_scan, tmp_path):
    result = mriseg.segment(marked_scan.slicer[::-1, :, ::3], atlas=False, contrasts="T1w")
    page = open_report(result.save(tmp_path))
    page.click("text=Brain outline")
    figure = page.locator("figure", has_text="coronal").nth(2)
    pixels = seen(figure.locator(".slice"))
    rows, columns = np.nonzero(np.ptp(pixels, axis=2) > 25)
    section = np.asarray(result.labels.dataobj)[:, int(figure.inner_text().split()[-1])]
    width_mm, height_mm = (np.ptp(np.nonzero(section), axis=1) + 1) * [2, 6]
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(width_mm / height_mm, rel=0.03)

    fluid_rows, fluid_columns = np.nonzero(pixels[..., 2] > pixels[..., 0] + 40)
    assert np.median(fluid_columns) < np.median(columns) - 20
    assert np.median(fluid_rows) < np.median(rows) - 20
    left, right = (figure.get_by_text(side, exact=True).bounding_box()["x"] for side in "LR")
    assert left < right
