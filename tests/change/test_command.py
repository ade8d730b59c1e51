"""`mriseg change`: its files, its page, and what it refuses."""

import json
import re
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from studies import person

import mriseg
from mriseg.io.results.change_summary import read_change_summary
from mriseg.io.tables.dates import column_dates

from phantom import voxels

RELEASED = Path(__file__).parents[1] / "released/data"


def test_saved_results_give_the_same_answer_and_are_not_overwritten_unasked(cli, three_results, three_visits, tmp_path):
    folders = [result.save(tmp_path / str(number)) for number, result in enumerate(three_results)]
    done = cli("change", *folders, "-o", tmp_path / "out", "--json", "--ages", "70", "71,5", "72")
    printed = json.loads(done.out)
    assert [visit["change_percent"] for visit in printed["visits"]] == three_visits.change_percent
    assert [visit["years"] for visit in printed["visits"]] == [0, 1.5, 2]
    stored = read_change_summary(tmp_path / "out/change_summary.json")
    assert stored.visits[2].change_percent == three_visits.change_percent[2]
    loss = voxels(nib.load(tmp_path / "out/change_visit-3_loss.nii.gz"))
    assert np.allclose(loss, voxels(three_visits.losses[2]), atol=1e-4) and loss.max() > 1
    assert not any(
        str(tmp_path) in (tmp_path / "out" / name).read_text() for name in ("change_summary.json", "change_report.html")
    )
    again = cli("change", *folders, "-o", tmp_path / "out")
    assert again.status == 2 and "--overwrite" in again.err


def test_a_newer_format_asks_for_an_upgrade(three_visits, tmp_path):
    (path := tmp_path / "change_summary.json").write_text(json.dumps(three_visits.summary | {"format_version": 99}))
    with pytest.raises(mriseg.InputError, match="upgrade mriseg"):
        read_change_summary(path)


def test_released_results_are_compared_but_not_their_lesions():
    found = mriseg.change(RELEASED / "cohort/out/sub-01_mriseg", RELEASED / "mni_and_regions")
    assert found.change_percent[1]["brain"] == 0 and "Lesions were not compared" in found.description


def test_another_person_is_refused_by_name(three_results):
    other = replace(mriseg.segment(person(1).scan(), contrasts="T1w"), stem="stranger")
    first, second = (replace(result, stem=stem) for result, stem in zip(three_results, "ab", strict=False))
    with pytest.raises(mriseg.InputError, match=r"^stranger: does not show the same person"):
        mriseg.change(first, other, second)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.nii"], "not 1"),
        (["a.nii", "b.nii"], "a.nii: the file does not exist"),
        (["a.nii", "b.nii", "--ages", "70"], "1 ages were given for 2 visits"),
        (["a.nii", "b.nii", "--ages", "70y", "71y"], "without a unit"),
        (["a.nii", "b.nii", "--dates", "01/02/2020", "03/04/2021"], "day or the month first"),
        ([RELEASED / "cohort/out/sub-01_mriseg", RELEASED / "discovered"], "without an atlas"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, arguments, message):
    done = cli("change", "-q", "-o", tmp_path / "out", *arguments)
    assert done.status == 2 and message in done.err and done.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "cell", ["2021-03-14", "2021-03-14T09:30:00Z", "20210314", "14.3.2021", "3/14/2021 9:30", "14 Mar 2021", "44269"]
)
def test_dates_are_read_as_people_write_them(cell):
    assert column_dates("date", [cell, "n/a"]) == [date(2021, 3, 14), None]


def test_the_page_shows_one_visit_at_a_time_and_names_as_text(three_visits, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium is on PATH")
    first, *others = three_visits.typed_summary.visits
    summary = replace(three_visits.typed_summary, visits=(replace(first, name="<b>x</b>"), *others))
    folder = replace(three_visits, typed_summary=summary).save(tmp_path)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_context(offline=True).new_page()
        page.goto((folder / "change_report.html").as_uri())

        def shown():
            return re.findall("[0-9]", "".join(page.locator(".stack").first.locator("span:visible").all_inner_texts()))

        turns = []
        for time in (100, 800, 1500, 2200):
            page.evaluate("time => document.getAnimations().forEach(a => { a.pause(); a.currentTime = time; })", time)
            turns += shown()
        assert turns == ["1", "2", "3", "1"]
        page.check("#hold-2")
        assert shown() == ["2"]
        assert page.locator("h1").inner_text().startswith("<b>x</b>") and not page.locator("b").count()
