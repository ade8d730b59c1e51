"""Finding scans goes by names alone, so these files are empty."""

import pickle
from pathlib import Path

import pytest

from mriseg import InputError
from mriseg.cohort.inputs.scans import find_scans


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def anatomy(root, folder, *endings):
    touch(root, *(f"{folder}/anat/{folder.replace('/', '_')}_{ending}.nii.gz" for ending in endings))


def pairings(scans):
    return {scan.stem: [image.name.removesuffix(".nii.gz") for image in scan.images] for scan in scans}


def manifest(folder, text, encoding="utf-8"):
    (folder / "scans.csv").write_bytes(text.encode(encoding))
    return folder / "scans.csv"


def test_contrasts_pair_within_a_session_by_run_and_acquisition(tmp_path):
    anatomy(tmp_path, "sub-1/ses-a", "run-1_T1w", "run-2_T1w", "run-01_T2w", "run-02_T2w", "acq-3d_FLAIR")
    anatomy(tmp_path, "sub-1/ses-b", "T1w")
    anatomy(tmp_path, "sub-1/ses-c", "acq-fast_T1w", "acq-fast_T2w", "T2w")
    anatomy(tmp_path, "sub-2", "T2w")
    assert pairings(find_scans(tmp_path)) == {
        "sub-1_ses-a_run-1": ["sub-1_ses-a_run-1_T1w", "sub-1_ses-a_run-01_T2w", "sub-1_ses-a_acq-3d_FLAIR"],
        "sub-1_ses-a_run-2": ["sub-1_ses-a_run-2_T1w", "sub-1_ses-a_run-02_T2w", "sub-1_ses-a_acq-3d_FLAIR"],
        "sub-1_ses-b": ["sub-1_ses-b_T1w"],
        "sub-1_ses-c_acq-fast": ["sub-1_ses-c_acq-fast_T1w", "sub-1_ses-c_acq-fast_T2w"],
        "sub-2": ["sub-2_T2w"],
    }
    assert {scan.contrasts for scan in find_scans(tmp_path, contrasts="t1")} == {("T1w",)}


def test_echoes_and_phase_images_are_not_scans_of_their_own(tmp_path):
    anatomy(tmp_path, "sub-1", "echo-2_T1w", "echo-10_T1w", "echo-1_PDw", "echo-2_T2w", "defacemask")
    anatomy(tmp_path, "sub-2", "echo-1_T1w", "T1w", "UNIT1")
    anatomy(tmp_path, "sub-3", "part-mag_T1w", "part-phase_T1w")
    touch(tmp_path, "sub-3/anat/sub-3_T1w.json", "derivatives/x/sub-4/anat/sub-4_T1w.nii.gz")
    assert list(pairings(find_scans(tmp_path)).values()) == [
        ["sub-1_echo-2_T1w", "sub-1_echo-2_T2w", "sub-1_echo-1_PDw"],
        ["sub-2_T1w"],
        ["sub-3_part-mag_T1w"],
    ]


def test_bids_tables_carry_through_and_labels_choose_people(tmp_path):
    for label in ("007", "7", "10"):
        anatomy(tmp_path, f"sub-{label}/ses-01", "T1w")
    (tmp_path / "participants.tsv").write_text("participant_id\tage\tSite\nsub-007\t70\t02\nsub-7\t30\tn/a\n")
    (tmp_path / "sub-007/sub-007_sessions.tsv").write_text("session_id\tage\nses-01\t71.5\n")
    first, second = find_scans(tmp_path, ["sub-10", "007"])
    assert (first.subject, first.session, dict(first.extra)) == ("007", "01", {"age": "71.5", "Site": "02"})
    assert (second.subject, second.extra) == ("10", (("age", ""), ("Site", "")))
    assert pickle.loads(pickle.dumps(first)) == first
    with pytest.raises(InputError, match="participant '07'"):
        find_scans(tmp_path, "07")


def test_a_plain_folder_keeps_namesakes_apart_and_pairs_named_contrasts(tmp_path):
    touch(tmp_path, "a/t1.nii", "b/t1.nii", "b/T1.nii", "a_t1.nii", "p_T2w.nii", "p_T1w.nii", "q.hdr", "q.img")
    touch(tmp_path, "d/1.dcm", "d/2.dcm", "notes.txt", "._p_T1w.nii", "p_mask.nii", "out/.mriseg/x", "out/y/z.nii")
    scans = find_scans(tmp_path)
    assert {scan.subject: [image.name for image in scan.images] for scan in scans} == {
        **{name: ["t1.nii"] for name in ("a/t1", "b/t1")},
        **{"b/T1": ["T1.nii"], "a_t1": ["a_t1.nii"], "p": ["p_T1w.nii", "p_T2w.nii"], "q": ["q.hdr"], "d": ["d"]},
    }
    assert len({str(scan.folder).lower() for scan in scans}) == len(scans)


