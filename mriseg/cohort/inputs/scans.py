"""Finds a cohort's scans in a BIDS data set, a plain folder or a manifest."""

import os
from collections.abc import Sequence

from mriseg.cohort.inputs.bids import bids_scans, is_bids
from mriseg.cohort.inputs.entry import CohortScan, contrast_called, natural_order
from mriseg.cohort.inputs.folder import folder_scans
from mriseg.cohort.inputs.manifest import manifest_scans
from mriseg.errors import InputError
from mriseg.io.names import one_line, split_extension
from mriseg.io.paths import absolute
from mriseg.io.refusal import Unusable, naming

Names = str | Sequence[str] | None


def find_scans(
    source: str | os.PathLike[str], participant_labels: Names = None, contrasts: Names = None
) -> list[CohortScan]:
    """The scans, sorted by subject and session. `contrasts` chooses which of a visit's images to use, in order."""
    path = absolute(source)
    wanted = [contrast_called(name) or name for name in as_list(contrasts)]
    with naming(path.name):
        if not path.exists():
            raise Unusable("does not exist", "check the path")
        if path.is_dir():
            scans = bids_scans(path, wanted) if is_bids(path) else folder_scans(path, wanted)
        elif split_extension(path.name)[1]:
            raise Unusable("is not a folder or a table", "use `mriseg segment` for one scan")
        else:
            scans = manifest_scans(path, as_list(contrasts))
        if not scans:
            kind = f"{' or '.join(wanted)} " if wanted else ""
            raise Unusable(f"has no {kind}scans", "give a BIDS data set, a folder of images, or a table of them")
    scans.sort(key=lambda scan: [natural_order(text) for text in (scan.subject, scan.session, scan.stem)])
    return of_participants(scans, participant_labels)


def of_participants(scans: list[CohortScan], labels: Names) -> list[CohortScan]:
    """The scans of these people, named with or without `sub-`; all of them if `labels` is None."""
    if labels is None:
        return scans
    wanted = {label.removeprefix("sub-") for label in as_list(labels)}
    if unknown := wanted - {scan.subject.removeprefix("sub-") for scan in scans}:
        cause = f"there is no scan of participant {min(unknown)!r}"
        raise InputError(one_line(f"{cause}; give a label as the input spells it, such as {scans[0].subject}."))
    if not wanted:
        raise InputError("the list of participants is empty; name some, or leave it out to take everyone.")
    return [scan for scan in scans if scan.subject.removeprefix("sub-") in wanted]


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else [str(name) for name in names]
