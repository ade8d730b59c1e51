from mriseg.io.cells import is_blank
from mriseg.io.sheet import read_sheet

__all__ = ["is_blank", "read_sheet"]
