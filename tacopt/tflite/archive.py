"""The zip of labels and vocabularies that is appended to a model."""

import io
from typing import NamedTuple

from tacopt.limits import MAX_ARCHIVE_BYTES
from tacopt.tflite.errors import ModelError

#: How a file in a zip starts, and how the directory ends, which is all that an empty zip has.
_MARKS = (b"PK\x03\x04", b"PK\x05\x06")


class PackedFile(NamedTuple):
    name: str
    content: bytes
    date_time: tuple[int, int, int, int, int, int]
    compression: int
    permissions: int


class Archive(NamedTuple):
    files: tuple[PackedFile, ...]
    comment: bytes = b""


class _Tail(io.BytesIO):
    """The end of a file, from `start` on, with positions counted from the file's beginning."""

    def __init__(self, start: int) -> None:
        super().__init__()
        self._start = start

    def tell(self) -> int:
        return super().tell() + self._start

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        start = self._start if whence == io.SEEK_SET else 0
        return super().seek(position - start, whence) + self._start


def read_archive(tail: bytes) -> Archive | None:
    """The zip in the bytes that follow a model, if there is one."""
    if not any(mark in tail for mark in _MARKS):
        return None
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(tail)) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > MAX_ARCHIVE_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_ARCHIVE_BYTES} bytes")
            files = (
                PackedFile(
                    e.filename, archive.read(e), e.date_time, e.compress_type, e.external_attr
                )
                for e in entries
            )
            return Archive(tuple(files), archive.comment)
    except Exception as error:  # Each decompressor has its own.
        raise ModelError(f"the appended zip cannot be read: {error!s:.200}") from None


def archive_bytes(archive: Archive, start: int) -> bytes:
    """A zip's directory holds offsets into the whole file, so it depends on where it starts."""
    import warnings
    import zipfile

    tail = _Tail(start)
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(tail, "w") as output:
        output.comment = archive.comment
        for file in archive.files:
            entry = zipfile.ZipInfo(file.name, file.date_time)
            entry.compress_type, entry.external_attr = file.compression, file.permissions
            output.writestr(entry, file.content)
    return tail.getvalue()
