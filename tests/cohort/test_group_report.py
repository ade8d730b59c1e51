"""The group report: whom it puts first, and how Chromium shows it."""

import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from mriseg.cohort.group_report import write_group_report
from mriseg.report.group_page import SCANS_IN_A_BATCH
from mriseg.report.ranking import scans_to_check

MARKUP = "<img src=x><script>1</script>\"'&amp;{{7+7}}"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def simulated_rows(count):
    volumes = np.random.default_rng(0).uniform(0.9, 1.1, (count, 3)) * (250, 700, 500)
    return [
        {"subject": f"{index:03}", "session": "", "status": "ok", "CSF_ml": csf, "GM_ml": grey, "WM_ml": white}
        for index, (csf, grey, white) in enumerate(volumes)
    ]


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no Chromium is on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        yield browser.new_page(offline=True, viewport={"width": 360, "height": 700})


def test_failures_lead_then_flags_then_the_furthest_outliers():
    grey = np.linspace(650, 750, 20)
    grey[[2, 5, 9]] = 1000, 200, np.nan
    failures, flags = [""] * 20, [""] * 20
    failures[9], flags[14] = "cut short", "Poor contrast"
    concerns = scans_to_check(failures, flags, {"GM (mL)": grey})
    assert [concern.scan for concern in concerns] == [9, 14, 5, 2]
    assert concerns[2].reasons[0].startswith("GM (mL) is low: 200")


@pytest.mark.parametrize(
    "values",
    [
        [700, 700, 700, 700, 701],
        [0] * 6,
        [700, 701, 300],
        np.exp(np.random.default_rng(0).normal(3, 0.5, 200)),  # skewed, as ventricles are
    ],
)
def test_ordinary_variation_and_tiny_groups_give_no_outlier(values):
    nothing = [""] * len(values)
    assert scans_to_check(nothing, nothing, {"volume": np.array(values, float)}) == []


def test_a_thumbnail_is_small_and_shows_coloured_tissue_in_three_planes(t1_folder):
    path = t1_folder / "sub-01_thumbnail.jpg"
    assert path.stat().st_size < 20_000
    for tile in np.split(np.asarray(Image.open(path), int), 3, axis=1):
        assert np.mean(np.ptp(tile, axis=2) > 30) > 0.2


def test_a_cohort_that_wholly_failed_still_has_its_reasons(tmp_path):
    write_group_report(tmp_path, [{"subject": "01", "status": "is cut short", "GM_ml": None}], [None])
    assert "is cut short" in (tmp_path / "report.html").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_users_column_in_ml_is_no_brain_volume(tmp_path):
    rows = [
        row | {"alcohol_ml": str(20 + index), "class4_ml": 9.0 + index} for index, row in enumerate(simulated_rows(12))
    ]
    rows[3]["alcohol_ml"] = "9000"
    write_group_report(tmp_path, rows, [tmp_path / f"{row['subject']}_summary.json" for row in rows])
    text = (tmp_path / "report.html").read_text()
    assert "Class4 (mL)" in text and "alcohol" not in text.lower()


def test_text_stays_text_and_links_survive_odd_names_and_a_move(page, t1_folder, tmp_path):
    folder = shutil.copytree(t1_folder, tmp_path / "out" / "javascript:a #1?%20é")
    rows = simulated_rows(3)
    rows[0] |= {"subject": MARKUP, "flags": MARKUP}
    rows[2] |= {"status": "failed", "reason": MARKUP * 9, "GM_ml": "n/a"}
    write_group_report(tmp_path / "out", rows, [folder / "sub-01_summary.json"] * 2 + [None])
    page.goto(((tmp_path / "out").rename(tmp_path / "moved") / "report.html").as_uri())
    assert page.locator("#check li").all_inner_texts() == [f"failed: {MARKUP * 9}", MARKUP]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    picture = page.locator("#check img")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") == 384
    picture.click()
    assert page.locator("h1").inner_text() == "sub-01"


def test_ten_thousand_scans_are_all_there_but_few_pictures_are_fetched(page, tmp_path):
    rows = simulated_rows(10_000)
    rows[7777]["WM_ml"] = 90
    write_group_report(tmp_path, rows, [tmp_path / f"{row['subject']}_summary.json" for row in rows])
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((tmp_path / "report.html").as_uri(), wait_until="networkidle")
    assert page.locator("#check b").all_inner_texts() == ["7777"]
    assert page.locator("#scans img").count() == 10_000
    assert 1 < len(fetched) <= SCANS_IN_A_BATCH
    assert (tmp_path / "report.html").stat().st_size < 4_000_000
