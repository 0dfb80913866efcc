"""Ends the driver in an orderly way if Ray's head is gone.

Ray's own calls block while the head is away, and after a minute Ray ends the process with the exit status 1. Here that
status would say that the run is complete.
"""

import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

_SECONDS_BETWEEN_TRIES = 5
_PATIENCE_SECONDS = 45


def knock(address: str, timeout: float) -> None:
    """Raises an OSError unless something listens at this host:port, and a ValueError if it is no such address."""
    url = urlsplit(f"//{address}")
    if "://" in address or not url.hostname or not url.port:
        raise ValueError("it is neither auto nor the host:port of a cluster's head")
    socket.create_connection((url.hostname, url.port), timeout).close()


@contextmanager
def watching(address: str) -> Iterator[None]:
    stop = threading.Event()
    threading.Thread(target=_watch, args=(address, stop), daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _watch(address: str, stop: threading.Event) -> None:
    last_answer = time.monotonic()
    while not stop.wait(_SECONDS_BETWEEN_TRIES):
        try:
            knock(address, _SECONDS_BETWEEN_TRIES)
            last_answer = time.monotonic()
        except OSError:
            if time.monotonic() - last_answer > _PATIENCE_SECONDS:
                print(f"node-scan-fleet: Ray's head at {address} is gone; run again to resume", file=sys.stderr)
                os._exit(2)
