"""The scan's page as Chromium shows it."""

import io
import re
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from painting import paint
from PIL import Image

import mriseg
from mriseg.report import page as report_page

from lesioned import balls, scan_with
from phantom import voxels

MARKUP = "<img src=x onerror=document.write(1)><script>document.write(2)<\\script>\"'&amp;{{7+7}}"
# Moves the sliders as a user would, for each list of three places, and reads what the page then says.
VISIT = """(places) => places.map((place) => {
    document.querySelectorAll("#panels input").forEach((slider, plane) => {
        slider.value = place[plane];
        slider.dispatchEvent(new Event("input"));
    });
    return ["where", "what", "why"].map((id) => document.getElementById(id).textContent);
})"""


@pytest.fixture
def open_report(open_page):
    def opened(folder, width=1200):
        page = open_page(next(folder.glob("*_report.html")), width)
        page.wait_for_selector("#panels canvas")
        return page

    return opened


def seen(element):
    """Without its rim, which may catch what lies beside it."""
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)[2:-2, 2:-2]


def coloured_share(pixels):
    return np.mean(np.ptp(pixels, axis=2) > 25)


def voxel_in(text):
    return tuple(map(int, re.match(r"Voxel \((\d+), (\d+), (\d+)\)", text).groups()))


def cursor(page):
    return voxel_in(page.inner_text("#where"))


def readouts(page, count):
    """At random voxels: most in the brain, and some round it."""
    sizes = [int(slider.get_attribute("max")) for slider in page.locator("#panels input").all()]
    places = np.random.default_rng(0).uniform(0.15, 0.85, (count, len(sizes))) * sizes
    return [(voxel_in(where), what, why) for where, what, why in page.evaluate(VISIT, places.round().tolist())]


def first_lines(explanation):
    """What `mriseg explain` prints between its heading and its table."""
    return " ".join(str(explanation).partition("\n\n")[0].splitlines()[1:])


def check_against_explain(result, found):
    for voxel, what, why in found:
        explanation = result.explain(voxel)
        term = explanation["predicates"][explanation["tissue"]]["term"] if explanation["tissue"] else "background"
        assert why == first_lines(explanation)
        assert what.split(" · ")[:2] == list(filter(None, [term, explanation["structure"]]))


def test_a_click_gives_the_voxels_place_structure_and_reason_as_explain_does(open_report, t1_folder, t1_result):
    page, found = open_report(t1_folder), []
    for plane in ("axial", "coronal", "sagittal") * 4:
        x, y = np.random.default_rng(len(found)).uniform(100, 260, 2)
        page.click(f"#{plane} canvas", position={"x": x, "y": y})
        found.append((cursor(page), page.inner_text("#what"), page.inner_text("#why")))
    millimetres = re.search(r"at \((.*)\) mm", page.inner_text("#where"))[1].split(", ")
    expected = nib.affines.apply_affine(t1_result.labels.affine, found[-1][0])
    assert list(map(float, millimetres)) == pytest.approx(expected, abs=0.051)
    found += readouts(page, 300)
    assert len({voxel for voxel, _, _ in found}) > 300 and len({why for _, _, why in found}) > 25
    assert any("outside the brain mask" in why for _, _, why in found)
    check_against_explain(t1_result, found)


def test_a_thinned_viewer_of_three_contrasts_still_explains_real_voxels_and_fits_a_phone(
    open_report, three_contrast_result, tmp_path, monkeypatch
):
    monkeypatch.setattr(report_page, "MOST_VOXELS", 100_000)
    monkeypatch.setattr(report_page, "THINNED_VOXELS", 80_000)
    page = open_report(three_contrast_result.save(tmp_path), width=360)
    assert "To keep the page small" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("button:text('None')")
    t1 = seen(page.locator("#axial canvas"))[..., 0]
    page.click("button:text('T2w')")
    t2 = seen(page.locator("#axial canvas"))[..., 0]
    brain = (t1 > 30) & (t2 > 30)
    assert np.corrcoef(t1[brain], t2[brain])[0, 1] < -0.3
    check_against_explain(three_contrast_result, readouts(page, 60))