def test_a_result_of_segment_is_not_taken_for_scans(t1_result, tmp_path):
    touch(tmp_path, "scan.nii")
    t1_result.save(tmp_path)
    assert [scan.subject for scan in find_scans(tmp_path)] == ["scan"]


def test_a_manifest_is_read_as_a_spreadsheet_saves_it(tmp_path):
    lines = ["Our study;;", "", "Subject ;session;t2w;T1w;Mask;Site;", '007;01;b.nii;x\\a.nii;m.nii;"Zürich; 2";', ";;"]
    (scan,) = find_scans(manifest(tmp_path, "\r\n".join(lines), "utf-8-sig"))
    assert (scan.subject, scan.session, scan.extra) == ("007", "01", (("Site", "Zürich; 2"),))
    assert scan.images == (tmp_path / "x/a.nii", tmp_path / "b.nii")
    assert scan.keywords == {"contrasts": ("T1w", "T2w"), "mask": tmp_path / "m.nii"}


def test_awkward_and_repeated_subjects_get_folders_of_their_own_in_any_order(tmp_path):
    rows = ["../a,1.nii", "..\\a,2.nii", "b,3.nii", "b,4.nii", "B,5.nii"]
    forwards, backwards = (
        find_scans(manifest(tmp_path, "\n".join(["subject,T1w", *order]))) for order in (rows, rows[::-1])
    )
    assert forwards == backwards
    assert len({scan.stem.lower() for scan in forwards}) == 5
    assert all(len(scan.folder.parts) == 1 for scan in forwards)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,T1w\na,a.nii", "no column called `subject`"),
        ("subject,age\na,3", "no column of images"),
        ("subject,T1w\n", "has no scans"),
        ("subject,T1w\na,a.nii\n,b.nii", "line 3 has no subject"),
        ("subject,T1w,age\na,a.nii,3,5", "line 2 has more cells"),
        ("subject,T1w,t1w\na,a.nii,b.nii", "two columns"),
        ("subject,T1w\na,a.nii\na,a.nii", "line 3 repeats the scan of line 2"),
        ('subject,T1w\na,"a.nii\nb,b.nii', "close its quotes"),
        ("subject,T1w\na,a.nii\nb,x/../a.nii", "lines 2 and 3 give a.nii to both a and b"),
        ("subject,T1w,T2w\na,a.nii,c.nii\nb,b.nii,c.nii", "give c.nii to both a and b"),
        ("subject,session,T1w\na,1,a.nii\na,2,a.nii", "lines 2 and 3 give the same files to two visits"),
        ("subject,T1w,T2,t2_path\na,a.nii,b.nii,c.nii", "`T2` and `t2_path` may each be the T2w"),
    ],
)
def test_an_unusable_manifest_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=f"^scans.csv: .*{words}"):
        find_scans(manifest(tmp_path, text))


@pytest.mark.parametrize(
    "header",
    [
        "subject,T1w,T2,brain_mask,scribble",
        "Subject-ID,t1 path,T2-weighted,Mask file,Scribbles",
        "subject,T1,t2w_image,BrainMask,scribbles_path",
    ],
)
def test_a_manifests_columns_are_known_by_their_common_names(tmp_path, header):
    table = manifest(tmp_path, f"{header}\n01,a.nii,b.nii,m.nii,s.nii")
    (scan,) = find_scans(table)
    assert (scan.images, scan.extra) == ((tmp_path / "a.nii", tmp_path / "b.nii"), ())
    assert scan.keywords == {"contrasts": ("T1w", "T2w"), "mask": tmp_path / "m.nii", "scribbles": tmp_path / "s.nii"}
    (scan,) = find_scans(table, contrasts="T1w")
    assert (scan.images, scan.extra) == ((tmp_path / "a.nii",), ())


def test_a_diagnosis_or_a_score_is_no_column_of_images(tmp_path):
    touch(tmp_path, "yes/x", "dicom/flair/1.dcm")
    (scan,) = find_scans(manifest(tmp_path, "subject,T1w,PD,T2,flair_dir\n01,a.nii,yes,28.5,dicom/flair"))
    assert (scan.contrasts, dict(scan.extra)) == (("T1w", "FLAIR"), {"PD": "yes", "T2": "28.5"})


def test_an_unused_column_of_images_is_named_and_hides_the_home_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    (scan,) = find_scans(manifest(tmp_path, f"subject,T1w,tumour_mask\n01,a.nii,{tmp_path / 'l.nii'}"))
    assert (scan.mask, scan.extra) == (None, (("tumour_mask", str(Path("~/l.nii"))),))
    assert "not used: tumour_mask" in caplog.text


