"""Pool the models of several sites, which hold codebooks and no voxels."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="two or more, from `mriseg fit`")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")


def run(args: argparse.Namespace) -> None:
    from mriseg.api.merging import merge
    from mriseg.io.results.model_file import check_model_destination

    check_model_destination(args.out, overwrite=args.overwrite)
    model = merge(args.models)
    print(f"{model.save(args.out, overwrite=args.overwrite)}: {model.outline}")