def test_the_wheel_keys_and_a_drag_step_through_linked_planes(open_report, t1_folder):
    page = open_report(t1_folder)
    (i, j, k), before = cursor(page), seen(page.locator("#axial canvas"))
    page.hover("#axial canvas")
    page.mouse.wheel(0, -100)
    page.wait_for_selector(f"text=axial, k = {k + 1}")
    page.focus("#coronal canvas")
    for key in ("ArrowDown", "PageUp"):
        page.keyboard.press(key)
    assert cursor(page) == (i, j + 9, k + 1)
    assert not np.array_equal(seen(page.locator("#axial canvas")), before)

    def dragged():
        """How many voxels to the right a drag of 60 pixels goes."""
        box = page.locator("#axial canvas").bounding_box()
        page.mouse.move(box["x"] + 150, box["y"] + 180)
        page.mouse.down()
        start = cursor(page)[0]
        page.mouse.move(box["x"] + 210, box["y"] + 180, steps=2)
        page.mouse.up()
        assert page.inner_text("#sagittal span") == f"sagittal, i = {cursor(page)[0]}"
        return cursor(page)[0] - start

    whole = dragged()
    for _ in range(4):
        page.keyboard.press("+")
    assert whole > 10 and dragged() == pytest.approx(whole / 2, abs=1.5)


def test_layers_opacity_and_outlines_change_the_picture(open_report, t1_folder):
    page = open_report(t1_folder)
    page.uncheck("#edge")
    panel, shares = page.locator("#axial canvas"), {}
    for layer in ("None", "Structures", "Parcels", "Uncertainty", "Tissues"):
        page.click(f"button:text-is('{layer}')")
        shares[layer] = coloured_share(seen(panel))
    assert shares.pop("None") == 0 and min(shares.values()) > 0.05 and len(set(shares.values())) == 4
    page.check("#borders")
    assert 0.02 < coloured_share(seen(panel)) < 0.7 * shares["Tissues"]
    page.uncheck("#borders")
    page.fill("#opacity", "0")
    assert coloured_share(seen(panel)) == 0
    page.check("#edge")
    assert 0 < coloured_share(seen(panel)) < 0.03


def test_a_table_leads_to_its_structure_lobe_or_parcel(open_report, t1_folder, t1_result):
    page = open_report(t1_folder)
    page.locator("#structures tr", has_text="Hippocampus").locator(".place").nth(1).click()
    assert voxels(t1_result.structures)[cursor(page)] == 53
    assert page.locator("#viewer").bounding_box()["y"] == pytest.approx(0, abs=20)
    page.locator("#structures tr", has_text="Occipital Lobe").locator(".place").first.click()
    name = t1_result.explain(cursor(page))["place"]
    (parcel,) = (key for key in t1_result.summary["parcels"] if page.inner_text("#what").endswith(key))
    assert t1_result.summary["parcels"][parcel]["lobe"] == "occipital" and "left" in name


def test_a_lesion_in_the_table_is_shown_and_explained(open_report, phantom, tmp_path):
    result = mriseg.segment(scan_with(phantom, balls(phantom), "FLAIR"), contrasts="FLAIR")
    page, lesions = open_report(result.save(tmp_path)), result.typed_summary.lesions.lesions
    page.uncheck("#edge")
    assert page.locator("#lesions tbody tr").count() == len(lesions) > 1
    page.locator("#lesions .place").nth(1).click()
    assert cursor(page) == lesions[1].centre_voxel and page.inner_text("#what").endswith("lesion")
    assert page.inner_text("#why") == result.explain(cursor(page))["reason"] and "a lesion" in page.inner_text("#why")
    assert 0 < coloured_share(seen(page.locator("#axial canvas"))) < 0.05


def test_a_flag_leads_to_the_brain_that_a_mask_left_out_and_all_of_it_is_shown(open_report, phantom, tmp_path):
    millimetres = nib.affines.apply_affine(phantom.affine, np.moveaxis(np.indices(phantom.mask.shape), 0, -1))
    distances = np.linalg.norm(millimetres - (32, 0, 35), axis=-1)
    result = mriseg.segment(phantom.scan(skull=True), mask=phantom.image(phantom.mask & (distances > 24)))
    assert voxels(result.corrected["T1w"])[phantom.mask & (distances < 24)].all()
    page = open_report(result.save(tmp_path))
    page.click("#verdict .place")
    assert distances[cursor(page)] < 10 and page.inner_text("#what") == "background"
    page.uncheck("#edge")
    pixels = seen(page.locator("#axial canvas"))
    assert np.mean((np.ptp(pixels, axis=2) < 5) & (pixels[..., 0] > 100)) > 0.025


