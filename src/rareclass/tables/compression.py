"""gzip, in and out."""

import gzip
import io
import zlib
from typing import BinaryIO, cast

from rareclass._core.errors import TableError
from rareclass.tables import limits

GZIP_SIGNATURE = b"\x1f\x8b"


def unpack(data: bytes) -> bytes:
    """The content is measured before any of it is kept."""
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while stream.read(2**20):
                limits.check_unpacked(stream.tell(), limits.MOST_GZIP_BYTES)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"This gzip file is damaged: {error}.") from None


def packing(stream: BinaryIO) -> BinaryIO:
    # Without a name or a time, the same table gives the same bytes.
    return cast(BinaryIO, gzip.GzipFile("", "wb", 6, stream, mtime=0))
