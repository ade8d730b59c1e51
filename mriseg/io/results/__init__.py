"""A result on disk: its files, their formats, and replacing them safely."""
