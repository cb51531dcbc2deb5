"""Records to flatbuffer bytes. Tables come first, so that weights can be streamed after them."""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tacopt.tflite.schema import Field, Kind, Layout, Record, layout, numbers

#: Kernels load weights with vector instructions, and may read this far past the last one.
ALIGNMENT = 16

_CHUNK = 1 << 24
_INLINE = (Kind.SCALAR, Kind.TAG)
_UNSIGNED = struct.Struct("<I")


class Blob(NamedTuple):
    """Bytes that are written after the tables: as a byte vector, or by their offset in a scalar."""

    data: bytes | memoryview
    repeats: int = 1

    @property
    def size(self) -> int:
        return len(self.data) * self.repeats

    def chunks(self) -> Iterator[bytes | memoryview]:
        if self.repeats == 1:
            yield from (self.data[at : at + _CHUNK] for at in range(0, len(self.data), _CHUNK))
            return
        step = max(_CHUNK // len(self.data), 1)
        for done in range(0, self.repeats, step):
            yield bytes(self.data) * min(step, self.repeats - done)


class _Shape(NamedTuple):
    """Where the fields lie in every table that has the same ones."""

    vtable: int
    packer: struct.Struct
    fields: list[tuple[Field, int]]
    alignment: int


class Encoder:
    def __init__(self, layouts: Callable[[Any], Layout] = layout) -> None:
        self._layouts = layouts
        self._out = bytearray()
        self._shapes: dict[tuple[str, ...], _Shape] = {}
        self._vtables: dict[bytes, int] = {}
        self._blobs: list[tuple[Field, int, Blob]] = []

    def encode(self, table: str, record: Record, identifier: bytes = b"") -> list[Blob]:
        """The parts of the file, in order."""
        self._out += bytes(4) + identifier
        self._point(0, self._table(self._layouts(table), record))
        parts, end = [], len(self._out)
        for field, at, blob in sorted(self._blobs, key=lambda entry: entry[0].kind is Kind.SCALAR):
            prefix = _UNSIGNED.pack(blob.size) if field.kind is Kind.BYTES else b""
            start = end + len(prefix) + -(end + len(prefix)) % ALIGNMENT
            if prefix:
                self._point(at, start - len(prefix))
            else:
                struct.pack_into(f"<{field.format}", self._out, at, start)
            parts += [Blob(prefix.rjust(start - end, b"\0")), blob]
            end = start + blob.size
        return [Blob(memoryview(self._out)), *parts, Blob(bytes(ALIGNMENT if parts else 0))]

    def _point(self, at: int, target: int) -> None:
        _UNSIGNED.pack_into(self._out, at, target - at)

    def _align_body(self, alignment: int) -> int:
        """Pad so that what follows a 4-byte header is aligned, and return the header's place."""
        self._out += bytes(-(len(self._out) + 4) % max(alignment, 4))
        return len(self._out)

    def _table(self, table: Layout, record: Record) -> int:
        fields = table.fields
        names = [name for name, value in record.items() if _is_set(value, fields[name])]
        key = (table.name, *names)
        if key not in self._shapes:
            self._shapes[key] = self._shape([fields[name] for name in names])
        shape = self._shapes[key]
        start = self._align_body(shape.alignment)
        inline = [_inline(field, record[field.name]) for field, _ in shape.fields]
        self._out += shape.packer.pack(start - shape.vtable, *inline)
        for field, offset in shape.fields:
            value = record[field.name]
            if isinstance(value, Blob):
                self._blobs.append((field, start + offset, value))
            elif field.kind not in _INLINE:
                self._point(start + offset, self._child(field, value, record))
        return start

    def _shape(self, fields: list[Field]) -> _Shape:
        formats = {f: f.format if f.kind in _INLINE else "I" for f in fields}
        sizes = {field: struct.calcsize(f"<{format}") for field, format in formats.items()}
        offsets = [0] * max((field.slot + 1 for field in fields), default=0)
        placed, end = [], 4
        for field in sorted(fields, key=lambda field: (-sizes[field], field.slot)):
            placed.append((field, end))
            offsets[field.slot] = end
            end += sizes[field]
        vtable = struct.pack(f"<{len(offsets) + 2}H", 2 * len(offsets) + 4, end, *offsets)
        if vtable not in self._vtables:
            self._vtables[vtable] = self._align_body(2)
            self._out += vtable
        packer = struct.Struct("<i" + "".join(formats[field] for field, _ in placed))
        return _Shape(self._vtables[vtable], packer, placed, max(sizes.values(), default=4))

    def _child(self, field: Field, value: Any, record: Record) -> int:
        match field.kind:
            case Kind.TABLE:
                return self._table(self._layouts(field.target), value)
            case Kind.UNION:
                return self._table(self._layouts(record[f"{field.name}_type"]), value)
            case Kind.STRING:
                return self._string(value)
            case Kind.BYTES:
                return self._vector(len(value), bytes(value), ALIGNMENT)
            case Kind.SCALARS:
                body = struct.pack(f"<{len(value)}{field.format}", *value)
                return self._vector(len(value), body, struct.calcsize(f"<{field.format}"))
        start = self._vector(len(value), bytes(4 * len(value)))
        for index, child in enumerate(value, 1):
            if field.kind is Kind.STRINGS:
                self._point(start + 4 * index, self._string(child))
            else:
                self._point(start + 4 * index, self._table(self._layouts(field.target), child))
        return start

    def _string(self, text: str) -> int:
        data = text.encode(errors="surrogateescape")
        return self._vector(len(data), data + b"\0")

    def _vector(self, count: int, body: bytes, alignment: int = 4) -> int:
        start = self._align_body(alignment)
        self._out += _UNSIGNED.pack(count) + body
        return start


def _is_set(value: Any, field: Field) -> bool:
    # A float is always written, since -0.0 compares equal to a default of 0.
    return value is not None and (value != field.default or isinstance(value, float))


def _inline(field: Field, value: Any) -> Any:
    if field.kind is Kind.TAG:
        return numbers(field.target).get(value, value)
    return value if field.kind is Kind.SCALAR and not isinstance(value, Blob) else 0
