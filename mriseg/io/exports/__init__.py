"""Files for other tools. Each kind is a function from a `Layout` to its files' writers, by name."""
