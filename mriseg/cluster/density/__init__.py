"""Clustering by density and by transitive closure."""
