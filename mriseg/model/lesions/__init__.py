"""White-matter lesions: a class that is learnt from each scan, and counts as white matter. The design is our own."""
