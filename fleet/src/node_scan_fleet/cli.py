"""The command `node-scan-fleet`: puts a run together, and reports how it ended."""

import signal
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import suppress

from . import cluster, urls
from .driver import Driver
from .ledger import Ledger
from .listing import read_list
from .model import FleetError, Status, one_line
from .options import Options, parse
from .output import Output
from .scanner import Scanner
from .worker import Job

_FAILURES_SHOWN = 5


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(parse(arguments))
    except FleetError as error:
        _say(str(error))
    except (sqlite3.OperationalError, OSError) as error:
        _say(f"cannot keep temporary files: {error}; make room, or set TMPDIR")
    except KeyboardInterrupt:
        _say("interrupted; run the same command again to resume")
    return 2


def _run(options: Options) -> int:
    ledger = Ledger(read_list(options.inputs))
    scanner = Scanner.prepare(options.binary, options.scan_flags, options.indexes, options.threads)
    output = Output(urls.absolute(options.output))
    with output.opened(scanner.settings):
        ledger.restore(output.recover(), options.retry_failed)
        with cluster.connected(options.address, options.cpus, options.threads):
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            # If this process is killed, the table says which inputs it had yet to look at.
            output.put_inputs(ledger.tables())
            driver = Driver(Job(scanner, output, options.timeout), ledger, options.batch)
            try:
                driver.run(options.quiet)
            except (FleetError, KeyboardInterrupt):
                with suppress(FleetError):
                    output.put_inputs(ledger.tables())
                raise
            output.put_inputs(ledger.tables())
    failed = ledger.total - ledger.statuses()[Status.SCANNED]
    if not options.quiet:
        _report(ledger, driver, output, failed)
    return 1 if failed else 0


def _report(ledger: Ledger, driver: Driver, output: Output, failed: int) -> None:
    for failure in ledger.failures(_FAILURES_SHOWN):
        _say(f"{failure.input}: {failure.status}: {failure.error}")
    if failed > _FAILURES_SHOWN:
        _say(f"inputs.parquet names {_counted(failed - _FAILURES_SHOWN, 'more failure')}")
    if unlisted := ledger.unlisted():
        _say(f"inputs.parquet leaves out {_counted(unlisted, 'earlier input')} that this list does not have")
    work = _counted(driver.scans, "new scan")
    if driver.losses:
        work += f", {_counted(driver.losses, 'lost worker')}"
    _say(f"{_counted(ledger.total, 'input')}: {ledger.total - failed} scanned, {failed} failed ({work}) in {output}")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _say(message: str) -> None:
    printable = (letter if letter.isprintable() else ascii(letter)[1:-1] for letter in one_line(message))
    print("node-scan-fleet:", "".join(printable), file=sys.stderr)
