"""Lets only one worker scan each content. One instance runs as a Ray actor beside the driver."""

import sqlite3


class Claims:
    def __init__(self) -> None:
        # A database without a name lies in a temporary file, so that a million claims need little memory.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE settled (scan TEXT PRIMARY KEY) WITHOUT ROWID")
        self._holders: dict[str, str] = {}
        self._started: dict[str, int] = {}
        self._closed: set[str] = set()

    def claim(self, batch: str, scan: str) -> bool:
        """Returns whether the batch is to scan this content, because nobody else has done or is doing that."""
        # A worker that was given up for lost may still be alive. Its results are ignored, so it must hold nothing.
        if batch in self._closed:
            return False
        self._started[batch] = self._started.get(batch, 0) + 1
        if scan in self._holders or self._database.execute("SELECT 1 FROM settled WHERE scan = ?", [scan]).fetchone():
            return False
        self._holders[scan] = batch
        return True

    def settle(self, scans: list[str]) -> None:
        """Notes that these contents have a committed outcome."""
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO settled VALUES (?)", zip(scans))

    def held_by(self, batch: str) -> list[str]:
        return [scan for scan, holder in self._holders.items() if holder == batch]

    def close(self, batch: str) -> None:
        """Ends a batch. Whatever it held that is not settled can be claimed again."""
        self._closed.add(batch)
        self._started.pop(batch, None)
        for scan in self.held_by(batch):
            del self._holders[scan]

    def progress(self) -> int:
        """Returns how many inputs the running batches have behind them."""
        return sum(self._started.values()) - len(self._started)
