"""Learn one set of predicates from many people, for `segment --model` and `merge`."""

import argparse
from pathlib import Path

from mriseg.cli.cohort import SOME_FAILED, add_worker_options
from mriseg.cli.segment import add_options, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a BIDS data set, a folder of scans, or a manifest")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    add_worker_options(parser)
    add_options(parser)


def run(args: argparse.Namespace) -> int:
    from mriseg.cohort.pooled_fit import fit
    from mriseg.io.results.model_file import check_model_destination

    check_model_destination(args.out, overwrite=args.overwrite)
    where = {"jobs": args.jobs, "scheduler": args.scheduler}
    model = fit(args.input, participant_labels=args.participant_label, **where, **options(args))
    print(f"{model.save(args.out, overwrite=args.overwrite)}: {model.outline}")
    return SOME_FAILED if model.failures else 0
