"""Starts the Ray cluster that the tests share. It listens only on loopback, and keeps its files to itself."""

import os
import secrets
import tempfile
from collections.abc import Iterator

import pytest
from ray.cluster_utils import Cluster

from node_scan_fleet.cluster import kept_to_this_machine


def pytest_configure() -> None:
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", RAY_USAGE_STATS_ENABLED="0")


@pytest.fixture(scope="session")
def cluster() -> Iterator[Cluster]:
    """A head with one CPU. Ray's sockets need a shorter path than pytest's own folders have."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, kept_to_this_machine():
        os.environ.update(RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex(32))
        # Ray must not end workers because other programs fill the machine, nor give up on a node that is only slow.
        config = {"memory_monitor_refresh_ms": 0, "health_check_timeout_ms": 60_000}
        head = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False, "_system_config": config}
        started = Cluster(initialize_head=True, head_node_args=head)
        yield started
        started.shutdown()


@pytest.fixture
def on_cluster(cluster: Cluster) -> tuple[str, str]:
    return "--address", cluster.address
