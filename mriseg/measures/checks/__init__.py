"""Whether a result can be trusted: refusals where it cannot, and flags where it should be looked at."""
