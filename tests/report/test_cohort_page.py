"""The cohort's page as Chromium shows it."""

import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from painting import paint, pure_white
from playwright.sync_api import expect

import mriseg
from mriseg.cohort.group_report import write_group_report
from mriseg.report.group_content import Ratings

MARKUP = "<img src=x></script><script>1</script>\"'&amp;{{7+7}}"
NOTE = '=1+1, "blurred" é'


def simulated_rows(count):
    volumes = np.random.default_rng(0).uniform(0.9, 1.1, (count, 3)) * (100, 700, 500)
    return [
        {"subject": f"s{index}", "session": None, "status": "ok", "flags": None, "reason": None}
        | {"CSF_ml": csf, "GM_ml": grey, "WM_ml": white, "images": f"run-{index}.nii", "labels_id": "L1"}
        | {"alcohol_ml": str(index), "Group": "ab"[index % 2], "age": f"{20 + index % 70},5"}
        for index, (csf, grey, white) in enumerate(volumes)
    ]


def write(out, rows, results=None, summaries=None):
    results = results or [out / f"r{index}" / "a_summary.json" for index in range(len(rows))]
    write_group_report(out, rows, results, summaries or [None] * len(rows), Ratings())
    return out / "report.html"


def names(page):
    return page.locator("#rows th").all_inner_texts()


def rerun(study, **options):
    return mriseg.run_cohort(study / "scans.csv", study / "out", jobs=1, progress=False, **options)


