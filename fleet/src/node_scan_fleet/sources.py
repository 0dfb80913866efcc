"""Brings an input to the worker's disk, from a path or from an object store."""

import os
from pathlib import Path, PurePosixPath
from typing import Protocol, cast

import pyarrow as pa
from pyarrow import fs

from . import content, urls
from .model import Deadline, InputError, Status

_CHUNK_BYTES = 32 << 20


class Source(Protocol):
    stamp: str | None
    """Changes when the content does. It is None if only reading the content can tell."""

    def fetch(self, scratch: Path) -> Path:
        """Returns the path to scan. A download goes into the new folder `scratch`."""

    def check_unchanged(self) -> None:
        """Raises an InputError if the path from `fetch` no longer has the content of the stamp."""


def open_source(location: str, deadline: Deadline) -> Source:
    if not urls.is_url(location):
        # The list is UTF-8, whatever the locale of this node is.
        return _Local(Path(os.fsdecode(location.encode())), deadline)
    store, path = urls.locate(location)
    try:
        # Most inputs are objects, and trying that first saves a request for each.
        return _Object(store, path, deadline)
    except OSError:
        kind = store.get_file_info(path).type
        if kind == fs.FileType.Directory:
            return _Prefix(store, path, deadline)
        if kind == fs.FileType.NotFound:
            raise InputError(Status.UNREADABLE, "the store has no such object or prefix") from None
        raise


def _changed() -> InputError:
    return InputError(Status.CHANGED, "it changed while it was read; run again when nothing writes to it")


class _Local:
    """A file or folder that is scanned where it lies."""

    def __init__(self, path: Path, deadline: Deadline) -> None:
        self.path = path
        self.deadline = deadline
        self.stamp: str | None = content.stamp(path, deadline)

    def fetch(self, scratch: Path) -> Path:
        return self.path

    def check_unchanged(self) -> None:
        if content.stamp(self.path, Deadline(self.deadline.seconds)) != self.stamp:
            raise _changed()


class _Object:
    """An object in a store, of which a copy is scanned."""

    def __init__(self, store: fs.FileSystem, path: str, deadline: Deadline) -> None:
        self.store = store
        self.path = path
        self.deadline = deadline
        self.opened = store.open_input_file(path)
        self.stamp = _stamp(self.opened)

    def fetch(self, scratch: Path) -> Path:
        scratch.mkdir()
        file = _inside(scratch, self.path.rpartition("/")[2])
        _download(self.opened, file, self.deadline)
        # A large object comes in several requests, which may have got parts of different versions.
        if file.stat().st_size > _CHUNK_BYTES and _stamp(self.store.open_input_file(self.path)) != self.stamp:
            raise _changed()
        if content.is_asar(file):
            # The tag of the archive says nothing about the files beside it.
            self.stamp = None
            if self.store.get_file_info(f"{self.path}.unpacked").type == fs.FileType.Directory:
                _Prefix(self.store, f"{self.path}.unpacked", self.deadline).fetch(Path(f"{file}.unpacked"))
        return file

    def check_unchanged(self) -> None:
        """Nothing else writes to the copy."""


class _Prefix:
    """All objects under a prefix, of which a copy is scanned as a folder."""

    def __init__(self, store: fs.FileSystem, path: str, deadline: Deadline) -> None:
        self.store = store
        self.path = path
        self.deadline = deadline
        self.stamp: str | None = None

    def fetch(self, scratch: Path) -> Path:
        scratch.mkdir()
        for info in self.store.get_file_info(fs.FileSelector(self.path, recursive=True)):
            target = _inside(scratch, info.path.removeprefix(self.path).lstrip("/"))
            (target.parent if info.is_file else target).mkdir(parents=True, exist_ok=True)
            if info.is_file:
                _download(self.store.open_input_file(info.path), target, self.deadline)
        return scratch

    def check_unchanged(self) -> None:
        """Nothing else writes to the copy."""


def _stamp(opened: pa.NativeFile) -> str | None:
    tag = cast("dict[str, bytes]", opened.metadata()).get("ETag")
    return f"{opened.size()} {tag.decode()}" if tag else None


def _download(opened: pa.NativeFile, target: Path, deadline: Deadline) -> None:
    with opened, target.open("xb") as copy:
        while chunk := opened.read(_CHUNK_BYTES):
            deadline.remaining()
            copy.write(chunk)


def _inside(folder: Path, key: str) -> Path:
    if ".." in PurePosixPath(key).parts:
        raise InputError(Status.UNREADABLE, f"the key {key} leaves its prefix; rename that object")
    return folder / key
