"""Clustering by belief functions."""
