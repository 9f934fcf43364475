"""gzip, in and out."""

import gzip
import io
import zlib
from typing import BinaryIO, cast

from rareclass._core.errors import TableError
from rareclass.tables import limits

GZIP_SIGNATURE = b"\x1f\x8b"
_USUAL_RATIO = 16


def unpack(data: bytes) -> bytes:
    """What lies beyond the usual size is measured before it is kept."""
    most = limits.MOST_GZIP_BYTES
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            start = stream.read(min(_USUAL_RATIO * len(data), most))
            while stream.read(2**20):
                limits.check_unpacked(stream.tell(), most)
            return start if stream.tell() == len(start) else gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"This gzip file is damaged: {error}.") from None


def packing(stream: BinaryIO) -> BinaryIO:
    # Without a name or a time, the same table gives the same bytes.
    return cast(BinaryIO, gzip.GzipFile("", "wb", 6, stream, mtime=0))
