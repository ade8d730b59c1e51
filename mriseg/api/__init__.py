"""The public functions and `Result`, and what assembles them. outputs.py lists the files of a result."""
