"""The manual's links lead somewhere, and its reference leaves nothing out."""

import argparse
import inspect
import re
from pathlib import Path

import pytest
from studies import person

import mriseg
from mriseg.cli import COMMANDS
from mriseg.flags import Code

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")
# What the reference writes for the parts of a file's name that vary.
PLACEHOLDERS = {
    r"^image": "STEM",
    r"label-(CSF|GM|WM)": "label-CLASS",
    r"preproc_T1w": "preproc_CONTRAST",
    r"MNI152NLin2009cAsym": "SPACE",
    r"desc-\w+_mass": "desc-SET_mass",
}


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)) if "://" not in link]


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def unnamed(names, text=REFERENCE):
    """Those that the text does not have as a whole word of code."""
    code = " ".join(re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL)))
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code)]


def options_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    command.add_arguments(parser)
    return [action.option_strings for action in parser._actions if action.option_strings]


def section_of(command):
    return REFERENCE.split(f"### mriseg {command}\n")[1].split("\n##")[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [link for link in links_of(page) if not leads_somewhere(link, page)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} <= set(links_of(ROOT / "README.md"))


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("mriseg", "pipelines", "scripts") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
def test_the_reference_has_each_commands_options(command):
    name = command.__name__.rpartition(".")[2]
    text = section_of(name) + (section_of("segment") if name in ("cohort", "fit") else "")
    assert [spellings for spellings in options_of(command) if unnamed(spellings, text) == spellings] == []


def test_the_reference_has_every_file_and_key_of_a_result(tmp_path):
    head = person(0)
    result = mriseg.segment(head.scan(skull=True), space="MNI", thickness=True, method="ecm")
    mriseg.measure(result.save(tmp_path), regions=head.image(head.labels))
    files = [path.name for path in tmp_path.iterdir()]
    for pattern, placeholder in PLACEHOLDERS.items():
        files = [re.sub(pattern, placeholder, name) for name in files]
    summary = result.summary
    assert unnamed([*files, *summary, *summary["measures"], *summary["quality"], *result.explain((23, 27, 23))]) == []


def test_the_reference_has_every_flag_and_python_name():
    functions = [item for name in mriseg.__all__ if inspect.isfunction(item := getattr(mriseg, name))]
    parameters = [parameter for item in functions for parameter in inspect.signature(item).parameters.values()]
    keywords = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    attributes = [name for name in vars(mriseg.Result) if not name.startswith("_")]
    assert unnamed([*mriseg.__all__, *keywords, *attributes], REFERENCE.split("\n## Python\n")[1]) == []
    assert unnamed(Code, REFERENCE.split("\n## Flags\n")[1].split("\n## ")[0]) == []
