"""Quick gzip without a name or a time, so that the same content gives the same file."""

from isal import igzip

_LEVEL = 1  # a low one, since saving time matters more than size


def gzipped(content: bytes | bytearray | memoryview) -> bytes:
    return igzip.compress(content, _LEVEL, mtime=0)
