"""One model from many scans, and from many sites."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import mriseg
from mriseg.api import merging
from mriseg.atlas.icbm152 import REGIONS
from mriseg.cluster.fuzzy.regional_som import RegionalMaps
from mriseg.io.results.model_file import model_bytes, read_model
from mriseg.model.model import INTENSITY_STEPS
from mriseg.model.pooling import as_member, pool

from phantom import make_phantom, voxels


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for person, name in enumerate(("alice", "bruno", "chloe")):
        nib.save(make_phantom(person).scan(seed=person), folder / f"sub-{name}_T1w.nii")
    return folder


@pytest.fixture(scope="module")
def fitted(scans):
    return mriseg.fit(scans, jobs=2)


@pytest.fixture(scope="module")
def fitted_file(fitted, tmp_path_factory):
    return fitted.save(tmp_path_factory.mktemp("models") / "all.json")


def varied(model, count, deviation=0.01):
    """Simulated people, whose prototypes scatter round the model's."""
    member, rng = as_member(model), np.random.default_rng(0)
    return [shifted(member, rng.normal(0, deviation, (1, 3, 1))) for _ in range(count)]


def shifted(member, offset, widening=1):
    old = member.memberships
    steps = np.rint(np.broadcast_to(offset, (1, 3, 1)).ravel() * INTENSITY_STEPS).astype(np.float32) / INTENSITY_STEPS
    maps = {
        region.key: RegionalMaps(own.units.holding(own.units.data + steps[region.tissue]), own.widths * widening)
        for region in REGIONS
        if (own := member.regional_maps.get(region.key))
    }
    memberships = replace(old, centres=old.centres + offset, widths=old.widths * widening)
    return replace(member, memberships=memberships, regional_maps=maps)


def site(members):
    gathering = merging.Gathering(choose_count=False)
    for member in members:
        gathering.add(member)
    return gathering.pooled({})


def test_a_pooled_model_segments_a_newcomer_well_and_without_flags(fitted, fitted_file):
    assert len(fitted.memberships.centres) == 3
    assert np.ptp(fitted.memberships.centres, axis=0).all()
    newcomer = make_phantom(3)
    result = mriseg.segment(newcomer.scan(seed=3), model=fitted_file)
    assert min(newcomer.dice(result.labels).values()) > 0.94
    assert result.flags == []


def test_the_file_has_a_codebook_for_each_scan_and_no_name(fitted_file):
    text = fitted_file.read_text()
    assert [len(scan["codebooks"]) for scan in json.loads(text)["scans"]] == [1, 1, 1]
    assert not any(word in text for word in ("alice", "sub-", "people"))


def test_a_scans_one_map_keeps_the_moments_of_its_quarters_maps(t1_result):
    books = t1_result.model.codebooks
    (whole,) = as_member(t1_result.model).codebooks
    assert whole.weights.sum() == sum(book.weights.sum() for book in books)
    squares = [book.weights @ (book.vectors**2 + book.variances) for book in (whole, *books)]
    assert squares[0] == pytest.approx(sum(squares[1:]), rel=1e-4)


def test_merging_sites_gives_the_very_file_of_fitting_everyone(cli, scans, fitted_file, tmp_path):
    a, b, merged = (tmp_path / name for name in ("a.json", "b.json", "merged.json"))
    assert cli("fit", scans, "-o", a, "--participant-label", "alice", "chloe", "--jobs", 1).status == 0
    b.write_bytes(model_bytes(mriseg.segment(scans / "sub-bruno_T1w.nii").model))
    assert cli("merge", b, a, "-o", merged).status == 0
    assert merged.read_bytes() == fitted_file.read_bytes()
    outcome = cli("merge", merged, a, "-o", merged, "--overwrite")
    assert "2 of the scans repeated" in outcome.err
    assert merged.read_bytes() == fitted_file.read_bytes()


def test_past_the_limit_merging_is_still_exact_and_the_file_stays_small(t1_result, tmp_path):
    people = varied(t1_result.model, 900)
    merged = mriseg.merge(site(people[550:]), site(people[:550]).save(tmp_path / "a.json")).save(tmp_path / "ab.json")
    assert merged.read_bytes() == site(people).save(tmp_path / "all.json").read_bytes()
    assert (
        merged.stat().st_size < 12_000_000
    )  # a JSON file may have 64 MB, and three contrasts need under three times this
    everyone = np.mean([person.centres for person in people], axis=0)
    assert read_model(merged).centres == pytest.approx(everyone, abs=0.002)


def test_the_pooled_maps_span_the_usual_range_of_the_scans(t1_result):
    member = as_member(t1_result.model).regional_maps["thalamus"].units.data[0]
    low, high = site(varied(t1_result.model, 200)).regional_maps["thalamus"].units.data
    assert high - low == pytest.approx(4 * 0.01, rel=0.25)
    assert (high + low) / 2 == pytest.approx(member, abs=0.003)


