"""The design matrix that a formula makes of a study, with a row for each person. It needs the `stats` extra."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, model_matrix
from formulaic.errors import FormulaicError

from mriseg.cohort.statistics.study import FAMILIES, Study
from mriseg.errors import InputError
from mriseg.io.names import one_line, stem_of
from mriseg.io.tables.sheet import key_of

# A quoted text, a name in backticks, or a word that is neither a function nor a keyword. A word may hold hyphens.
_NAME = re.compile(r"""'[^']*'|"[^"]*"|`(?P<ticked>[^`]+)`|(?P<word>\w[\w.]*+(?:-\w[\w.]*+)*+)(?!\s*(?:\(|=[^=]))""")
_CONSTANT = re.compile(r"[-0-9.]+(e[-+]?[0-9]+)?|True|False")


def sides_of(formula: str) -> tuple[str, str]:
    sides = [side.strip() for side in formula.split("~")]
    if len(sides) != 2 or not all(sides):
        raise InputError(one_line(f"{formula!r} is not a formula; give one in quotes, as in 'GM_ml ~ group + age'."))
    return sides[0], sides[1]


def start_of_files(out: Path, formula: str, test: str | None) -> Path:
    """In OUT/figures, and named after the analysis, so that one does not replace another's files."""
    words = re.sub(r"\s", "", f"{formula}~{test}" if test else formula).translate(str.maketrans("~*:/", "_x.%"))
    return out / "figures" / stem_of(re.sub(r"[^\w+.%-]+", "_", words))


@dataclass(frozen=True, eq=False)
class Design:
    """Two scans of one person are not independent, so they share a row, unless the formula has `subject` as a term.

    Attributes
    ----------
    scans : the matrix with a row for each of the study's kept scans
    units : for each of those, the row that it joins
    term, columns : the term of interest, and its columns
    tested : those of them that are tested
    groups : each scan's category, if that term is one column of them
    """

    scans: pd.DataFrame
    units: pd.Series
    term: str
    columns: list[str]
    tested: list[str]
    groups: pd.Series | None
    is_paired: bool

    @classmethod
    def of(cls, study: Study, predictors: str, test: str | None = None) -> "Design":
        """`predictors` is a formula's right side. `test` names a term or a column, by default the first term written.

        Scans that lack a predictor are left out of the study.
        """
        formula, titles = _quoted(study, predictors)
        data = _predictors(study, titles)
        with _explaining(predictors):
            matrix = model_matrix(Formula(formula, _ordering="none"), data, context={}, na_action="raise")
        scans = pd.DataFrame(matrix).astype(float).rename(columns=_unticked)
        if not np.isfinite(scans).all(axis=None):
            raise InputError(one_line(f"{predictors!r} gives an infinite value; check its logarithms and divisions."))
        slices = matrix.model_spec.term_slices
        terms = {_unticked(str(term)): list(scans.columns[part]) for term, part in slices.items() if str(term) != "1"}
        term, tested = _tested(terms, test)
        is_paired = "subject" in titles
        units = scans.index.to_series() if is_paired else study.kept["subject"]
        _require_between_people(term, scans[tested], units)
        design = cls(scans, units, term, terms[term], tested, _groups(matrix.model_spec, data, term), is_paired)
        if fault := design.fault(scans.index):
            raise InputError(one_line(f"{fault}; leave out a term, or add people."))
        return design

    def matrix(self, rows: pd.Index | None = None) -> pd.DataFrame:
        """Of these scans, by default all."""
        return self.merged(self.scans if rows is None else self.scans.loc[rows])

    def merged(self, values: pd.DataFrame) -> pd.DataFrame:
        """From a row for each of some scans, to the means of the scans that share a row."""
        return values.groupby(self.units[values.index]).mean()

    def fault(self, rows: pd.Index) -> str | None:
        """Why the model cannot be fitted to these scans, if it cannot."""
        matrix = self.matrix(rows)
        if len(matrix) <= matrix.shape[1]:
            return (
                f"{len(matrix)} {'scans' if self.is_paired else 'people'} are too few for {matrix.shape[1]} parameters"
            )
        scaled = (matrix / matrix.abs().max().replace(0, 1)).to_numpy()
        if np.linalg.matrix_rank(scaled) == matrix.shape[1]:
            return None
        first = next(
            count for count in range(matrix.shape[1]) if np.linalg.matrix_rank(scaled[:, : count + 1]) <= count
        )
        return f"{matrix.columns[first]} is constant, or repeats the terms before it"


def measures_of(study: Study, response: str) -> pd.DataFrame:
    """A column for each measure on a formula's left side, and a row for each kept scan. NaN where one is unknown."""
    parts = [part.strip() for part in response.split("+")]
    if set(parts) & set(FAMILIES):
        titles = [
            title for part in parts for title in (study.family(part) if part in FAMILIES else [study.title(part)])
        ]
        return _numbers(study, titles)
    formula, titles = _quoted(study, response)
    data = _numbers(study, titles)
    with _explaining(response):
        measures = pd.DataFrame(model_matrix(f"0 + {formula}", data, context={}, na_action="ignore"))
    return measures.where(np.isfinite(measures)).rename(columns=_unticked)


