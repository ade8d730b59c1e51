"""Running the scans: the workers, how many there may be, and what each does with a scan."""