def test_members_without_maps_are_merged_and_have_a_say_in_them(t1_result, tmp_path):
    people = varied(t1_result.model, 7, deviation=0.001)
    without = [replace(shifted(person, 0.05), regional_maps={}) for person in people[2:]]
    merged = mriseg.merge(site(without).save(tmp_path / "old.json"), site(people[:2]))
    before, after = (model.regional_maps["cortex"].units.data.mean() for model in (people[0], merged))
    assert after - before == pytest.approx(0.05, abs=0.01)
    assert model_bytes(merged) == model_bytes(site([*people[:2], *without]))


def test_one_odd_scan_neither_widens_the_intervals_nor_moves_labels(phantom, t1_result, caplog):
    people = varied(t1_result.model, 200)
    usual, with_odd = site(people), site([*people, shifted(people[0], 5, widening=50)])
    assert "1 of 201 scans lie far" in caplog.text
    spans = [np.ptp(model.memberships.centres, axis=0) for model in (usual, with_odd)]
    assert spans[0] == pytest.approx(4 * 0.01, rel=0.25)
    assert spans[1] == pytest.approx(spans[0], rel=0.05)
    first, second = (voxels(mriseg.segment(phantom.scan(), model=model).labels) for model in (usual, with_odd))
    assert np.mean((first != second)[phantom.mask]) < 0.001


def test_broken_scans_and_other_contrasts_cost_only_themselves(cli, scans, phantom, fitted_file, tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    for path in scans.iterdir():
        (folder / path.name).symlink_to(path)
    (folder / "sub-cut_T1w.nii").write_bytes(path.read_bytes()[:5000])
    nib.save(phantom.scan("T2w"), folder / "sub-other_T2w.nii")
    outcome = cli("fit", folder, "-o", tmp_path / "model.json")
    assert outcome.status == 1
    assert "cut short" in outcome.err and "gives tissues on T2w" in outcome.err
    assert (tmp_path / "model.json").read_bytes() == fitted_file.read_bytes()
    assert cli("fit", folder, "-o", tmp_path / "none.json", "--participant-label", "cut").status == 2
    assert not (tmp_path / "none.json").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"contrasts": ["T2w"]}, "on T2w"),
        ({"atlas": None, "regional_maps": {}}, "without the atlas"),
        ({"atlas": "Mouse"}, "with the atlas Mouse"),
        ({"classes": [{"name": name, "tissue": None} for name in "abc"]}, "3 discovered classes"),
        ({"codebooks": []}, "no codebooks"),
        ({"scans": [{"format_version": 2}]}, "malformed"),
        ({"scans": [{}]}, "not an mriseg model"),
    ],
)
def test_models_of_another_kind_are_refused(cli, t1_result, fitted_file, tmp_path, change, cause):
    other = tmp_path / "other.json"
    other.write_text(json.dumps(json.loads(model_bytes(t1_result.model)) | change))
    outcome = cli("merge", fitted_file, other, "-o", tmp_path / "merged.json")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err
    assert list(tmp_path.iterdir()) == [other]


def test_a_model_is_replaced_only_on_request_and_another_file_never(cli, scans, fitted_file, tmp_path):
    notes, before = tmp_path / "notes.txt", fitted_file.stat().st_mtime_ns
    notes.write_text("mine")
    assert "--overwrite" in cli("fit", scans, "-o", fitted_file).err
    assert cli("merge", fitted_file, fitted_file, "-o", fitted_file).status == 2
    assert cli("fit", scans, "-o", notes, "--overwrite").status == 2
    assert (notes.read_text(), fitted_file.stat().st_mtime_ns) == ("mine", before)


def test_discovered_classes_are_found_in_the_codebooks(phantom):
    members = [as_member(mriseg.segment(make_phantom(person).scan(), classes=4).model) for person in (1, 2)]
    labels = voxels(mriseg.segment(phantom.scan(), model=pool(members)).labels)
    assert np.mean(phantom.labels[labels == 1] == 1) > 0.9
    assert np.mean(phantom.labels[labels == 4] == 3) > 0.9
    assert 2 <= len(pool(members, choose_count=True).classes) <= 5


def test_fluid_that_small_ventricles_make_paler_is_no_other_protocol(t1_result, caplog):
    people = varied(t1_result.model, 7)
    paler = people[0].memberships.centres + np.array([0.12, 0, 0])[:, None] * np.ptp(people[0].centres)
    site([replace(people[0], memberships=replace(people[0].memberships, centres=paler)), *people[1:]])
    assert "lie far" not in caplog.text
