"""Shows progress on stderr: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, total: int, quiet: bool) -> None:
        self._total = total
        self._logs = not quiet and not sys.stderr.isatty()
        self._bar = tqdm(total=total, unit=" inputs", leave=False, smoothing=0, disable=quiet or self._logs)
        self._start = self._last_line = time.monotonic()

    def show(self, done: int, failed: int, workers: int, losses: int) -> None:
        details = f"{failed} failed, {workers} workers" + (f", {losses} lost" if losses else "")
        self._bar.n = done
        self._bar.set_postfix_str(details)
        now = time.monotonic()
        if self._logs and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            print(f"{done} of {self._total} inputs in {now - self._start:.0f} s, {details}", file=sys.stderr)

    def close(self) -> None:
        self._bar.close()
