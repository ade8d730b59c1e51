"""One gate for reading images, and a reader or writer for each format."""
