"""What the tests share: generated inputs, a stand-in for the binary, and readers for the output."""

import io
import json
import os
import re
import select
import subprocess
import sys
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

PROJECT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("NODE_SCAN", PROJECT / "target/debug/node-scan")).absolute()
PATIENCE = 600
"""The seconds after which a test that hangs is given up. No test waits for this time to pass."""

Row = dict[str, Any]


def write(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def package_files(number: int) -> dict[str, str]:
    """Returns a package whose records differ from those of each other number. Some have a script or a syntax error."""
    manifest: Row = {"name": f"p{number}", "version": f"1.0.{number}"}
    files = {"index.js": f"require('child_process').exec('echo {number}'); require('./lib');", "lib.js": "eval(a)"}
    if number % 3 == 0:
        manifest["scripts"] = {"postinstall": "node lib.js"}
    if number % 7 == 0:
        files["broken.js"] = "let = = 1"
    return files | {"package.json": json.dumps(manifest)}


def tarball(path: Path, number: int) -> Path:
    with tarfile.open(path, "w:gz") as archive:
        for name, text in package_files(number).items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


def asar(path: Path, unpacked_code: str) -> Path:
    """Writes an archive whose one file lies in the folder beside it."""
    header = json.dumps({"files": {"a.js": {"size": len(unpacked_code), "unpacked": True}}}).encode()
    header += b" " * (-len(header) % 4)
    sizes = (4, len(header) + 8, len(header) + 4, len(header))
    write(Path(f"{path}.unpacked"), {"a.js": unpacked_code})
    path.write_bytes(b"".join(size.to_bytes(4, "little") for size in sizes) + header)
    return path


def wrapper(folder: Path, script: str = "") -> Path:
    """Returns a program that logs its `$input`, runs `script` in `folder`, and then becomes `$real`, the scanner."""
    path = folder / "wrapper"
    path.write_text(f"""#!/usr/bin/env bash
input=${{!#}} real='{BINARY}'
cd '{folder}'
if [[ $input != */empty ]]; then
  echo "$input" >> scanned.log
  {script}
fi
exec "$real" "$@"
""")
    path.chmod(0o755)
    return path


def take_log(folder: Path) -> list[str]:
    """Returns the names of the inputs that the wrapper got since the last call."""
    log = folder / "scanned.log"
    names = sorted(Path(line).name for line in log.read_text().splitlines()) if log.exists() else []
    log.unlink(missing_ok=True)
    return names


@contextmanager
def pipe(path: Path) -> Iterator[int]:
    """Opens a named pipe, through which a test and a wrapper can wait for each other."""
    os.mkfifo(path)
    handle = os.open(path, os.O_RDWR)
    try:
        yield handle
    finally:
        os.close(handle)


def wait_for_numbers(handle: int, driver: subprocess.Popen[str]) -> list[int]:
    """Returns the numbers that a wrapper writes to a pipe, and fails if the driver ends before that."""
    exit_handle = os.pidfd_open(driver.pid)
    ready, _, _ = select.select([handle, exit_handle], [], [], PATIENCE)
    os.close(exit_handle)
    assert handle in ready, driver.communicate(timeout=1)
    return [int(word) for word in os.read(handle, 100).split()]


@contextmanager
def started(
    folder: Path, inputs: Iterable[object], *flags: object, env: dict[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    """Starts the command in `folder`. Unless the flags say otherwise, it writes to `out` there."""
    (folder / "list.txt").write_text("".join(f"{item}\n" for item in inputs))
    command = [sys.executable, "-m", "node_scan_fleet", "list.txt", "-o", "out", "--binary", BINARY, *flags]
    with subprocess.Popen(list(map(str, command)), cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def fleet(
    folder: Path, inputs: Iterable[object], *flags: object, status: int = 0, env: dict[str, str] | None = None
) -> str:
    """Runs the command to its end, checks the exit status, and returns stderr."""
    with started(folder, inputs, *flags, env=env) as process:
        said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == status, said
    return said


def query(sql: str) -> list[Row]:
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        rows: list[Row] = database.sql(sql).to_arrow_table().to_pylist()
    return rows


def recipes(out: Path) -> list[str]:
    """Returns the fleet's queries as they stand in the docs, pointed at the folder `out`."""
    blocks = re.findall(r"```sql fleet\n(.*?)```", (PROJECT / "docs/recipes.md").read_text(), re.DOTALL)
    return [block.replace("'out/", f"'{out}/") for block in blocks]


def input_rows(out: Path) -> list[Row]:
    return query(f"FROM '{out}/inputs.parquet'")


def records_by_input(out: Path) -> dict[str, list[str]]:
    """Rebuilds the records of each input from Parquet, in the form that `single_scan` gives."""
    by_scan: dict[str, list[str]] = {}
    for partition in (out / "records").iterdir():
        for row in query(f"FROM '{partition}/*.parquet'"):
            scan, extra = row.pop("scan"), json.loads(row.pop("extra") or "{}")
            by_scan.setdefault(scan, []).append(json.dumps(_without_nulls(row) | extra, sort_keys=True))
    return {row["input"]: sorted(by_scan.get(row["scan"], [])) for row in input_rows(out)}


def run_binary(*arguments: str | Path, binary: Path = BINARY) -> bytes:
    return subprocess.run([binary, *arguments], check=True, capture_output=True).stdout


def single_scan(path: Path, binary: Path = BINARY) -> list[str]:
    lines = run_binary("scan", path, binary=binary).splitlines()
    return sorted(json.dumps(json.loads(line), sort_keys=True) for line in lines)


def single_scans(paths: Iterable[Path]) -> dict[str, list[str]]:
    return {str(path): single_scan(path) for path in paths}


def stored_scans(out: Path) -> int:
    return len(query(f"FROM '{out}/records/type=summary/*.parquet'"))


def _without_nulls(value: Any) -> Any:  # noqa: ANN401
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
