"""Imports point one way, and the heavy ones wait until they are needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mriseg

PACKAGE = Path(mriseg.__file__).parent
MODULES = set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*__.py"))
LAYERS = [
    "cli",
    "cohort",
    "api",
    "report",
    "describe",
    "io",
    "measures",
    "model",
    "preprocess",
    "atlas",
    "cluster",
    "resampling",
    "log",
    "flags",
    "parallel",
    "memory",
    "errors",
]
DEPTH = {name: depth for depth, name in enumerate(LAYERS)}


def modules_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path.name} has a relative import, which this check cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.relative_to(PACKAGE).with_suffix("").parts[0] for path in MODULES} == set(LAYERS)


def test_no_layer_imports_one_above_it():
    upward = []
    for path in MODULES:
        depth = DEPTH[path.relative_to(PACKAGE).with_suffix("").parts[0]]
        for module in modules_imported_by(path):
            if module.startswith("mriseg.") and module != "mriseg.__version__":
                layer = DEPTH.get(module.split(".")[1], DEPTH["api"])  # the package's own names come from the api
                upward += [(path.name, module)] * (layer < depth)
    assert upward == []


def packages_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mriseg", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.parametrize("arguments", [["--help"], ["segment", "--help"]], ids=" ".join)
def test_help_loads_no_numpy(arguments):
    assert packages_loaded_by(*arguments) & {"mriseg", "numpy"} == {"mriseg"}


def test_segmenting_a_nifti_file_loads_no_slow_library(t1_file, tmp_path):
    loaded = packages_loaded_by("segment", t1_file, "-o", tmp_path)
    assert loaded & {"numpy", "sklearn", "SimpleITK", "matplotlib"} == {"numpy"}