@pytest.fixture(scope="module")
def finished(phantom, t1_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    shutil.copy(t1_file, folder / "a.nii.gz")
    nib.save(phantom.scan(skull=True), folder / "b.nii.gz")
    (folder / "scans.csv").write_text("subject,T1w\na,a.nii.gz\nb,b.nii.gz\nc,lost.nii.gz\n")
    rerun(folder)
    return folder


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


def test_ratings_by_keyboard_outlive_the_tab_reach_the_table_and_go_stale(open_page, study, t1_result):
    page = open_page(study / "out/report.html")
    page.click("#start")
    caption = page.frame_locator("iframe").locator("#axial span")
    index = int(caption.inner_text().split()[-1])
    page.keyboard.press("ArrowUp")
    expect(caption).to_have_text(f"axial, k = {index + 1}")
    page.frame_locator("iframe").locator("#axial canvas").click()  # so that the key is pressed in the scan's page
    page.keyboard.press("p")
    expect(page.locator("#reviewed")).to_have_text("b")
    page.keyboard.press("f")
    expect(page.locator("#note")).to_be_focused()
    page.keyboard.type(NOTE)
    page.frame_locator("iframe").locator("#axial canvas").wait_for()
    page.keyboard.type(" too")
    page.close()

    page = open_page(study / "out/report.html")
    expect(page.locator("#kept")).to_contain_text("2 ratings not yet in volumes.tsv")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(study / "out" / download.value.suggested_filename)
    table = rerun(study, level="group")
    assert table["qc"].fillna("").tolist() == ["pass", "fail", ""] and table["qc_note"][1] == f"{NOTE} too"
    assert "\tpass\t" in (study / "out/volumes.tsv").read_text(encoding="utf-8")

    paint(study / "out" / f"{table['result'][0]}_dseg.nii.gz", pure_white(t1_result), 2)
    assert rerun(study, level="group")["qc"][:2].tolist() == ["stale", "fail"]
    page.reload()
    expect(page.locator("#tally")).to_have_text("0 passed, 1 failed, 1 stale, 0 not rated.")
    expect(page.locator("#unsaved")).to_be_hidden()
    assert "Hand edits: edited in 1" in page.inner_text("#mixed")
    page.click("#start")
    expect(page.locator("#stale")).to_contain_text("rated pass before")


def test_what_makes_volumes_incomparable_is_shown_and_the_methods_count_it(open_page, finished):
    page = open_page(finished / "out/report.html")
    page.click("#mixed >> text=whole head")
    assert names(page) == ["b"]
    methods = page.inner_text(".methods")
    assert methods.startswith("2 scans of 2 participants were segmented. Another 1 scan could not be.")
    assert "already skull-stripped (1 scan). " in methods and "the atlas's help (1 scan). " in methods
    assert methods.count("Comas et al., 2017); the formulas") == 1 and "authors' code." in methods


def test_columns_sort_as_numbers_with_gaps_last_and_filters_combine(open_page, tmp_path):
    rows = simulated_rows(12)
    rows[4] |= {"status": "failed", "reason": "cut short", "CSF_ml": None}
    rows[11]["subject"] = "s10"
    page = open_page(write(tmp_path, rows))
    typed = names(page)
    assert typed[10:] == ["s10 · run-10.nii", "s10 · run-11.nii"]
    rising = [typed[index] for index in np.argsort([row["CSF_ml"] or np.inf for row in rows])]
    page.click("#headings >> text=CSF (mL)")
    assert names(page) == rising
    page.click("#headings >> text=CSF (mL)")
    assert names(page) == [*rising[-2::-1], "s4"]
    page.click("#headings >> text=Scan")
    assert names(page) == typed
    page.fill("#search", "S1 b")
    assert names(page) == ["s1", "s10 · run-11.nii"]
    page.fill("#search", "")
    page.select_option("#show", "check")
    assert names(page) == ["s4"]
    assert "alcohol" not in page.inner_text("#distributions").lower()


def test_a_bar_and_a_point_lead_to_their_scans(open_page, tmp_path):
    rows = simulated_rows(30)
    rows[17]["GM_ml"] = 300
    page = open_page(write(tmp_path, rows))
    bar = page.locator("[data-column='GM (mL)']").first
    assert bar.text_content().endswith(": s17")
    bar.click()
    assert names(page) == ["s17"]
    assert page.get_attribute("#plot", "aria-label") == "GM (mL) against age"
    assert page.locator("#key span:has(.swatch)").all_inner_texts() == ["a", "b"]
    places = page.eval_on_selector_all("circle", "all => all.map((c) => [c.cx.baseVal.value, c.cy.baseVal.value])")
    assert np.corrcoef(np.transpose(places)[0], range(30))[0, 1] > 0.999 and np.argmax(places, axis=0)[1] == 17
    page.locator("circle").nth(17).click()
    assert page.inner_text("#reviewed") == "s17"


def test_an_outliers_own_page_says_why_and_leads_back_and_on_after_a_move(open_page, t1_folder, t1_result, tmp_path):
    out, rows = tmp_path / "out", simulated_rows(6)
    folders = [shutil.copytree(t1_folder, out / "javascript:a #1?%20é" / "anat"), *(out / name for name in "bcdef")]
    rows[0] |= {"subject": MARKUP, "WM_ml": 90, "Group": MARKUP}
    rows[2] |= {"status": "failed", "reason": MARKUP * 9}
    summaries = [t1_result.typed_summary, replace(t1_result.typed_summary, edited=True), *[None] * 4]
    write(out, rows, [folder / "sub-01_summary.json" for folder in folders], summaries)
    page = open_page(out.rename(tmp_path / "moved") / "report.html", width=360)
    assert page.locator("#check li").first.inner_text() == f"failed: {MARKUP * 9}" and names(page)[0] == MARKUP
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#check img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 384
    address = page.locator("#rows a").first.evaluate("link => link.href")
    for link, name in (("Back to the cohort", MARKUP), ("Next scan", "s1")):
        page.goto(address)
        expect(page.locator(".verdict.flagged")).to_contain_text("WM (mL) is low: 90")
        page.click(f"text={link}")
        expect(page.locator("#reviewed")).to_have_text(name)


def test_a_cohort_that_wholly_failed_still_has_its_reasons(open_page, tmp_path):
    page = open_page(write(tmp_path, [simulated_rows(1)[0] | {"status": "failed", "reason": "is cut short"}], [None]))
    assert "is cut short" in page.inner_text("#rows")


def test_ten_thousand_scans_lay_out_one_page_but_all_print(open_page, tmp_path):
    rows = simulated_rows(10_000)
    rows[7777]["WM_ml"] = 90
    page = open_page(write(tmp_path, rows))
    assert page.locator("#check b").all_inner_texts() == ["s7777"]
    page.click("#headings >> text=WM (mL)")
    assert names(page)[0] == "s7777" and len(names(page)) == 100
    page.click("text=Next page")
    assert page.inner_text("#count") == "101 to 200 of 10,000 scans"
    printed = """() => ["beforeprint", "afterprint"].map((name) => {
        dispatchEvent(new Event(name));
        return document.getElementById("rows").children.length;
    })"""
    assert page.evaluate(printed) == [10_000, 100]
    assert (tmp_path / "report.html").stat().st_size < 4_000_000
