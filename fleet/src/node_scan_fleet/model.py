"""The values and errors that pass between the driver, the workers and the output folder."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    """What became of an input. These are the words of the column `status`."""

    SCANNED = "scanned"
    FAILED = "failed"
    TIMEOUT = "timeout"
    UNREADABLE = "unreadable"
    CHANGED = "changed"
    WORKER_LOST = "worker-lost"
    PENDING = "pending"


class FleetError(Exception):
    """The run cannot go on. The message names the cause and the cure."""


class InputError(Exception):
    """One input cannot be scanned. The run goes on, and the input's row says why."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = one_line(message)


class Input(NamedTuple):
    """One line of the list, as a worker gets it."""

    line: int
    location: str
    """An absolute path, or a URL. It may hold credentials, so it is never written anywhere."""
    settled_stamp: str | None = None
    """If the input still has this stamp, an earlier run has its result already."""


class Sighting(NamedTuple):
    """Says which content a worker found at a location."""

    line: int
    key: str
    """The location without credentials, by which a later run knows it again."""
    stamp: str | None
    """A cheap value that changes when the content does, or None if the location has no such value."""
    scan: str
    """The digest of the content. It is the value of the column `scan`."""


class Miss(NamedTuple):
    """Says why a worker could not tell what content an input has. Each run tries such an input again."""

    line: int
    status: Status
    error: str


class Outcome(NamedTuple):
    """The result of scanning one content. It holds for all inputs that have this content."""

    scan: str
    status: Status
    error: str | None
    seconds: float | None


@dataclass
class BatchResult:
    """What a worker did with a batch. An input that is not named here was not started, and is handed out again."""

    batch: str
    unchanged: list[int] = field(default_factory=list)
    """The lines whose stamp was the settled one."""
    sightings: list[Sighting] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    """The record types for which the batch has a Parquet file."""


class Deadline:
    """The time that one input has for its download, its digest and its scan together."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.end = time.monotonic() + seconds

    def remaining(self) -> float:
        """Returns the seconds that are left, and raises the timeout if there are none."""
        left = self.end - time.monotonic()
        if left <= 0:
            raise self.error()
        return left

    def error(self) -> InputError:
        return InputError(Status.TIMEOUT, f"it took more than {self.seconds:g} s; raise --timeout")


def one_line(text: str) -> str:
    """Puts a message on one line, and escapes the bytes of file names that are not UTF-8."""
    return " ".join(text.encode(errors="backslashreplace").decode().split())