def _numbers(study: Study, titles: list[str]) -> pd.DataFrame:
    columns = {title: study.values(title) for title in titles}
    for title, values in columns.items():
        if not (pd.api.types.is_numeric_dtype(values) or values.isna().all()):
            raise InputError(one_line(f"`{title}` is not numbers; put a measure, such as GM_ml, before the ~."))
    return pd.DataFrame(columns, study.kept.index, dtype=float)


def _quoted(study: Study, side: str) -> tuple[str, list[str]]:
    """One side of a formula with its columns' titles in backticks, so that Left-Thalamus_ml is no subtraction."""
    titles: list[str] = []

    def ticked(name: str) -> str:
        if _CONSTANT.fullmatch(name):
            return name
        titles.append(study.title(name))
        return f"`{titles[-1]}`"

    def replaced(found: re.Match[str]) -> str:
        if (word := found["word"]) is None:
            return ticked(found["ticked"]) if found["ticked"] else found[0]
        parts = word.split("-")
        is_difference = not study.has(word) and all(study.has(part) or _CONSTANT.fullmatch(part) for part in parts)
        return "-".join(map(ticked, parts)) if is_difference else ticked(word)

    return _NAME.sub(replaced, side), list(dict.fromkeys(titles))


def _unticked(name: str) -> str:
    return name.replace("`", "")


def _predictors(study: Study, titles: list[str]) -> pd.DataFrame:
    for title in titles:
        values = study.values(title)
        study.leave_out(values.index[values.isna()], f"has no {title}")
    if (kept := study.kept).empty:
        row, reason = min(study.left_out.items(), default=(None, ""))
        example = "" if row is None else f" ({study.name_of(row)}: {reason})"
        raise InputError(one_line(f"No scan is left to analyse{example}; check volumes.tsv."))
    data = pd.DataFrame({title: study.values(title) for title in titles}, kept.index)
    for title in titles:
        _require_usable(title, data[title], kept["subject"].nunique(), study)
    return data


def _require_between_people(term: str, tested: pd.DataFrame, units: pd.Series) -> None:
    """Averaging a person's scans would blur a category, and wipe out a number that mostly tells their visits apart."""
    varies, means = tested.groupby(units).nunique().max(axis=1) > 1, tested.groupby(units).transform("mean")
    if varies.any() and ((tested.nunique() <= 2) | ((tested - means).var() > means.var())).any():
        cause = f"{varies.idxmax()} has scans with different values of {term}, which calls for a paired test"
        raise InputError(one_line(f"{cause}; add `+ subject` to the formula of a measure."))


def _require_usable(title: str, values: pd.Series, n_people: int, study: Study) -> None:
    if (n_kinds := values.nunique()) == 1:
        remedy = f"your own column is `input_{title}`" if study.has(f"input_{title}") else "leave it out"
        raise InputError(one_line(f"`{title}` is {values.iloc[0]} in every scan that is used; {remedy}."))
    # Dates, or ages with units, would each be fitted by a parameter of their own.
    if title != "subject" and not pd.api.types.is_numeric_dtype(values) and n_kinds > max(2, n_people / 2):
        cause = f"`{title}` is not numbers, and has {n_kinds} categories in {n_people} people"
        raise InputError(one_line(f"{cause}, such as {values.iloc[0]!r}; give plain numbers, or fewer categories."))


def _groups(spec: ModelSpec, data: pd.DataFrame, name: str) -> pd.Series | None:
    term = next(term for term in spec.term_slices if _unticked(str(term)) == name)
    titles = [title for title in data if title in spec.term_variables[term]]
    is_categorical = len(term.factors) == len(titles) == 1 and term.factors[0] in spec.factor_contrasts
    return (
        data[titles[0]].map(lambda value: f"{value:g}" if isinstance(value, float) else value)
        if is_categorical
        else None
    )


def _tested(terms: dict[str, list[str]], test: str | None) -> tuple[str, list[str]]:
    if not (terms := {term: columns for term, columns in terms.items() if columns}):
        raise InputError("The formula has nothing to test; put a column, such as group, after the ~.")
    if test is None:
        return next(iter(terms.items()))
    for term, columns in terms.items():
        for name, tested in ((term, columns), *((column, [column]) for column in columns)):
            if key_of(name.replace(" ", "")) == key_of(test.replace(" ", "")):
                return term, tested
    raise InputError(one_line(f"--test {test} is not in the formula; give one of {', '.join(terms)}."))


@contextmanager
def _explaining(side: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (FormulaicError, SyntaxError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(one_line(f"{side!r} cannot be used in a formula ({cause}); correct it.")) from None
