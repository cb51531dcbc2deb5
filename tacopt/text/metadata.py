"""What a file holds beside its ops."""

from typing import NamedTuple


class FileMetadata(NamedTuple):
    """A note on a module: the `{-# ... #-}` sections, where `dense_resource` keeps its bytes."""

    text: str
