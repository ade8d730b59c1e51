"""Every command of the manual, run as a reader would: the tutorial first, and each other page from its files."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from studies import person, read_volumes, save_bids, save_scan

from mriseg import cli
from mriseg.cohort.execution import workers

from lesioned import balls
from own_atlas import regions_of, scaled, write_atlas
from phantom import make_phantom

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "docs/tutorial.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^ *```(\w*)(?: title="(.+?)")?\n(.*?)^ *```$', re.MULTILINE | re.DOTALL)
SHOWN_ONLY = ("text", "json", "")

# By how they start. Any other command must run.
NOT_RUN = {
    "make ": "builds an environment; .ci/run does that",
    "source ": "changes the reader's shell",
    "pip ": "needs a network",
    "python -c 'from templateflow": "needs a network",
    "dask ": "needs several machines; tests/cohort starts a local cluster",
    "mriseg cohort bids out --scheduler": "needs that cluster",
    "antsApplyTransforms ": "is a program of ANTs",
    "python scripts/build_": "needs downloads, and replaces the shipped atlas",
    "python scripts/time_": "is a benchmark of minutes, against other packages",
    "python scripts/compare_": "is a benchmark of minutes, on data that are not shipped",
}
QUICKER = {"python pipelines/morphometry.py": ["--permutations", "21"]}
RAT_SCALE = 0.12


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def write_scans(folder):
    """Coarse phantoms under the names that the pages use. The sample is finer, so that the quoted voxel is in it."""
    head = person(0)
    regions = head.image(regions_of(head))
    strokes = head.labels * (np.max(list(head.fractions.values()), axis=0) == 1)
    strokes[:, :, np.arange(strokes.shape[2]) != 26] = 0
    images = {
        "sample_data/colin27_T1w": make_phantom().scan(),
        **{f"sub-01_{contrast}": head.scan(contrast) for contrast in ("T1w", "T2w", "FLAIR")},
        "sub-02_T1w": person(1).scan(),
        "head": head.scan(skull=True),
        "brain_mask": head.image(head.mask),
        "specimen_T1w": head.scan(),
        "rat_T2w": scaled(head.scan("T2w"), RAT_SCALE),
        "strokes": head.image(strokes),
        "expert": head.image(balls(head)),
        "atlas_dseg": regions,
        **dict.fromkeys(["reference", "rater1", "rater2", "sub-01_manual"], head.image(head.labels)),
        "other_tool": head.image(person(1).labels),
        "tpl-X_desc-tissue_dseg": head.image(head.labels),
        **dict.fromkeys(["bold_in_T1w", "pet_in_T1w"], head.scan()),
        "svs": nib.Nifti1Image(np.ones((1, 1, 1), np.float32), np.diag([20.0, 20, 20, 1])),
        "masks/012": person(1).image(person(1).mask),
    }
    for number, label in enumerate(["007", "012"]):
        images |= {f"raw/{label}/t{kind}": person(number).scan(f"T{kind}w") for kind in (1, 2)}
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        nib.save(image, folder / f"{name}.nii.gz")
    write_atlas(folder / "tpl-Fischer344", RAT_SCALE, prefix="tpl-Fischer344", contrast="T2w")


def write_studies(folder):
    labels = [f"{number:02}" for number in range(1, 6)]
    save_bids(folder / "bids", labels)
    rows = [f"sub-{label}\t{'ab'[n % 2]}\t{60 + n**2}" for n, label in enumerate(labels)]
    (folder / "bids/participants.tsv").write_text("\n".join(["participant_id\tgroup\tage", *rows]))
    for number, name in enumerate(["scans", "site-a", "site-b"]):
        save_scan(folder / name / "a_T1w.nii.gz", number)
    for number, name in enumerate(["before", "after"]):
        scan = save_scan(folder / f"study/sub-01/ses-{number + 1}/anat/sub-01_ses-{number + 1}_T1w.nii.gz", seed=number)
        shutil.copy(scan, folder / f"{name}_T1w.nii.gz")
    (folder / "cases.csv").write_text("scan,reference\nsub-01_T1w.nii.gz,sub-01_manual.nii.gz\n")


def run_command(words):
    command = shlex.join(words)
    if command.startswith(tuple(NOT_RUN)):
        if words[0] == "mriseg":
            cli._parse(words[1:])
        elif words[0] == "make":
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
        elif words[1].endswith(".py"):
            assert (ROOT / words[1]).is_file()
    elif words[0] == "mriseg":
        assert cli.main(words[1:]) == 0, command
    else:
        assert words[0] == "python", f"{command}: run it, or list it in NOT_RUN"
        run_script([*words[1:], *QUICKER.get(shlex.join(words[:2]), [])])


def run_script(words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", words)
        try:
            runpy.run_path(str(ROOT / words[0]), run_name="__main__")
        except SystemExit as stop:
            assert not stop.code, shlex.join(words)


def in_this_process(attempt, items, processes):
    """Starting workers for each command would take as long as the work. tests/cohort starts real ones."""
    return ((item, attempt(item)) for item in items)


def follow(page, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(workers, "_locally", in_this_process)
        patch.setenv("MRISEG_ITKSNAP", "true")  # a program that does nothing stands in for the window
        for language, file_name, text in blocks_of(page):
            if file_name:
                Path(file_name).write_text(text, "utf-8")
            elif language == "python":
                exec(compile(text, page.name, "exec"), {})
            elif language == "sh":
                for line in text.replace("\\\n", " ").splitlines():
                    run_command(shlex.split(line.partition(" > ")[0], comments=True))
            else:
                assert language in SHOWN_ONLY, f"a block of {language} is neither run nor saved"


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    write_scans(folder)
    write_studies(folder)
    follow(TUTORIAL, folder)
    return folder


def test_the_tutorial_ends_in_a_table_with_everyone_and_their_ratings(after_the_tutorial):
    rows = read_volumes(after_the_tutorial / "out")
    assert [(row["status"], row["qc"]) for row in rows] == [("ok", "pass")] * 2 + [("ok", "n/a")] * 3


@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL and blocks_of(page)], ids=lambda p: p.name)
def test_the_commands_of_a_page_run(page, after_the_tutorial, tmp_path):
    follow(page, shutil.copytree(after_the_tutorial, tmp_path / "copy"))
