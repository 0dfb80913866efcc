"""Gives a batch a temporary folder, and removes those that killed workers left behind with their downloads."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "node-scan-fleet-batch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields an empty folder. It is locked while in use, and the system lifts the lock if the process dies."""
    for other in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), locked(other):
            shutil.rmtree(other)
    # The folder gets its name only once it is locked, so that no other worker takes it for an abandoned one.
    fresh = Path(tempfile.mkdtemp())
    folder = fresh.with_name(_PREFIX + fresh.name)
    with locked(fresh):
        fresh.rename(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def locked(path: Path, flags: int = os.O_RDONLY | os.O_DIRECTORY) -> Iterator[None]:
    """Holds the lock of a path, or raises BlockingIOError if another process has it."""
    handle = os.open(path, flags, 0o666)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
