"""Fits a formula to the measures of a finished cohort, and plots the effect. Needs `pip install '.[stats]'`.

    python pipelines/compare_groups.py OUT "Left-Hippocampus_ml ~ group + age + sex + etiv_ml"
    python pipelines/compare_groups.py OUT "structures ~ age + sex + etiv_ml"

The first term after the ~ is tested, and may be groups or numbers. Before it stands a column of volumes.tsv or
structures.tsv, or one of structures, lobes, parcels, lobe_thickness and parcel_thickness, whose p values are then
corrected for their number. Writes a table and a plot to OUT/figures. docs/statistics.md has the details.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from statsmodels.regression.linear_model import OLS, RegressionResults
from statsmodels.stats.multitest import multipletests

from mriseg import InputError, MrisegError
from mriseg.cohort.statistics.design import Design, measures_of, sides_of, start_of_files
from mriseg.cohort.statistics.study import Study
from mriseg.io.tables.tsv_writer import tsv_text
from mriseg.io.whole_file import write_whole

ALPHA = 0.05
CORRECTIONS = {"holm": "holm", "fdr": "fdr_bh"}


def fit_each(study: Study, design: Design, measures: pd.DataFrame, robust: bool) -> dict[str, RegressionResults]:
    """Each measure is fitted to the scans that have it."""
    fits = {}
    for name, values in measures.items():
        known = values.dropna()
        if fault := "it does not vary" if known.nunique() < 2 else design.fault(known.index):
            print(f"{name} is not tested: {fault}.")
            continue
        if lacking := [study.name_of(row) for row in values.index.difference(known.index)]:
            print(f"Left out of {name} alone, for which they have no value: {'; '.join(lacking)}.")
        model = OLS(design.merged(known.to_frame())[name], design.matrix(known.index))
        fits[name] = model.fit(cov_type="HC3" if robust else "nonrobust", use_t=True)
    if not fits:
        raise InputError("No measure can be tested; choose another, or leave out a term.")
    return fits


def coefficients(fit: RegressionResults) -> pd.DataFrame:
    low, high = fit.conf_int(ALPHA).to_numpy().T
    columns = {"n": int(fit.nobs), "estimate": fit.params, "ci_low": low, "ci_high": high}
    return pd.DataFrame(columns | {"t": fit.tvalues, "p": fit.pvalues}).rename_axis("term")


def adjusted_plot(name: str, fit: RegressionResults, design: Design) -> Figure:
    """The measure against the tested term, with the other terms at their means."""
    matrix = pd.DataFrame(fit.model.exog, fit.resid.index, fit.params.index)
    others = matrix.drop(columns=design.columns)
    adjusted = fit.model.endog - (others - others.mean()) @ fit.params[others.columns]
    fitted = adjusted - fit.resid
    figure = Figure(figsize=(5.5, 4), layout="constrained")
    axes = figure.subplots()
    if design.groups is not None:
        groups = adjusted.groupby(design.groups.groupby(design.units).first())
        for place, (_, values) in enumerate(groups):
            axes.plot(place + np.linspace(-0.12, 0.12, len(values)), values, "o", alpha=0.7)
            axes.hlines(values.mean(), place - 0.25, place + 0.25, color="black")
        labels = [f"{group} (n = {len(values)})" for group, values in groups]
        axes.set_xticks(range(len(labels)), labels, parse_math=False)
        axes.set_xlim(-0.6, len(labels) - 0.4)
    else:
        order = np.argsort(places := matrix[design.columns[0]].to_numpy())
        axes.plot(places, adjusted, "o", alpha=0.7)
        axes.plot(places[order], fitted.iloc[order], color="black")
    axes.set_xlabel(design.term if design.groups is not None else design.columns[0], parse_math=False)
    axes.set_ylabel(f"{name}, adjusted" if others.std().any() else name, parse_math=False)
    return figure


def t_plot(tests: pd.DataFrame, design: Design) -> Figure:
    """A bar for each test, in colour if it is significant."""
    figure = Figure(figsize=(8, 1.2 + 0.18 * len(tests)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(tests)), tests["t"], color=np.where(tests["p_corrected"] < ALPHA, "tab:red", "silver"))
    labels = tests["measure"] if len(design.tested) == 1 else tests["measure"] + ", " + tests["term"]
    axes.set_yticks(range(len(tests)), labels, fontsize=8, parse_math=False)
    axes.set(ylim=(len(tests), -1), xlabel="t")
    return figure


def analyse(args: argparse.Namespace) -> None:
    study, (response, predictors) = Study.read(args.out), sides_of(args.formula)
    measures = measures_of(study, response)
    lack = measures.columns[0] if measures.shape[1] == 1 else "value for any of the measures"
    study.leave_out(measures.index[measures.isna().all(axis=1)], f"has no {lack}")
    design = Design.of(study, predictors, args.test)
    print(study.account())
    fits = fit_each(study, design, measures.loc[study.kept.index], args.robust)

    table = pd.concat({name: coefficients(fit) for name, fit in fits.items()}, names=["measure"]).reset_index()
    is_tested = table["term"].isin(design.tested)
    table.loc[is_tested, "p_corrected"] = multipletests(table["p"][is_tested], method=CORRECTIONS[args.correction])[1]
    tests = table[is_tested].sort_values("p")
    found = tests[tests["p_corrected"] < ALPHA]
    if len(tests) == 1:
        (test,) = tests.itertuples()
        interval = f"95% CI {test.ci_low:+.3g} to {test.ci_high:+.3g}"
        finding = f"{test.term}: {test.estimate:+.3g} ({interval}), p = {test.p:.2g}"
    else:
        count = f"{len(found)} of {len(tests)} tests" if len(found) else f"none of {len(tests)} tests"
        tested = design.term if len(design.tested) > 1 else design.tested[0]
        finding = f"{tested}: {count} significant at corrected p < {ALPHA} ({args.correction})"

    if len(fits) == 1:
        ((name, fit),) = fits.items()
        shown, figure = table[~table["term"].str.startswith("subject[")], adjusted_plot(name, fit, design)
        if len(design.tested) > 1:
            jointly = fit.f_test(np.eye(len(table))[is_tested])
            print(f"{design.term} as a whole: F = {float(jointly.fvalue):.3g}, p = {float(jointly.pvalue):.2g}")
    else:
        shown, figure = found, t_plot(tests, design)
    if len(shown):
        print(shown.to_string(index=False, na_rep="", float_format="{:.4g}".format))
    print(finding)

    start = start_of_files(args.out, args.formula, args.test)
    rows = (table if len(fits) == 1 else tests).astype(object).where(pd.notna, None).to_dict("records")
    write_whole(Path(f"{start}.tsv"), tsv_text(rows).encode())
    write_whole(Path(f"{start}_scans.txt"), f"{study.account()}\n".encode())
    figure.suptitle(finding, fontsize=10, parse_math=False)
    figure.savefig(f"{start}.png", dpi=150)
    print(f"{start}.tsv", f"{start}.png", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder that `mriseg cohort` wrote")
    parser.add_argument("formula", metavar="FORMULA")
    parser.add_argument("--test", metavar="TERM", help="default: the first after the ~")
    parser.add_argument("--correction", default="holm", choices=CORRECTIONS, help="default: holm")
    parser.add_argument("--robust", action="store_true", help="allow for groups of unequal variance (HC3)")
    try:
        analyse(parser.parse_args())
    except MrisegError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
