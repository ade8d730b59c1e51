from importlib import import_module

import pytest


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("lattice", "lay_out"),
        ("logic", "fuzzy_or"),
        ("pair_evidence", "combine"),
        ("ensemble", "hard_consensus"),
        ("credal_rand", "credal_rand_index"),
        ("natural", "log_density"),
    ],
)
def test_documented_modules_import_without_their_folders(module, name):
    assert callable(getattr(import_module(f"mriseg.cluster.{module}"), name))
