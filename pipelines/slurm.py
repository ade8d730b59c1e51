"""A cohort on a SLURM cluster, through dask-jobqueue. Needs mriseg's `dask` extra.

    python pipelines/slurm.py INPUT OUT --workers 20 --queue normal

Run it where `sbatch` works. The nodes must see INPUT, OUT and this Python environment at the same paths. If the
jobs run out of time, press Ctrl-C and run it again: it does only what is missing.

It is tested with a local Dask cluster in the place of SLURM's, and has not been run on a real SLURM cluster.
"""

import argparse
import sys

from dask_jobqueue import SLURMCluster

import mriseg


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", metavar="INPUT")
    parser.add_argument("out", metavar="OUT")
    parser.add_argument("--workers", type=int, default=10, help="SLURM jobs, of one core each")
    parser.add_argument("--memory", default="4GB", help="of each job")
    parser.add_argument("--walltime", default="01:00:00")
    parser.add_argument("--queue", help="SLURM's partition")
    parser.add_argument("--account")
    parser.add_argument("--interface", help="the network that the nodes share, such as ib0")
    args = parser.parse_args()

    with SLURMCluster(
        n_workers=args.workers,
        cores=1,
        processes=1,  # whatever the site's jobqueue.yaml says
        memory=args.memory,
        walltime=args.walltime,
        queue=args.queue,
        account=args.account,
        interface=args.interface,
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        try:
            table = mriseg.run_cohort(args.input, args.out, scheduler=cluster.scheduler_address)
        except mriseg.MrisegError as error:
            parser.exit(2, f"{error}\n")
    print(table["status"].value_counts().to_string(header=False))
    return int((table["status"] != "ok").any())


if __name__ == "__main__":
    sys.exit(main())
