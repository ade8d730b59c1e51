"""Quick gzip without a name or a time, so that the same content gives the same file."""

from isal import igzip, isal_zlib

_LEVEL = 1  # a low one, since saving time matters more than size
_GZIP_WINDOW = 31  # zlib's number for its largest window with a gzip header


def gzipped(content: bytes | bytearray | memoryview) -> bytes:
    return igzip.compress(content, _LEVEL, mtime=0)


class GzipSink:
    """A file that can only be written to, and keeps no more than what it has packed. GzipFile would offer to seek."""

    def __init__(self) -> None:
        self._packer, self._parts = isal_zlib.compressobj(_LEVEL, wbits=_GZIP_WINDOW), list[bytes]()

    def write(self, content: bytes) -> int:
        self._parts.append(self._packer.compress(content))
        return len(content)

    def flush(self) -> None:
        """Nothing leaves before `packed`."""

    def packed(self) -> bytes:
        return b"".join([*self._parts, self._packer.flush()])
