"""Turns the NDJSON of many scans into one Parquet file for each record type, with little of it in memory."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.json as arrow_json
import pyarrow.parquet as parquet

from . import columns

_ROW_GROUP_BYTES = 16 << 20
_TYPE_START = len(b'{"type":"')


class BadRecordsError(Exception):
    """Some scan of the batch wrote a line that is not JSON."""


class Spool:
    """Collects the lines of a batch on disk, sorted by type. In each line, the scan takes the place of the type."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[bytes, BinaryIO] = {}

    @property
    def size(self) -> int:
        return sum(file.tell() for file in self._files.values())

    def add(self, scan: str, records: Path) -> None:
        start = b'{"scan":"' + scan.encode()
        with records.open("rb") as lines:
            for line in lines:
                end = line.find(b'"', _TYPE_START)
                record_type = line[_TYPE_START:end]
                if record_type not in self._files:
                    self._files[record_type] = (self._folder / f"{len(self._files)}.ndjson").open("w+b")
                self._files[record_type].write(start + line[end:])

    def to_parquet(self) -> Iterator[tuple[str, Path]]:
        """Yields each record type with its file, which is valid until the next one is asked for."""
        target = self._folder / "part.parquet"
        for name, file in self._files.items():
            record_type = name.decode(errors="replace")
            file.seek(0)
            with parquet.ParquetWriter(target, columns.schema(record_type), compression="zstd") as writer:
                while lines := file.readlines(_ROW_GROUP_BYTES):
                    writer.write_table(_table(record_type, lines))
            yield record_type, target

    def close(self) -> None:
        for file in self._files.values():
            file.close()


def _table(record_type: str, lines: list[bytes]) -> pa.Table:
    schema = columns.schema(record_type)
    text = b"".join(lines)
    known = schema.remove(schema.get_field_index("extra"))
    try:
        table = arrow_json.read_json(
            pa.BufferReader(text),  # type: ignore[arg-type]
            arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            arrow_json.ParseOptions(explicit_schema=known, unexpected_field_behavior="error"),
        )
    except pa.ArrowInvalid:
        # Some line has a field that the schema lacks. Only the slower way can keep it.
        fields = columns.record_fields(record_type)
        return pa.Table.from_pylist([_row(line, fields) for line in lines], schema)
    return table.append_column("extra", pa.nulls(len(table), pa.string()))


def _row(line: bytes, fields: dict[str, pa.DataType]) -> dict[str, object]:
    """Puts each field into its column, and also into `extra` if the column cannot hold all of it."""
    start, _, rest = line.partition(b",")
    try:
        record: dict[str, object] = json.loads(b"{" + rest)
    except ValueError:
        raise BadRecordsError from None
    row = {name: _fitting(record.get(name), kind) for name, kind in fields.items()}
    extra = {name: value for name, value in record.items() if name not in row or row[name] != value}
    row["scan"] = json.loads(start + b"}")["scan"]
    row["extra"] = json.dumps(extra, separators=(",", ":")) if extra else None
    return row


def _fitting(value: object, kind: pa.DataType) -> object:
    """Returns the part of a value that a column of this kind can hold."""
    match value:
        case dict() if isinstance(kind, pa.StructType):
            return {field.name: _fitting(value[field.name], field.type) for field in kind if field.name in value}
        case list() if isinstance(kind, pa.ListType):
            return [_fitting(item, kind.value_type) for item in value]
        case bool():
            fits = kind == pa.bool_()
        case int():
            fits = kind in (pa.int64(), pa.float64()) and abs(value) < 2**53
        case float():
            fits = kind == pa.float64()
        case _:
            fits = isinstance(value, str) and kind == pa.string()
    return value if fits else None
