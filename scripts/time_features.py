"""Time every feature as whole processes, with peak memory, beside N4 + Atropos and beside the floor.

    python scripts/time_features.py --peer-python PYTHON_WITH_ANTSPYX [--head T1W] [--only WORD ...]

Every input is made from one whole-head T1w, by default the sample. Run it on an idle Linux or macOS machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PARTS = Path(__file__).with_name("timed_parts.py")
SAMPLE = Path(__file__).parents[1] / "sample_data/colin27_T1w.nii.gz"
MRISEG = Path(sys.executable).with_name("mriseg")
COHORT_SIZE = 24


@dataclass(frozen=True)
class Work:
    name: str
    command: tuple[object, ...]
    against: str | None = None  # the earlier work that its time is divided by
    runs: int = 3
    prints_its_time: bool = False  # for a call inside Python, whose start and imports do not count


def cost(work: Work) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in work.command], stdout=output, stderr=subprocess.PIPE)
        errors = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"{work.name} failed: {errors.decode()[-500:]}")
        output.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return float(output.read()) if work.prints_its_time else seconds, megabytes


def all_work(folder: Path, peer: str | None) -> Iterator[Work]:
    head, stripped, small, large = (folder / f"{name}_T1w.nii.gz" for name in ("head", "stripped", "small", "large"))
    three = [stripped, folder / "stripped_T2w.nii.gz", folder / "stripped_PDw.nii.gz"]
    result, out, python = folder / "result", ("-o", folder / "out", "--overwrite"), sys.executable
    labels = result / "stripped_dseg.nii.gz"

    def segment(*arguments: object) -> tuple[object, ...]:
        return (MRISEG, "segment", *arguments, *out)

    if peer:
        yield Work("N4 + Atropos", (peer, PARTS, "peer", stripped), runs=1)
        yield Work("N4 + Atropos, three contrasts", (peer, PARTS, "peer", *three), runs=1)
    yield Work("Floor", (python, PARTS, "floor", stripped))
    yield Work("Stripped 1 mm", segment(stripped), "N4 + Atropos", runs=5)
    yield Work("Three contrasts", segment(*three), "N4 + Atropos, three contrasts")
    for name, arguments in {
        "Whole 1 mm head": (head,),
        "Stripped 2 mm": (small,),
        "One thread": (stripped, "--threads", 1),
        "`--no-atlas`": (stripped, "--no-atlas"),
        "`--classes auto`": (stripped, "--classes", "auto"),
        "`--model`": (stripped, "--model", result / "stripped_model.json"),
        "`--method ensemble`": (stripped, "--method", "ensemble"),
        "`--scribbles`": (stripped, "--scribbles", folder / "scribbles.nii.gz"),
        "`--space MNI`": (stripped, "--space", "MNI"),
        "`--thickness`": (stripped, "--thickness"),
    }.items():
        yield Work(name, segment(*arguments), "Stripped 1 mm")
    yield Work("The head with misnamed axes", segment(folder / "misnamed_T1w.nii.gz"), "Whole 1 mm head")
    yield Work("Whole 0.45 mm head", segment(large), "Whole 1 mm head", runs=1)
    for name, arguments in {
        "`explain`": ("explain", result, "--voxel", 90, 110, 80),
        "`evaluate`": ("evaluate", labels, folder / "other_dseg.nii.gz"),
        "`measure`": ("measure", result),
        **{f"`export --as {kind}`": ("export", result, "--as", kind, *out) for kind in ("fast", "spm", "5tt", "masks")},
        "`export --like`": ("export", result, "--like", small, *out),
        "`fuse`, of three": ("fuse", labels, folder / "other_dseg.nii.gz", labels, *out),
        "`change`, of two scans": ("change", stripped, stripped, *out),
        "`change`, of two results": ("change", result, result, *out),
    }.items():
        yield Work(name, (MRISEG, *arguments), "Stripped 1 mm")
    yield Work("`mriseg.segment`, in Python", (python, PARTS, "call", stripped), "Stripped 1 mm", prints_its_time=True)

    scans = folder / "cohort"
    loop = 'for scan in "$1"/*; do "$0" segment "$scan" --threads 1 -o "$2" --overwrite || exit; done'
    cohort = (MRISEG, "cohort", scans, folder / "cohort-out")
    yield Work(f"Shell loop over {COHORT_SIZE}", ("sh", "-c", loop, MRISEG, scans, folder / "loop-out"), runs=1)
    yield Work(f"`cohort` of {COHORT_SIZE}", (*cohort, "--overwrite"), f"Shell loop over {COHORT_SIZE}", runs=1)
    yield Work("`cohort` again", cohort, f"`cohort` of {COHORT_SIZE}")

    yield Work("`import numpy`", (python, "-c", "import numpy"), runs=9)
    yield Work("`import mriseg`", (python, "-c", "import mriseg"), "`import numpy`", runs=9)
    for option in ("--help", "--version"):
        yield Work(f"`{option}`", (MRISEG, option), "`import numpy`", runs=9)
    yield Work("`KMeans(n_init=1)`, 1e6 rows", (python, PARTS, "KMeans", "1e6"), prints_its_time=True)
    for rows in ("1e4", "1e5", "1e6", "1e7"):
        command = (python, PARTS, "T2SFPC", rows)
        yield Work(f"`T2SFPC`, {rows} rows", command, "`KMeans(n_init=1)`, 1e6 rows", prints_its_time=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", help="a Python that has antspyx")
    parser.add_argument("--head", type=Path, default=SAMPLE)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the rows' names")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, PARTS, "inputs", args.head, scratch, str(COHORT_SIZE)], check=True)
        print("| Work | Seconds | Peak MB | Time against |\n|---|---|---|---|")
        times: dict[str, float] = {}
        for work in all_work(Path(scratch), args.peer_python):
            if any(word in work.name for word in args.only):
                seconds, megabytes = zip(*(cost(work) for _ in range(work.runs)), strict=True)
                times[work.name] = statistics.median(seconds)
                ratio = (
                    f"{times[work.name] / times[work.against]:.3g} of {work.against}" if work.against in times else ""
                )
                print(f"| {work.name} | {times[work.name]:.3g} | {max(megabytes):.0f} | {ratio} |", flush=True)
        for part in ("stages", "floor"):
            subprocess.run([sys.executable, PARTS, part, Path(scratch, "stripped_T1w.nii.gz")], check=True)


if __name__ == "__main__":
    main()
