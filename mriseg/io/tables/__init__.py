"""Text tables: reading users' own, and writing ours."""
