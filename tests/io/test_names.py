import pytest

from mriseg.io import contrast_in_name, stem_of


@pytest.mark.parametrize(
    ("name", "stem", "contrast"),
    [
        ("sub-01_T1w.nii.gz", "sub-01", "T1w"),
        ("sub-01_ses-1_FLAIR.NII", "sub-01_ses-1", "FLAIR"),
        ("sub-01_PDw.hdr", "sub-01", "PDw"),
        ("sub-01_T2starw.nrrd", "sub-01", None),
        ("002_PD.nii", "002", None),
        ("T2w.mgz", "T2w", "T2w"),
        ("scan_T1w_brain.v1.2.nii.gz", "scan_T1w_brain.v1.2", None),
        ("1.2.840.113619", "1.2.840.113619", None),
        ('Müller\'s "scan" <1>.nii', "Müller's _scan_ _1_", None),
        ("two\nlines\udce9.nii", "two lines", None),
        ("-.hidden.nii", "hidden", None),
        (".nii.gz", "scan", None),
    ],
)
def test_stem_and_contrast(name, stem, contrast):
    assert (stem_of(name), contrast_in_name(name)) == (stem, contrast)


def test_long_names_are_shortened_but_stay_distinct():
    first, second = (stem_of(f"{'脳' * 80}{end}.nii") for end in "12")
    assert first != second and first.startswith("脳" * 30) and len(first.encode()) <= 120
