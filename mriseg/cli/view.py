"""Open a result in ITK-SNAP."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a folder with one result, or any file of a result")
    parser.add_argument(
        "--show", choices=("tissues", "structures", "cortex"), default="tissues", help="which labels (default: tissues)"
    )


def run(args: argparse.Namespace) -> None:
    from mriseg.api.outputs import WORKSPACE_ENDING
    from mriseg.errors import InputError
    from mriseg.io import find_result, open_in_itksnap

    folder, stem = find_result(args.result)
    name = stem if args.show == "tissues" else f"{stem}_desc-{args.show}"
    workspace = folder / f"{name}{WORKSPACE_ENDING}"
    if name != stem and not workspace.exists():
        raise InputError(
            f"{workspace.name}: is not in this result; segment the scan again with an atlas that has regions."
        )
    open_in_itksnap(workspace)
