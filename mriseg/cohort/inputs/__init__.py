"""Finding a cohort's scans and their covariates, in a BIDS data set, a plain folder or a manifest."""
