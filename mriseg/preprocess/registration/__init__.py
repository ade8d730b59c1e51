"""Registration of the atlas to a scan, of contrasts to each other, and of a scan to the template."""
