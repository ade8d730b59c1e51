"""Which row of participants.tsv, or of a sessions file, goes to which scan."""

import pytest

from mriseg import InputError
from mriseg.cohort.inputs.scans import find_scans

TWO_VISITS = ["sub-01/ses-1", "sub-01/ses-2"]


def joined(root, folders, participants, sessions=None):
    """Each scan's columns. The tables have a space for a tab, and a slash for a line break."""
    for folder in folders:
        (root / folder / "anat").mkdir(parents=True)
        (root / folder / "anat" / f"{folder.replace('/', '_')}_T1w.nii").touch()
    for name, text in (("participants.tsv", participants), ("sub-01/sub-01_sessions.tsv", sessions)):
        if text:
            (root / name).write_text(text.replace(" / ", "\n").replace(" ", "\t"))
    return [dict(scan.extra) for scan in find_scans(root)]


def ages(*arguments):
    return [columns["age"] for columns in joined(*arguments)]


@pytest.mark.parametrize("title", ["session_id", "Session", "visit"])
def test_each_visit_gets_its_own_row(tmp_path, caplog, title):
    assert ages(tmp_path, TWO_VISITS, f"participant_id {title} age / sub-01 ses-2 68 / sub-01 01 60") == ["60", "68"]
    assert not caplog.messages


@pytest.mark.parametrize("title", ["session_id", "session"])
def test_a_visit_with_no_row_does_not_borrow_anothers(tmp_path, caplog, title):
    assert ages(tmp_path, TWO_VISITS, f"participant_id {title} age / sub-01 ses-1 60") == ["60", ""]
    assert caplog.messages == ["These scans have no row: sub-01 ses-2 in participants.tsv."]


def test_a_row_with_no_session_is_for_every_visit(tmp_path):
    table = "participant_id session_id sex age / sub-01 ses-2 n/a 68 / sub-01 n/a F n/a"
    assert joined(tmp_path, TWO_VISITS, table) == [{"sex": "F", "age": "n/a"}, {"sex": "F", "age": "68"}]


def test_a_session_column_that_names_no_visit_is_only_data(tmp_path):
    assert joined(tmp_path, TWO_VISITS, "participant_id session / sub-01 morning") == [{"session": "morning"}] * 2


def test_a_sessions_file_wins_however_it_spells_columns_and_labels(tmp_path):
    columns = joined(tmp_path, TWO_VISITS, "participant_id age / sub-01 59", "Session_ID Age / 01 60 / Ses-2 68")
    assert columns == [{"age": "60"}, {"age": "68"}]


@pytest.mark.parametrize("label", ["1", "01", "001", "1.0", "Sub-01", "SUB_01", "sub01", "sub-1"])
def test_an_identifier_matches_as_it_is_typed(tmp_path, label):
    assert ages(tmp_path, ["sub-01", "sub-10"], f"participant_id age / {label} 60 / 10 70") == ["60", "70"]


def test_a_label_may_start_like_its_prefix(tmp_path):
    folders = ["sub-subject1/ses-session1", "sub-subject1/ses-session2"]
    table = "participant_id session_id age / sub-subject1 ses-session1 60 / Subject01 session2 68"
    assert ages(tmp_path, folders, table) == ["60", "68"]


def test_the_row_of_someone_with_no_scan_goes_to_no_namesake(tmp_path):
    (tmp_path / "sub-1").mkdir()
    assert ages(tmp_path, ["sub-01"], "participant_id age / sub-1 60") == [""]


def test_rows_that_match_nothing_or_repeat_are_named_and_columns_stay(tmp_path, caplog):
    assert ages(tmp_path, ["sub-01", "sub-02"], "participant_id age / P7 50 / sub-02 70 / 2 70") == ["", "70"]
    assert caplog.messages == [
        "These rows match no scan: participants.tsv line 2 (P7).",
        "These rows repeat an earlier one: participants.tsv line 4 (2).",
        "These scans have no row: sub-01 in participants.tsv.",
    ]


@pytest.mark.parametrize(
    ("folders", "participants", "sessions", "words"),
    [
        (TWO_VISITS, "participant_id age / sub-01 60 / 1 68", None, "lines 2 and 3 differ, and both are for sub-01"),
        (TWO_VISITS, None, "session_id age / ses-1 60 / ses-1 68", "both are for sub-01 ses-1"),
        (["sub-01"], "participant_id session_id age / sub-01 1 60 / sub-01 2 68", None, "lines 2 and 3 differ"),
        (["sub-01", "sub-001"], "participant_id age / 1 60", None, "may be sub-001 or sub-01"),
        (["sub-01", "sub-02"], 'participant_id age note / sub-01 60 " / sub-02 70 "', None, "line 2 .* ditto"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, folders, participants, sessions, words):
    with pytest.raises(InputError, match=rf"^\S+\.tsv: .*{words}"):
        joined(tmp_path, folders, participants, sessions)
