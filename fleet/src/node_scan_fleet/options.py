"""The flags of the command line."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from .model import FleetError

_SCAN_FLAGS = {"include": "glob", "exclude": "glob", "emit": "types", "feature": "name=value"}


@dataclass(frozen=True)
class Options:
    inputs: str
    output: str
    address: str | None
    binary: str
    cpus: int | None
    threads: int
    timeout: int
    batch: int
    retry_failed: bool
    quiet: bool
    indexes: list[Path]
    scan_flags: list[str]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FleetError(f"{message}; see --help")


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1000000")
    return int(text)


def parser() -> argparse.ArgumentParser:
    flags = _Parser(
        prog="node-scan-fleet",
        description="Scans many inputs on Ray, and writes their records as Parquet. Run it again to resume.",
        epilog="Exit status: 0 if all inputs were scanned, 1 if some were not, 2 if the run could not go on.",
        allow_abbrev=False,
    )
    add = flags.add_argument
    add("inputs", metavar="list", help="a file with a path or an object-store URL on each line, or - for stdin")
    add("-o", "--output", required=True, metavar="folder", help="the folder or URL to write to")
    binary = os.environ.get("NODE_SCAN") or "node-scan"
    add("--binary", default=binary, metavar="file", help="the scanner (default: $NODE_SCAN, or node-scan on PATH)")
    place = flags.add_mutually_exclusive_group().add_argument
    place("--address", metavar="host:port", help="use this Ray cluster, or with auto the one that this machine is in")
    place("--cpus", type=_count, metavar="n", help="the cores that the local Ray uses (default: all)")
    add("--threads", type=_count, default=1, metavar="n", help="the cores that each scan gets (default: 1)")
    add("--timeout", type=_count, default=900, metavar="seconds", help="the time for each input (default: 900)")
    add("--batch", type=_count, default=2000, metavar="n", help="the most inputs in one batch (default: 2000)")
    add("--retry-failed", action="store_true", help="scan again what failed in earlier runs")
    add("-q", "--quiet", action="store_true", help="show no progress and no closing lines")
    add("--version", action="version", version=f"%(prog)s {version('node-scan-fleet')}")
    passed = flags.add_argument_group("flags that are passed on to node-scan, and may be repeated").add_argument
    for name, value in _SCAN_FLAGS.items():
        passed(f"--{name}", action="append", default=[], metavar=value)
    passed("--index", action="append", default=[], type=Path, dest="indexes", metavar="file")
    return flags


def parse(arguments: Sequence[str] | None) -> Options:
    values = vars(parser().parse_args(arguments))
    scan_flags = [f"--{name}={value}" for name in _SCAN_FLAGS for value in values.pop(name)]
    return Options(**values, scan_flags=scan_flags)
