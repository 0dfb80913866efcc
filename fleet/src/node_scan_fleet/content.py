"""Decides which inputs on disk are equal.

Two inputs get the same digest only if node-scan gives the same records for both. The rules follow `src/input/open.rs`
and `src/input/disk.rs` of the scanner. Where they are in doubt they tell inputs apart, which only costs a second scan.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from .model import Deadline, InputError, Status

_CHUNK_BYTES = 1 << 20
_GZIP_OR_ZSTD = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


def digest(path: Path, deadline: Deadline) -> str:
    """Returns a SHA-256 over everything that the records of the input depend on."""
    real = path.resolve(strict=True)
    if real.is_dir():
        return _hash(_folder_facts(real, deadline))
    return _hash(_file_facts(real, path.name, deadline))


def stamp(path: Path, deadline: Deadline) -> str:
    """Returns a value that changes whenever the input does, without reading any file."""
    mode = path.stat().st_mode
    if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
        raise InputError(Status.UNREADABLE, "it is neither a folder nor a regular file; save it to a file first")
    return _hash(_stat_facts(path.resolve(strict=True), deadline))[:32]


def is_asar(file: Path) -> bool:
    head = _head(file)
    return head.startswith(b"\x04\0\0\0") and head[16:18] == b'{"'


def _hash(facts: Iterator[object]) -> str:
    total = hashlib.sha256()
    for fact in facts:
        total.update(ascii(fact).encode() + b"\n")
    return total.hexdigest()


def _file_facts(file: Path, name: str, deadline: Deadline) -> Iterator[object]:
    yield "file", _file_hash(file, deadline)
    head = _head(file)
    if head.startswith(_GZIP_OR_ZSTD) or _is_tar(head):
        return
    asar = is_asar(file)
    if asar or head.startswith(_ZIP):
        # Such an archive gets a diagnostic if it is named like a tar. Nothing else of its name counts.
        yield "named-tar", name.endswith((".tgz", ".tar.gz", ".tar"))
    else:
        yield "name", name
    if asar and (unpacked := _unpacked(file)):
        yield from _folder_facts(unpacked, deadline)


def _folder_facts(root: Path, deadline: Deadline) -> Iterator[object]:
    yield "folder"
    for path, found in _walk(root, deadline):
        name = str(path.relative_to(root))
        try:
            if isinstance(found, OSError):
                raise found
            if stat.S_ISREG(found.st_mode):
                yield name, "file", _file_hash(path, deadline)
            elif stat.S_ISLNK(found.st_mode):
                # An absolute link into the folder works here, and is broken in a copy of the folder.
                target = os.readlink(path)  # noqa: PTH115 (Path.readlink would tidy the text)
                is_inside = Path(target).is_relative_to(root)
                yield name, "link", is_inside, str(Path(target).relative_to(root)) if is_inside else target
            else:
                yield name, "other", stat.S_IFMT(found.st_mode)
        except OSError as error:
            # The scan reports this entry in a diagnostic, and reads the rest.
            yield name, "unreadable", error.errno


def _stat_facts(real: Path, deadline: Deadline) -> Iterator[object]:
    def fact(found: os.stat_result) -> object:
        # Tools can set the time of modification back, but not the time of the inode's last change.
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    yield str(real), fact(real.stat())
    if folder := real if real.is_dir() else _unpacked(real):
        for path, found in _walk(folder, deadline):
            yield str(path), found.errno if isinstance(found, OSError) else fact(found)


def _walk(root: Path, deadline: Deadline) -> Iterator[tuple[Path, os.stat_result | OSError]]:
    """Yields all that lies under `root` in a fixed order. It follows no link."""
    waiting = sorted(root.iterdir())
    while waiting:
        deadline.remaining()
        path = waiting.pop()
        try:
            found = path.lstat()
            if stat.S_ISDIR(found.st_mode):
                waiting += sorted(path.iterdir())
            yield path, found
        except OSError as error:
            yield path, error


def _unpacked(file: Path) -> Path | None:
    """Returns the folder that node-scan would read together with an `.asar` at this real path."""
    folder = f"{file}.unpacked"
    # Unlike those of Path, these functions accept a name that has become too long.
    return Path(folder) if os.path.isdir(folder) and not os.path.islink(folder) else None  # noqa: PTH112, PTH114


def _is_tar(head: bytes) -> bool:
    checksum = sum(head[:148] + b" " * 8 + head[156:])
    spellings = tuple(form % checksum for form in (b"%06o\0", b"%06o \0", b"%07o\0"))
    return len(head) == 512 and head[148:156].startswith(spellings)


def _head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(512)


def _file_hash(file: Path, deadline: Deadline) -> str:
    total = hashlib.sha256()
    with file.open("rb", buffering=0) as opened:
        while chunk := opened.read(_CHUNK_BYTES):
            deadline.remaining()
            total.update(chunk)
    return total.hexdigest()
