"""The output folder, and the order of writes that keeps it sound whenever a process dies.

    inputs.parquet                        one row for each listed input
    records/type=<type>/<batch>.parquet   the records
    _fleet/settings.json                  the binary and flags that all records are from
    _fleet/commits/<number>.json          what one batch found, and which files it has
    _fleet/staging/                       files on their way to one of the places above

Workers write only to the staging folder, so one that was given up for lost can do no harm. The driver moves the files
of a batch into `records`, and then writes the batch's commit. A run starts by deleting each file that has no commit.
Nothing here needs more of a store than that a single file appears whole or not at all.
"""

import json
import os
import re
import shutil
import socket
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as parquet
from pyarrow import fs

from . import columns, urls
from .model import BatchResult, FleetError, Outcome, Sighting, Status
from .scanner import Settings
from .scratch import locked

# This must rise when the columns, the digests or the commits change, so that a resume does not mix two layouts.
_LAYOUT = 1
_PARALLEL_REQUESTS = 16
_BATCH_FILE = re.compile(r"[0-9a-f]{12}-\d{8}\.parquet")


@dataclass(frozen=True)
class Output:
    location: str
    run: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    """Tells this run's files from those of all other runs."""

    def batch_name(self, number: int) -> str:
        return f"{self.run}-{number:08}"

    @contextmanager
    def opened(self, settings: Settings) -> Iterator[None]:
        """Takes the folder over for this run, unless it holds something else."""
        with ExitStack() as stack:
            with self._explained():
                names = {info.base_name for info in self._list("")}
                if names and "_fleet" not in names:
                    raise FleetError(f"{self} holds other files; give a new or empty folder")
                self._make_folders("_fleet/commits", "_fleet/staging")
                if not urls.is_url(self.location):
                    try:
                        stack.enter_context(locked(Path(self.location, "_fleet/lock"), os.O_RDWR | os.O_CREAT))
                    except BlockingIOError:
                        raise FleetError(f"another run is writing to {self}; wait for it, or end it") from None
                wanted = {"layout": _LAYOUT, **asdict(settings)}
                if self._list("_fleet/commits"):
                    self._check_settings(wanted)
                # An object store has no lock. There, an older run stops when it finds that its marker is gone.
                self._delete(info.path for info in self._list("_fleet/staging"))
                self._write(self._marker, b"")
                self._put("_fleet/settings.json", json.dumps(wanted, indent=2).encode())
                self._put_empty_partitions()
            yield

    def recover(self) -> Iterator[BatchResult]:
        """Yields the batches that earlier runs committed, oldest first, and then deletes the files of all others."""
        with self._explained(), ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            unclaimed = {info.path for info in self._list("records", recursive=True)}
            commits = sorted(info.path for info in self._list("_fleet/commits"))
            for start in range(0, len(commits), _PARALLEL_REQUESTS):
                paths = commits[start : start + _PARALLEL_REQUESTS]
                for path, result in zip(paths, pool.map(self._read_commit, paths), strict=True):
                    files = {self._record_file(result.batch, kind) for kind in result.types} if result else set()
                    if result and files <= unclaimed:
                        unclaimed -= files
                        yield result
                    else:
                        # The commit is damaged, or one of its files is gone. Its inputs are scanned again.
                        self._delete([path])
            self._delete(path for path in unclaimed if _BATCH_FILE.fullmatch(path.rpartition("/")[2]))

    def next_number(self) -> int:
        """Returns the number from which this run counts its batches, so that commits sort by their age."""
        with self._explained():
            numbers = [info.base_name[:8] for info in self._list("_fleet/commits")]
        return 1 + max((int(number) for number in numbers if number.isdecimal()), default=0)

    def check_shared(self) -> None:
        """Makes sure that a worker sees the folder that the driver opened."""
        with self._explained():
            if not self._store.get_file_info(self._path(self._marker)).is_file:
                raise FleetError(
                    f"{socket.gethostname()} does not find this run in {self}; "
                    "all nodes must share the output, and only one run may write to it"
                )

    def stage(self, batch: str, record_type: str, file: Path) -> None:
        with self._explained(), file.open("rb") as source, self._create(_staged(batch, record_type)) as target:
            shutil.copyfileobj(source, target)

    def commit(self, results: list[BatchResult]) -> None:
        """Makes the staged records of these batches part of the output."""
        self.check_shared()
        with self._explained(), ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            list(pool.map(self._commit, [result for result in results if result.sightings]))

    def put_inputs(self, tables: Iterable[pa.Table]) -> None:
        self.check_shared()
        staged = f"_fleet/staging/{self.run}.inputs"
        with self._explained():
            with self._create(staged) as file, parquet.ParquetWriter(file, columns.INPUTS, compression="zstd") as out:
                for table in tables:
                    out.write_table(table)
            self._store.move(self._path(staged), self._path("inputs.parquet"))

    def __str__(self) -> str:
        return urls.redact(self.location)

    def _commit(self, result: BatchResult) -> None:
        for record_type in result.types:
            if record_type not in columns.FIELDS:
                self._make_folders(_partition(record_type))
            staged = self._path(_staged(result.batch, record_type))
            self._store.move(staged, self._record_file(result.batch, record_type))
        commit = [result.batch, result.types, result.sightings, result.outcomes]
        self._put(f"_fleet/commits/{result.batch[-8:]}-{self.run}.json", json.dumps(commit).encode())

    def _read_commit(self, path: str) -> BatchResult | None:
        text = self._read(path)
        try:
            batch, types, sightings, outcomes = json.loads(text)
            return BatchResult(
                batch,
                sightings=[Sighting(*sighting) for sighting in sightings],
                outcomes=[Outcome(scan, Status(status), error, seconds) for scan, status, error, seconds in outcomes],
                types=types,
            )
        except (ValueError, TypeError):
            return None

    def _check_settings(self, wanted: dict[str, object]) -> None:
        try:
            saved = dict(json.loads(self._read(self._path("_fleet/settings.json"))))
        except (FileNotFoundError, ValueError, TypeError):
            raise FleetError(f"_fleet/settings.json in {self} is lost or damaged; give a new folder") from None
        causes = {
            "layout": "another release of node-scan-fleet",
            "binary_sha256": "another node-scan binary",
            "flags": f"other flags ({' '.join(saved.get('flags', [])) or 'none'})",
            "index_sha256": "other --index files",
        }
        for name, cause in causes.items():
            if saved.get(name) != wanted[name]:
                raise FleetError(f"{self} was written with {cause}; use the same again, or give a new folder")

    def _put_empty_partitions(self) -> None:
        """Gives each known type a file without rows, as a query fails if its pattern matches no file."""
        for record_type in columns.FIELDS:
            self._make_folders(_partition(record_type))
            empty = pa.BufferOutputStream()
            parquet.write_table(columns.schema(record_type).empty_table(), empty)
            self._put(f"{_partition(record_type)}/empty.parquet", empty.getvalue().to_pybytes())

    @property
    def _store(self) -> fs.FileSystem:
        return urls.locate(self.location)[0]

    @property
    def _marker(self) -> str:
        return f"_fleet/staging/{self.run}.run"

    def _path(self, name: str) -> str:
        return f"{urls.locate(self.location)[1]}/{name}".rstrip("/")

    def _record_file(self, batch: str, record_type: str) -> str:
        return self._path(f"{_partition(record_type)}/{batch}.parquet")

    def _list(self, name: str, recursive: bool = False) -> list[fs.FileInfo]:
        return self._store.get_file_info(fs.FileSelector(self._path(name), allow_not_found=True, recursive=recursive))

    def _make_folders(self, *names: str) -> None:
        for name in names:
            self._store.create_dir(self._path(name))

    def _delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._store.delete_file(path)

    def _read(self, path: str) -> bytes:
        with self._store.open_input_stream(path, compression=None) as stream:
            return stream.read()

    @contextmanager
    def _create(self, name: str) -> Iterator[pa.NativeFile]:
        with self._store.open_output_stream(self._path(name), compression=None) as stream:
            yield stream
        if not urls.is_url(self.location):
            # Without this, a power cut could keep a commit and lose the content of its files.
            with Path(self._path(name)).open("ab") as written:
                os.fsync(written)

    def _write(self, name: str, data: bytes) -> None:
        with self._create(name) as stream:
            stream.write(data)

    def _put(self, name: str, data: bytes) -> None:
        """Writes a file whole or not at all."""
        staged = f"_fleet/staging/{uuid.uuid4().hex}"
        self._write(staged, data)
        self._store.move(self._path(staged), self._path(name))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except urls.STORE_ERRORS as error:
            cause = urls.explain(error, self.location)
            raise FleetError(f"cannot use {self}: {cause}; check that it can be written to, and run again") from None


def _partition(record_type: str) -> str:
    return f"records/type={quote(record_type, safe='')}"


def _staged(batch: str, record_type: str) -> str:
    return f"_fleet/staging/{batch}.{quote(record_type, safe='')}"
