"""Options may stand anywhere among a command's other arguments."""

from pathlib import Path

import pytest

from mriseg.cli import cohort, segment


@pytest.fixture
def parsed(cli, monkeypatch):
    def parse(*words):
        seen = []
        for command in (cohort, segment):
            monkeypatch.setattr(command, "run", seen.append)
        assert cli(*words) == (0, "", "")
        return seen[0]

    return parse


@pytest.mark.parametrize("words", ["IN OUT group -q", "IN OUT -q group", "IN -q OUT -j 2 group", "-q IN OUT group"])
def test_the_level_may_follow_an_option(parsed, words):
    args = parsed("cohort", *words.split())
    assert (args.input, args.out, args.level, args.quiet) == (Path("IN"), Path("OUT"), "group", True)


def test_each_image_may_be_followed_by_its_contrast(parsed):
    args = parsed("segment", "a.nii", "--contrast", "T1w", "b.nii", "--contrast", "T2w")
    assert (args.images, args.contrast) == ([Path("a.nii"), Path("b.nii")], ["T1w", "T2w"])


def test_a_name_may_start_with_a_dash_after_two_dashes(parsed):
    assert parsed("segment", "--", "-a.nii").images == [Path("-a.nii")]
