"""STEM_lesions.tsv: a row for each lesion, largest first."""

from collections.abc import Sequence

from mriseg.io.tables.tsv_writer import tsv_text
from mriseg.measures.lesions import Lesion

_COLUMNS = ("index", "volume_ml", "place", "side", "x_mm", "y_mm", "z_mm", "i", "j", "k")


def lesion_table_bytes(lesions: Sequence[Lesion]) -> bytes:
    rows = [
        (number, lesion.volume_ml, lesion.place, lesion.side, *lesion.centre_mm, *lesion.centre_voxel)
        for number, lesion in enumerate(lesions, 1)
    ]
    text = tsv_text([dict(zip(_COLUMNS, row, strict=True)) for row in rows]) if rows else "\t".join(_COLUMNS) + "\n"
    return text.encode()
