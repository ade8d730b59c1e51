"""Numbers from labels and fractions: volumes, overlap and quality checks."""
