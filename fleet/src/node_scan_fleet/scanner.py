"""Runs the node-scan binary."""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from .model import Deadline, FleetError, InputError, Status


@dataclass(frozen=True)
class Settings:
    """All that the records depend on, other than the input. One output folder has one value of this."""

    binary_sha256: str
    flags: list[str]
    index_sha256: list[str]


@dataclass(frozen=True)
class Scanner:
    binary: Path
    indexes: list[Path]
    threads: int
    settings: Settings

    @staticmethod
    def prepare(binary: str, flags: list[str], indexes: list[Path], threads: int) -> "Scanner":
        """Finds the binary, and tries it on an empty folder, so that a wrong flag does not fail every input."""
        found = shutil.which(binary)
        if found is None:
            raise FleetError(f"there is no program {binary}; install node-scan, or name it with --binary")
        path, indexes = Path(found).absolute(), [index.absolute() for index in indexes]
        scanner = Scanner(path, indexes, threads, Settings(_sha256(path), flags, [_sha256(index) for index in indexes]))
        with tempfile.TemporaryDirectory() as scratch:
            empty, records = Path(scratch, "empty"), Path(scratch, "records")
            empty.mkdir()
            try:
                scanner.scan(empty, records, Deadline(600))
            except InputError as error:
                raise FleetError(
                    f"{binary} cannot scan an empty folder: {error.message}; check it and the flags"
                ) from None
        return scanner

    def verify(self) -> None:
        """Makes sure that this machine has the same binary and indexes as the driver had at its start."""
        expected = [self.settings.binary_sha256, *self.settings.index_sha256]
        for file, sha256 in zip([self.binary, *self.indexes], expected, strict=True):
            if _sha256(file) != sha256:
                raise FleetError(
                    f"{file} on {socket.gethostname()} is not the file that the run started with; "
                    "put the same file at that path on every node"
                )

    def scan(self, path: Path, records: Path, deadline: Deadline) -> None:
        """Writes the whole stream of records to the file `records`, or raises an InputError."""
        done = self._run(path, records, deadline)
        if done.returncode < 0:
            # The signal may have had nothing to do with this input, as when the machine ran short of memory.
            done = self._run(path, records, deadline)
        if done.returncode < 0:
            name = signal.strsignal(-done.returncode)
            raise InputError(Status.FAILED, f"node-scan was twice ended by a signal ({name}); it may need more memory")
        if done.returncode != 0:
            # Equal inputs share this message, so it must not name one of them.
            said = done.stderr.replace(os.fsencode(path), b"the input").decode(errors="replace").strip()
            raise InputError(Status.FAILED, said[:1000] or f"node-scan exited with {done.returncode}")
        _check_whole(records)

    def _run(self, path: Path, records: Path, deadline: Deadline) -> subprocess.CompletedProcess[bytes]:
        command = [str(self.binary), "scan", "--quiet", f"--threads={self.threads}", *self.settings.flags]
        command += [*(f"--index={index}" for index in self.indexes), str(path)]
        try:
            with records.open("wb") as out:
                return subprocess.run(
                    command, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.PIPE, timeout=deadline.remaining()
                )
        except subprocess.TimeoutExpired:
            raise deadline.error() from None
        except OSError as error:
            raise FleetError(
                f"cannot run {self.binary} on {socket.gethostname()}: {error.strerror}; check the file and TMPDIR there"
            ) from None


def _check_whole(records: Path) -> None:
    """A stream is whole if it ends with its summary, and that counts the lines before it."""
    before, last = -1, b""
    with records.open("rb") as lines:
        for line in lines:
            if not line.startswith(b'{"type":"'):
                raise InputError(Status.FAILED, "node-scan wrote a line that is no record")
            before, last = before + 1, line
    if not (last.startswith(b'{"type":"summary",') and last.endswith(b"}\n") and b'"records":%d,' % before in last):
        raise InputError(Status.FAILED, "the records were cut short: no summary that counts them ends the stream")


def _sha256(file: Path) -> str:
    try:
        found = file.stat()
        return _cached_sha256(file, found.st_ino, found.st_ctime_ns)
    except OSError as error:
        raise FleetError(
            f"cannot read {file} on {socket.gethostname()}: {error.strerror}; it must be at that path on every node"
        ) from None


@lru_cache
def _cached_sha256(file: Path, inode: int, changed: int) -> str:
    """Hashes a file once for each state that it is in. The last two arguments only serve as the cache's key."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
