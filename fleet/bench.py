"""Measures what the fleet costs over `xargs -P2` on the same inputs, and sizes a run of a million from that.

Both sides use two cores and one thread for each scan. They take turns, and each ratio is taken within a round.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pyarrow.parquet as parquet

CORES = 2
MILLION = 1_000_000


@dataclass(frozen=True)
class Round:
    """The wall times of one round, in seconds."""

    xargs: float
    fleet: float
    start_up: float
    resume: float


def find_tarballs(folder: Path, count: int) -> list[Path]:
    """Returns up to `count` gzip files, spread evenly over the folder."""

    def is_gzip(file: Path) -> bool:
        with file.open("rb") as opened:
            return opened.read(2) == b"\x1f\x8b"

    found = sorted(file.absolute() for file in folder.rglob("*") if file.is_file() and is_gzip(file))
    return found if len(found) <= count else [found[n * len(found) // count] for n in range(count)]


def timed(command: list[str], lines: list[str]) -> float:
    start = time.perf_counter()
    if subprocess.run(command, input="\n".join(lines), text=True).returncode != 0:
        sys.exit(f"bench: {' '.join(command)} failed; give a folder of tarballs that can all be scanned")
    return time.perf_counter() - start


def run_round(binary: str, inputs: list[Path], scratch: Path, xargs_first: bool) -> Round:
    def xargs() -> float:
        words = [word for n, path in enumerate(inputs) for word in ("-o", f"{scratch}/xargs/{n}.ndjson", str(path))]
        return timed(["xargs", f"-P{CORES}", "-n3", "-d", "\n", binary, "scan", "-q", "-j1"], words)

    def fleet(paths: list[Path], out: str) -> float:
        flags = ["-q", f"--cpus={CORES}", f"--binary={binary}", f"--output={scratch / out}"]
        return timed([sys.executable, "-m", "node_scan_fleet", "-", *flags], [str(path) for path in paths])

    (scratch / "xargs").mkdir(parents=True)
    # One empty file for each worker gives a run that is all start-up and shut-down.
    empty = [scratch / f"{n}.js" for n in range(CORES)]
    for file in empty:
        file.touch()
    start_up = fleet(empty, "start-up")
    if xargs_first:
        plain, whole = xargs(), fleet(inputs, "fleet")
    else:
        whole, plain = fleet(inputs, "fleet"), xargs()
    return Round(plain, whole, start_up, fleet(inputs, "fleet"))


def count_records(scratch: Path, inputs: int) -> int:
    """Returns the number of records, after checking that both sides did the same work."""
    lines = sum(file.read_bytes().count(b"\n") for file in (scratch / "xargs").iterdir())
    rows = sum(parquet.read_metadata(file).num_rows for file in (scratch / "fleet/records").glob("*/*"))
    if lines != rows:
        sys.exit(f"bench: xargs wrote {lines} records and the fleet {rows}; are some of the {inputs} tarballs equal?")
    return rows


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def report(rounds: list[Round], inputs: list[Path], scratch: Path) -> None:
    def row(label: str, values: list[float], unit: str, digits: int = 1) -> None:
        print(f"| {label} | {median(values):.{digits}f}{unit} | {min(values):.{digits}f} to {max(values):.{digits}f} |")

    count, size = len(inputs), sum(path.stat().st_size for path in inputs) / 1e6
    per_input = 1000 * CORES / count
    print(f"{count} tarballs of {size:.0f} MB, {count_records(scratch, count)} records, {len(rounds)} rounds\n")
    print("| | median | range |\n|---|--:|--:|")
    row("`xargs -P2`", [r.xargs for r in rounds], " s")
    row("the fleet", [r.fleet for r in rounds], " s")
    row("of that, starting and stopping Ray", [r.start_up for r in rounds], " s")
    row("a resume with nothing to do", [r.resume for r in rounds], " s")
    row("fleet ÷ `xargs`", [r.fleet / r.xargs for r in rounds], "", 2)
    row("fleet ÷ `xargs`, without the start", [(r.fleet - r.start_up) / r.xargs for r in rounds], "", 2)
    row("one core's time for an input, `xargs`", [r.xargs * per_input for r in rounds], " ms")
    row("what the fleet adds to that", [(r.fleet - r.start_up - r.xargs) * per_input for r in rounds], " ms")

    core_hours = median(r.fleet - r.start_up for r in rounds) * CORES / count * MILLION / 3600
    gigabytes = MILLION / count / 1000
    print("\n| a million such packages | |\n|---|--:|")
    print(f"| tarballs to read | {size * gigabytes:.0f} GB |")
    print(f"| core-hours | {core_hours:.1f} |")
    for cores in (16, 64):
        print(f"| on {cores} cores | {core_hours * 60 / cores:.0f} min |")
    print(f"| the output folder | {megabytes(scratch / 'fleet') * gigabytes:.1f} GB |")
    print(f"| the same records as NDJSON | {megabytes(scratch / 'xargs') * gigabytes:.0f} GB |")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path, help="a folder with npm tarballs at any depth, such as ~/.npm")
    flags.add_argument("--binary", default=os.environ.get("NODE_SCAN", "node-scan"), help="a release build")
    flags.add_argument("--count", type=int, default=600, help="the most tarballs to take (default: 600)")
    flags.add_argument("--rounds", type=int, default=3, help="(default: 3)")
    options = flags.parse_args()
    inputs = find_tarballs(options.folder, options.count)
    if not inputs or options.rounds < 1 or not shutil.which(options.binary):
        flags.error("it needs a folder with tarballs, at least one round, and a node-scan binary")
    for path in inputs:
        path.read_bytes()  # The side that goes first must not pay for filling the page cache.
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [run_round(options.binary, inputs, Path(scratch, str(n)), n % 2 == 0) for n in range(options.rounds)]
        report(rounds, inputs, Path(scratch, "0"))


if __name__ == "__main__":
    main()
