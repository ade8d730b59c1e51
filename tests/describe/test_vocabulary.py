"""A vocabulary changes words and nothing else, and a malformed one is refused in a line."""

import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mriseg
from mriseg.describe.details import details
from mriseg.describe.result_wording import vocabulary_record, wording_of
from mriseg.describe.sentences import sentence
from mriseg.describe.structure_sentences import structure_sentences
from mriseg.describe.survey import Survey
from mriseg.describe.vocabulary_file import read_vocabulary
from mriseg.io.results.summary import VocabularyRecord
from mriseg.io.results.typed_json import from_json, to_json
from mriseg.model.labelling import classify

from phantom import voxels

OWN = """
levels = ["sombre", "{0} %s", "<script>*clair*</script>"]
lower = "below"
higher = "above"
tissues = { GM = "[substance](grise) é" }
contrasts = { T1w = "MPRAGE" }
"""


def test_radiological_terms_are_relative_to_grey_matter(phantom):
    scans = [phantom.scan("T1w"), phantom.scan("FLAIR")]
    words = mriseg.segment(scans, contrasts=["T1w", "FLAIR"], vocabulary="radiological").descriptions
    assert "hypointense on T1w" in words["CSF"] and "markedly hypointense on FLAIR" in words["CSF"]
    assert "isointense on T1w" in words["GM"] and "isointense on FLAIR" in words["GM"]
    assert "hyperintense on T1w" in words["WM"] and "hypointense on FLAIR" in words["WM"]


def test_own_terms_stay_text_and_outlive_their_file(cli, t1_file, t1_result, tmp_path):
    path, out = tmp_path / "own.toml", tmp_path / "out"
    path.write_text(OWN, encoding="utf-8-sig")
    assert (
        "is [substance](grise) é if it is {0} %s on MPRAGE"
        in cli("segment", t1_file, "-o", out, "--vocabulary", path).out
    )
    path.unlink()
    result = mriseg.load(out)
    assert np.array_equal(voxels(result.labels), voxels(t1_result.labels))
    assert result.volumes_ml == t1_result.volumes_ml
    text = str(result.explain((34, 55, 58)))
    assert "sombre on MPRAGE" in text and "grey matter" not in text and "darker" not in text and "brighter" not in text
    markdown = (out / "sub-01_description.md").read_text(encoding="utf-8")
    assert r"\<script\>\*clair\*\</script\>" in markdown and r"## \[substance\](grise) é" in markdown
    assert "<script>" not in markdown and "grey matter" not in markdown and "brighter" not in markdown


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (None, "radiological"),
        (b"", "empty"),
        (b"# nothing", "no terms"),
        (b"levels = [", "TOML"),
        (b"lower = '\xff'", "UTF-8"),
        (b"levels = " + b"[" * 5000, "TOML"),
        (b"#" * 20_000, "too large"),
        (b"level = ['a', 'b']", "'level'"),
        (b"levels = ['a']", "two or more"),
        (b"levels = ['a', 2]", "not a term"),
        (b'lower = "\\u001b[2J"', "not a term"),
        (b"levels = ['a', 'b']\nreference = 'GM'", "odd"),
        (b"reference = 'muscle'", "CSF, GM, WM"),
        (b"tissues = 'GM'", "table"),
        (b"tissues.gm = 'cortex'", "'gm'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_file_gets_one_line_before_any_work(cli, t1_file, tmp_path, content, named):
    path = tmp_path / "terms.toml"
    if content is not None:
        path.write_bytes(content)
    status, out, err = cli("segment", t1_file, "-o", tmp_path / "out", "--vocabulary", path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("mriseg: terms.toml: ") and named in err and not (tmp_path / "out").exists()


_TERMS = st.sampled_from(["low", "high", "GM", "{}", "<b>"]) | st.text(max_size=5)
_VALUES = st.recursive(_TERMS | st.integers() | st.booleans(), lambda inner: st.lists(inner, max_size=5), max_leaves=9)
_KEYS = st.sampled_from(["levels", "reference", "lower", "alike", "tissues", "tissues.GM", "contrasts.T1w", "levels.x"])
_TABLES = st.dictionaries(_KEYS, _VALUES | st.lists(_TERMS, min_size=2), max_size=3).map(
    lambda table: "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()).encode()
)


@pytest.fixture(scope="module")
def survey(t1_result):
    evidence = t1_result.evidence()[0][::37]
    return Survey.of(t1_result.model, evidence, classify(t1_result.model, evidence))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(content=_TABLES | st.binary(max_size=40))
@example(content=b"reference = 'CSF'\nlevels = ['a', 'b', 'c']")
@example(content=b"lower = 1979-05-27")
def test_any_file_is_either_refused_or_usable(t1_result, survey, tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(content)
    try:
        vocabulary = read_vocabulary(path)
    except mriseg.InputError as error:
        assert str(error).startswith("fuzzed.toml: ") and str(error).isprintable()
        return
    stored = json.loads(json.dumps(to_json(vocabulary_record(path.name, vocabulary))))
    wording = wording_of(t1_result.model, t1_result.typed_summary.inputs, from_json(VocabularyRecord, stored))
    assert wording.vocabulary.lower == vocabulary.lower
    texts = [sentence(wording, survey, 1), *details(wording, survey, 1), *structure_sentences(wording, survey).values()]
    assert all(text.isprintable() for text in texts)