def test_a_hand_edit_shows_beside_the_reason_that_it_overruled(open_report, t1_folder, t1_result, tmp_path):
    folder = shutil.copytree(t1_folder, tmp_path / "result")
    where = voxels(t1_result.labels) == 3
    where[: len(where) // 2] = False
    paint(folder / "sub-01_dseg.nii.gz", where, 2)
    mriseg.measure(folder)
    found = readouts(open_report(folder), 80)
    assert sum(where[voxel] for voxel, _, _ in found) > 3
    for voxel, what, why in found:
        assert why == first_lines(t1_result.explain(voxel)) + " It was edited afterwards, to grey matter." * int(
            where[voxel]
        )
        assert what.startswith("grey matter") or not where[voxel]


def test_thick_flipped_slices_keep_their_proportions_and_left_is_under_the_l(open_report, marked_scan, tmp_path):
    scan = marked_scan.slicer[::-1, :, ::3].as_reoriented([[2, 1], [0, -1], [1, 1]])
    result = mriseg.segment(scan, atlas=False, contrasts="T1w")
    page = open_report(result.save(tmp_path))
    page.uncheck("#edge")
    page.focus("#coronal canvas")
    page.keyboard.press("PageUp")
    pixels = seen(page.locator("#coronal canvas"))
    rows, columns = np.nonzero(np.ptp(pixels, axis=2) > 25)
    height_mm, width_mm = (np.ptp(np.nonzero(voxels(result.labels)[cursor(page)[0]]), axis=1) + 1) * [6, 2]
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(width_mm / height_mm, rel=0.03)

    fluid_rows, fluid_columns = np.nonzero(pixels[..., 2] > pixels[..., 0] + 40)
    assert np.median(fluid_columns) < np.median(columns) - 20
    assert np.median(fluid_rows) < np.median(rows) - 20
    assert page.locator("#coronal b").all_inner_texts() == ["L", "R"]
    page.click("#coronal canvas", position={"x": np.median(fluid_columns), "y": np.median(fluid_rows)})
    x, _, z = nib.affines.apply_affine(scan.affine, cursor(page))
    assert x < -4 and z > 10 and page.inner_text("#what") == "cerebrospinal fluid"


def test_a_single_slice_of_discovered_classes_has_one_plane_and_its_reasons(open_report, slice_result, tmp_path):
    page, found = open_report(slice_result.save(tmp_path)), []
    assert page.locator("#viewer canvas").count() == 1
    for x in range(200, 440, 30):
        page.click("#axial canvas", position={"x": x, "y": 300})
        found.append((cursor(page), page.inner_text("#what"), page.inner_text("#why")))
    assert len({what for _, what, _ in found}) > 1
    check_against_explain(slice_result, found)


def test_the_page_reads_without_scripts_and_prints_light_from_dark_mode(browser, open_report, t1_folder):
    with browser.new_context(offline=True, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((t1_folder / "sub-01_report.html").as_uri())
        assert page.locator(".stills img").count() == 3 and coloured_share(seen(page.locator(".stills"))) > 0.2
        assert page.locator("button:visible").count() == 0 and "Hippocampus" in page.inner_text("main")
    page = open_report(t1_folder)
    page.emulate_media(color_scheme="dark")
    assert np.median(seen(page.locator("header"))) < 40
    page.emulate_media(media="print")
    assert np.median(seen(page.locator("header"))) == 255
    assert page.locator("button:visible").count() == 0 and coloured_share(seen(page.locator("#sheet"))) > 0.2


def test_names_and_terms_full_of_markup_stay_text(open_report, t1_result, tmp_path):
    summary = t1_result.typed_summary
    tissues = {name: replace(entry, term=f"</script>{MARKUP}") for name, entry in summary.tissues.items()}
    summary = replace(summary, flags=(MARKUP,), tissues=tissues, inputs=(replace(summary.inputs[0], file=MARKUP),))
    result = replace(t1_result, typed_summary=summary)
    page = open_report(result.save(tmp_path), width=360)
    assert page.locator("dd").first.inner_text() == page.inner_text(".verdict li") == MARKUP
    assert page.inner_text("#what").startswith(f"</script>{MARKUP}")
    assert page.locator("[onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.goto("about:blank")
    page.set_content(result._repr_html_())
    assert page.inner_text("li") == MARKUP
    assert page.locator("script, [onerror]").count() == 0
