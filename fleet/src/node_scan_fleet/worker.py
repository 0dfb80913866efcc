"""Scans one batch of inputs. This is the code that runs in Ray's workers."""

import shutil
import socket
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from . import content, urls
from .model import BatchResult, Deadline, FleetError, Input, InputError, Miss, Outcome, Sighting, Status, one_line
from .output import Output
from .scanner import Scanner
from .scratch import scratch_folder
from .sources import open_source
from .tables import Spool

# A batch that passes either of these hands its remaining inputs back. That bounds what a lost worker costs.
_BATCH_SECONDS = 60
_BATCH_BYTES = 512 << 20


@dataclass(frozen=True)
class Job:
    """What all batches of a run have in common."""

    scanner: Scanner
    output: Output
    timeout: float


def scan_batch(job: Job, batch: str, inputs: list[Input], claim: Callable[[str], bool]) -> BatchResult:
    """Scans each input for whose content `claim` agrees, and puts the Parquet files into the staging folder."""
    job.scanner.verify()
    job.output.check_shared()
    result = BatchResult(batch)
    end = time.monotonic() + _BATCH_SECONDS
    try:
        with scratch_folder() as scratch, closing(Spool(scratch)) as spool:
            records, download = scratch / "records", scratch / "download"
            for item in inputs:
                if scan := _scan_input(job, item, claim, download, records, result):
                    spool.add(scan, records)
                if time.monotonic() > end or spool.size > _BATCH_BYTES:
                    break
            # If the binary was replaced in the meantime, some of these records may be those of the new one.
            job.scanner.verify()
            for record_type, file in spool.to_parquet():
                job.output.stage(batch, record_type, file)
                result.types.append(record_type)
    except OSError as error:
        raise FleetError(
            f"cannot write a temporary file on {socket.gethostname()}: {error}; make room, or set TMPDIR there"
        ) from None
    return result


def _scan_input(
    job: Job, item: Input, claim: Callable[[str], bool], download: Path, records: Path, result: BatchResult
) -> str | None:
    """Adds what became of one input to `result`. If its records are now in `records`, returns their scan."""
    deadline = Deadline(job.timeout)
    try:
        source = open_source(item.location, deadline)
        if source.stamp is not None and source.stamp == item.settled_stamp:
            result.unchanged.append(item.line)
            return None
        path = source.fetch(download)
        scan = content.digest(path, deadline)
        outcome = _run(job.scanner, scan, path, records, deadline) if claim(scan) else None
        source.check_unchanged()
    except InputError as error:
        result.misses.append(Miss(item.line, error.status, error.message))
        return None
    except urls.STORE_ERRORS as error:
        result.misses.append(Miss(item.line, Status.UNREADABLE, one_line(urls.explain(error, item.location))))
        return None
    finally:
        shutil.rmtree(download, ignore_errors=True)
    result.sightings.append(Sighting(item.line, urls.redact(item.location), source.stamp, scan))
    if outcome is None:
        return None
    result.outcomes.append(outcome)
    return scan if outcome.status == Status.SCANNED else None


def _run(scanner: Scanner, scan: str, path: Path, records: Path, deadline: Deadline) -> Outcome:
    start = time.monotonic()
    try:
        scanner.scan(path, records, deadline)
    except InputError as error:
        return Outcome(scan, error.status, error.message, time.monotonic() - start)
    return Outcome(scan, Status.SCANNED, None, time.monotonic() - start)
