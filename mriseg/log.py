"""The package's one logger. The command line prints its warnings, and a cohort keeps them in its table."""

import logging

from mriseg.flags import Flag

log = logging.getLogger("mriseg")


def announced(flag: Flag) -> Flag:
    """Log a flag about an input at once, since it may explain a refusal that leaves no summary."""
    log.warning(flag.sentence)
    return flag
