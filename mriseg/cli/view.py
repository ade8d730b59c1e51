"""Open a result in ITK-SNAP."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a folder with one result, or any file of a result")


def run(args: argparse.Namespace) -> None:
    from mriseg.api.outputs import WORKSPACE_ENDING
    from mriseg.io import find_result, open_in_itksnap

    folder, stem = find_result(args.result)
    open_in_itksnap(folder / f"{stem}{WORKSPACE_ENDING}")
