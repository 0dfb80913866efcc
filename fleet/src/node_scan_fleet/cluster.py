"""Starts a private Ray on this machine, or connects to a cluster."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import ray
from ray._private import node, ray_constants

from . import watchdog
from .model import FleetError

_LOOPBACK = "127.0.0.1"
_OBJECT_STORE_BYTES = 128 << 20  # Only lists of inputs and of results pass through Ray, never records.


@contextmanager
def connected(address: str | None, cpus: int | None, threads: int) -> Iterator[None]:
    """Holds a connection to the cluster at `address`, or else to a new Ray with this number of CPUs."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        try:
            if address is None:
                _start(cpus)
            else:
                _connect(address)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).rstrip(". \n")
            if address is None:
                raise FleetError(f"cannot start Ray: {cause}; try a short RAY_TMPDIR, and see its logs there") from None
            raise FleetError(f"cannot connect to Ray at {address}: {cause}; check --address") from None
        # A cluster may yet get larger nodes, but a local Ray would wait for ever.
        if address is None and threads > ray.cluster_resources()["CPU"]:
            raise FleetError(f"there are fewer than {threads} cores to use; lower --threads")
        with watchdog.watching(str(ray.get_runtime_context().gcs_address)):
            yield
    finally:
        ray.shutdown()


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """Makes the Ray nodes that are started inside listen only on loopback, and ask no other host for anything."""
    # Ray swaps 127.0.0.1 for the machine's outer address, unless it is in its mode for a single machine.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    # Ray lowers the priority of its workers, and on a busy machine their scans would then run into the timeout.
    os.environ.setdefault("RAY_worker_niceness", "0")
    # Even with the dashboard and the usage statistics turned off, Ray starts the dashboard's process, which asks the
    # metadata addresses of three clouds where it runs. Ray has no setting for that, so the step is left out.
    with (
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        yield


def _start(cpus: int | None) -> None:
    # Whoever can talk to Ray can run code through it. A token for this one run keeps the machine's other users out.
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    with kept_to_this_machine():
        ray.init(
            "local",
            num_cpus=cpus,
            num_gpus=0,
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            logging_level=logging.CRITICAL,
            log_to_driver=False,
            _node_ip_address=_LOOPBACK,
        )


def _connect(address: str) -> None:
    if address != "auto":
        # Ray would try a wrong address for minutes.
        watchdog.knock(address, timeout=30)
    ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
