"""Predicates as tissues: fitting them to a scan, and evaluating them into labels and fractions."""
