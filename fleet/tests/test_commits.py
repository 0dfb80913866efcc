"""The output stays sound at whichever write a process dies. These tests play the driver's part without Ray."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest
from pyarrow import fs

import kit
from node_scan_fleet import tables, worker
from node_scan_fleet.claims import Claims
from node_scan_fleet.ledger import Ledger
from node_scan_fleet.listing import Listed
from node_scan_fleet.model import FleetError
from node_scan_fleet.output import Output
from node_scan_fleet.scanner import Scanner


class Killed(BaseException):
    pass


class DyingStore:
    """The local disk, until a number of writes are used up. A file that is being written then is left half done."""

    def __init__(self, writes: int) -> None:
        self.writes = writes

    def __getattr__(self, name: str) -> Callable[..., object]:
        method = getattr(fs.LocalFileSystem(), name)

        def call(path: str, *arguments: object, **options: object) -> object:
            self.writes -= name in ("open_output_stream", "move", "delete_file")
            if self.writes < 0:
                if name == "open_output_stream":
                    Path(path).write_bytes(b"PAR1")
                raise Killed
            return method(path, *arguments, **options)

        return call


@pytest.fixture(scope="module")
def scanner() -> Scanner:
    return Scanner.prepare(str(kit.BINARY), [], [], 1)


def run(scanner: Scanner, paths: list[Path], out: Path, batch_size: int = 1) -> int:
    """Runs or resumes, and returns the number of batches."""
    ledger, output, claims = Ledger(Listed(n, str(path)) for n, path in enumerate(paths)), Output(str(out)), Claims()
    batches = 0
    with output.opened(scanner.settings):
        ledger.restore(output.recover(), retry_failed=False)
        for scans in ledger.settled_scans():
            claims.settle(scans)
        first = output.next_number()
        while inputs := ledger.take(0, batch_size):
            batch = output.batch_name(first + batches)
            job = worker.Job(scanner, output, kit.PATIENCE)
            result = worker.scan_batch(job, batch, inputs, partial(claims.claim, batch))
            output.commit([result])
            ledger.record(inputs, result)
            batches += 1
        output.put_inputs(ledger.tables())
    return batches


def test_a_death_at_any_write_is_resumed(tmp_path: Path, scanner: Scanner) -> None:
    paths = [kit.tarball(tmp_path / f"p{n}.tgz", n) for n in (1, 2)]
    expected = kit.single_scans(paths)
    for writes in itertools.count():
        out = tmp_path / f"out{writes}"
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(Output, "_store", DyingStore(writes))
                run(scanner, paths, out)
            break
        except Killed:
            run(scanner, paths, out)
        assert kit.records_by_input(out) == expected, writes
    assert writes > 30


@pytest.mark.parametrize("lost", ["records/type=edge/*-00000001.parquet", "_fleet/commits/00000001-*"])
def test_a_batch_that_lost_a_file_is_scanned_again(tmp_path: Path, scanner: Scanner, lost: str) -> None:
    paths = [kit.tarball(tmp_path / f"p{n}.tgz", n) for n in (1, 2)]
    run(scanner, paths, tmp_path / "out")
    (file,) = (tmp_path / "out").glob(lost)
    file.unlink()
    run(scanner, paths, tmp_path / "out")
    assert kit.records_by_input(tmp_path / "out") == kit.single_scans(paths)


def test_small_inputs_share_files_and_large_ones_are_cut_into_parts(
    tmp_path: Path, scanner: Scanner, monkeypatch: pytest.MonkeyPatch
) -> None:
    paths = [kit.tarball(tmp_path / f"p{n}.tgz", n) for n in range(5)]
    assert run(scanner, paths, tmp_path / "small", batch_size=5) == 1
    assert len(list((tmp_path / "small/records/type=edge").glob("*-*.parquet"))) == 1

    monkeypatch.setattr(worker, "_BATCH_BYTES", 1)
    monkeypatch.setattr(tables, "_ROW_GROUP_BYTES", 1)
    assert run(scanner, paths, tmp_path / "large", batch_size=5) == 5
    assert kit.records_by_input(tmp_path / "large") == kit.single_scans(paths)


def test_a_worker_refuses_another_binary_and_an_output_that_it_does_not_share(tmp_path: Path) -> None:
    binary = kit.wrapper(tmp_path)
    job = worker.Job(Scanner.prepare(str(binary), [], [], 1), Output(str(tmp_path / "elsewhere")), 1)
    with pytest.raises(FleetError, match="must share the output"):
        worker.scan_batch(job, "batch", [], lambda _: True)
    binary.unlink()
    kit.wrapper(tmp_path, "true")
    with pytest.raises(FleetError, match="is not the file that the run started with"):
        worker.scan_batch(job, "batch", [], lambda _: True)


def test_a_worker_that_was_given_up_holds_no_claim() -> None:
    claims = Claims()
    assert [claims.claim("lost", "a"), claims.claim("other", "a")] == [True, False]
    claims.close("lost")
    assert [claims.claim("lost", "b"), claims.claim("other", "a"), claims.claim("other", "b")] == [False, True, True]