def test_one_persons_rows_may_share_a_partner_and_everyone_a_mask(tmp_path):
    rows = ["subject,T1w,T2w,mask", "a,1.nii,t2.nii,m.nii", "a,2.nii,t2.nii,m.nii", "b,3.nii,,m.nii"]
    assert len(find_scans(manifest(tmp_path, "\n".join(rows)))) == 3


def test_two_dots_lead_out_of_a_linked_folder_as_in_the_shell(tmp_path):
    touch(tmp_path, "store/raw/a.nii", "store/tables/x", "home/raw/a.nii")
    manifest(tmp_path / "store/tables", "subject,T1w\n01,../raw/a.nii")
    (tmp_path / "home/tables").symlink_to(tmp_path / "store/tables")
    for source in ("home/tables/scans.csv", "home/tables/../raw"):
        (scan,) = find_scans(tmp_path / source)
        assert scan.images[0].samefile(tmp_path / "store/raw/a.nii")


def test_a_misspelt_suffix_still_gives_its_visit_or_run_a_row(tmp_path):
    anatomy(tmp_path, "sub-1/ses-1", "run-1_T1w", "run-1_T1", "run-2_t1w")
    anatomy(tmp_path, "sub-1/ses-2", "T1", "flair", "PD")
    assert pairings(find_scans(tmp_path)) == {
        "sub-1_ses-1_run-1": ["sub-1_ses-1_run-1_T1w"],
        "sub-1_ses-1_run-2": ["sub-1_ses-1_run-2_t1w"],
        "sub-1_ses-2": ["sub-1_ses-2_T1", "sub-1_ses-2_PD", "sub-1_ses-2_flair"],
    }


def test_whatever_gets_no_row_is_named(tmp_path, caplog):
    anatomy(tmp_path, "sub-1/ses-1", "T1w")
    anatomy(tmp_path, "sub-1/ses-2", "MPRAGE")
    strays = ["sub-1/ses_3/anat/sub-1_T1w.nii", "Sub-2/anat/sub-2_T1w.nii", "sub-3/sub-3_T1w.nii"]
    touch(tmp_path, *strays)
    assert list(pairings(find_scans(tmp_path))) == ["sub-1_ses-1"]
    assert "was found for sub-1/ses-2, sub-3." in caplog.text
    assert all(name in caplog.text for name in strays)


@pytest.mark.parametrize("is_bids", [True, False])
def test_enhanced_and_in_plane_images_are_not_plain_ones(tmp_path, caplog, is_bids):
    endings = ["1_T1w", "1_ce-gad_T1w", "1_ce-gad_FLAIR", "1_inplaneT2", "2_inplaneT1", "2_T2w", "3_ce-none_T1w"]
    touch(tmp_path, *(f"sub-{ending[0]}/anat/" * is_bids + f"sub-{ending}.nii.gz" for ending in endings))
    assert list(pairings(find_scans(tmp_path)).values()) == [["sub-1_T1w"], ["sub-2_T2w"], ["sub-3_ce-none_T1w"]]
    assert "sub-1_ce-gad_T1w.nii.gz" in caplog.text


def test_an_in_plane_image_can_be_asked_for(tmp_path):
    anatomy(tmp_path, "sub-1", "T1w", "inplaneT1")
    assert pairings(find_scans(tmp_path, contrasts="inplaneT1")) == {"sub-1": ["sub-1_inplaneT1"]}


def test_pd_is_a_contrast_only_beside_another(tmp_path):
    touch(tmp_path, "001_HC.nii", "002_PD.nii", "003_PD.nii", "003_T2w.nii")
    found = {scan.subject: scan.contrasts for scan in find_scans(tmp_path)}
    assert found == {"001_HC": (), "002_PD": (), "003": ("T2w", "PDw")}
    found = {scan.subject: scan.images[0].name for scan in find_scans(tmp_path, contrasts="T1w")}
    assert found == {"001_HC": "001_HC.nii", "002_PD": "002_PD.nii"}


def test_bidsignore_is_honoured(tmp_path, caplog):
    anatomy(tmp_path, "sub-1", "run-1_T1w", "run-2_T1w", "acq-bad_T2w")
    anatomy(tmp_path, "sub-2", "acq-bad_T1w")
    anatomy(tmp_path, "sub-pilot", "T1w")
    patterns = ["sub-pilot/", "# motion", "*_run-1_*", "**/*acq-bad*", "!sub-2_*"]
    (tmp_path / ".bidsignore").write_bytes("\r\n".join(patterns).encode("utf-8-sig"))
    assert list(pairings(find_scans(tmp_path)).values()) == [["sub-1_run-2_T1w"], ["sub-2_acq-bad_T1w"]]
    (message,) = caplog.messages
    assert "sub-pilot/anat/sub-pilot_T1w.nii.gz" in message
