"""Workers, nodes and drivers die in the middle of a run, and the rows are still those of single scans."""

import fcntl
import os
import select
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster

import kit

Packages = dict[str, list[str]]


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Packages:
    """300 different packages and 30 copies, each with the records that a single scan gives."""
    folder = tmp_path_factory.mktemp("packages")
    paths = [
        kit.tarball(folder / f"p{n}.tgz", n) if n % 5 else kit.write(folder / f"p{n}", kit.package_files(n))
        for n in range(300)
    ]
    paths += [Path(shutil.copy(folder / f"p{n}.tgz", folder / f"copy{n}.tgz")) for n in range(1, 300, 10)]
    return kit.single_scans(paths)


@pytest.mark.parametrize("victim", ["worker", "node"])
def test_a_loss_on_the_second_node_loses_and_repeats_nothing(
    tmp_path: Path, cluster: Cluster, packages: Packages, victim: str
) -> None:
    # The second node stops in its 30th scan. With batches of 20 it has then finished one, and is halfway through the
    # next. The head waits for the test's lock, so it cannot take that work away.
    script = """
    if [[ -z $SECOND_NODE ]]; then
      flock --shared gate true
    elif [[ $(wc -l < second.log) == 29 ]]; then
      echo >> second.log
      echo $PPID $$ > stopped
      read -r < never
    else
      echo >> second.log
    fi"""
    (tmp_path / "second.log").touch()
    flags = "--address", cluster.address, "--batch", 20, "--binary", kit.wrapper(tmp_path, script)
    second = cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", env_vars={"SECOND_NODE": "1"})
    try:
        with (
            (tmp_path / "gate").open("w") as gate,
            kit.pipe(tmp_path / "stopped") as stopped,
            kit.pipe(tmp_path / "never"),
        ):
            fcntl.flock(gate, fcntl.LOCK_EX)
            with kit.started(tmp_path, packages, *flags) as driver:
                worker, scanner = kit.wait_for_numbers(stopped, driver)
                scanner_exit = os.pidfd_open(scanner)
                if victim == "worker":
                    os.kill(worker, signal.SIGKILL)
                else:
                    cluster.remove_node(second, allow_graceful=False)
                fcntl.flock(gate, fcntl.LOCK_UN)
                said = driver.communicate(timeout=kit.PATIENCE)[1]
            assert select.select([scanner_exit], [], [], kit.PATIENCE)[0], "the scanner outlived its worker"
            os.close(scanner_exit)
    finally:
        if second in cluster.worker_nodes:
            cluster.remove_node(second)

    assert driver.returncode == 0, said
    assert "330 inputs: 330 scanned, 0 failed (300 new scans, " in said
    assert "lost worker" in said
    assert kit.records_by_input(tmp_path / "out") == packages
    assert kit.stored_scans(tmp_path / "out") == 300
    # Only the ten scans of the unfinished batch ran twice.
    assert sum(count > 1 for count in Counter(kit.take_log(tmp_path)).values()) == 10


def test_a_killed_driver_is_resumed(tmp_path: Path, on_cluster: tuple[str, str], packages: Packages) -> None:
    some = dict(list(packages.items())[:60])
    script = "if [[ $input == */p47.tgz ]] && mkdir once; then echo $$ > stopped; read -r < go; fi"
    flags = *on_cluster, "--batch", 5, "--binary", kit.wrapper(tmp_path, script)
    with kit.pipe(tmp_path / "stopped") as stopped, kit.pipe(tmp_path / "go") as go:
        with kit.started(tmp_path, some, *flags) as driver:
            kit.wait_for_numbers(stopped, driver)
            assert "another run is writing" in kit.fleet(tmp_path, some, *flags, status=2)
        os.write(go, b"\n")
        not_read = kit.query(kit.recipes(tmp_path / "out")[1])
        assert [row["problem"] for row in not_read] == ["pending"] * 60
        committed = 5 * len(list((tmp_path / "out/_fleet/commits").iterdir()))
        assert 0 < committed < 60

        assert f"({60 - committed} new scans)" in kit.fleet(tmp_path, some, *flags)
    assert kit.records_by_input(tmp_path / "out") == some
    assert kit.stored_scans(tmp_path / "out") == 60


def test_an_input_that_kills_its_workers_fails_alone(tmp_path: Path, on_cluster: tuple[str, str]) -> None:
    paths = [kit.tarball(tmp_path / f"p{n}.tgz", n) for n in range(40)]
    flags = *on_cluster, "--binary", kit.wrapper(tmp_path, "[[ $input == */p3.tgz ]] && kill -KILL $PPID $$")
    kit.fleet(tmp_path, paths, *flags, status=1)
    (failed,) = (row for row in kit.input_rows(tmp_path / "out") if row["status"] != "scanned")
    assert (failed["input"], failed["status"]) == (str(paths[3]), "worker-lost")
    assert kit.records_by_input(tmp_path / "out") == kit.single_scans(paths) | {str(paths[3]): []}
    assert kit.take_log(tmp_path).count("p3.tgz") == 4

    kit.fleet(tmp_path, paths, *flags, status=1)
    assert kit.take_log(tmp_path) == []


def test_a_lost_head_is_not_taken_for_a_complete_run() -> None:
    program = """
import socket, threading
from node_scan_fleet import watchdog
watchdog._SECONDS_BETWEEN_TRIES = watchdog._PATIENCE_SECONDS = 0.01
with socket.socket() as not_listening:
    not_listening.bind(("127.0.0.1", 0))
    with watchdog.watching(f"127.0.0.1:{not_listening.getsockname()[1]}"):
        threading.Event().wait()"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=kit.PATIENCE)
    assert done.returncode == 2
    assert done.stderr.endswith("is gone; run again to resume\n")
