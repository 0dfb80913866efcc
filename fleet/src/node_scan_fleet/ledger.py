"""The driver's account of all inputs. It is built anew for each run, from the list and the commits."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from . import columns, urls
from .listing import Listed
from .model import BatchResult, FleetError, Input, Status

_ROWS_AT_ONCE = 20_000

_TABLES = """
CREATE TABLE listed (
    line INTEGER PRIMARY KEY, input TEXT, location TEXT, key TEXT,
    state TEXT DEFAULT 'waiting',  -- Then 'running', and at last 'done'.
    losses INTEGER DEFAULT 0,      -- How many workers were lost while they had this input.
    stamp TEXT, scan TEXT,
    status TEXT, error TEXT        -- These two are set for a miss. All other inputs share the outcome of their scan.
);
CREATE INDEX queue ON listed (losses DESC, line) WHERE state = 'waiting';
CREATE TABLE earlier (key TEXT PRIMARY KEY, stamp TEXT, scan TEXT) WITHOUT ROWID;
CREATE TABLE outcomes (scan TEXT PRIMARY KEY, status TEXT, error TEXT, seconds REAL) WITHOUT ROWID;
CREATE VIEW inputs AS
SELECT line, input, scan,
    CASE WHEN state = 'done' THEN coalesce(listed.status, outcomes.status, 'pending') ELSE 'pending' END AS status,
    CASE WHEN state = 'done' THEN coalesce(listed.error, outcomes.error) END AS error,
    seconds
FROM listed LEFT JOIN outcomes USING (scan);
"""


class Failure(NamedTuple):
    input: str
    status: str
    error: str


class Ledger:
    def __init__(self, listed: Iterable[Listed]) -> None:
        # A database without a name lies in a temporary file, so that a million inputs need little memory.
        self._database = sqlite3.connect("", isolation_level=None)
        self._database.executescript(f"PRAGMA journal_mode = OFF; {_TABLES} BEGIN;")
        self._database.executemany(
            "INSERT INTO listed (line, input, location, key) VALUES (?, ?, ?, ?)", map(_listed_row, listed)
        )
        self.total = self._count("listed")
        self.waiting = self.total
        self.done = 0

    def restore(self, commits: Iterable[BatchResult], retry_failed: bool) -> None:
        """Takes in what earlier runs found. Each input still waits, since its content may have changed."""
        run, many = self._database.execute, self._database.executemany
        for commit in commits:
            many("REPLACE INTO earlier VALUES (?, ?, ?)", (sighting[1:] for sighting in commit.sightings))
            for outcome in commit.outcomes:
                if run("SELECT 1 FROM outcomes WHERE scan = ? AND status = 'scanned'", [outcome.scan]).fetchone():
                    if outcome.status == Status.SCANNED:
                        raise FleetError("two runs wrote the same records to the output at once; give a new folder")
                elif outcome.status == Status.SCANNED or not retry_failed:
                    run("REPLACE INTO outcomes VALUES (?, ?, ?, ?)", outcome)
        run("""UPDATE listed SET (stamp, scan) = (
                   SELECT stamp, scan FROM earlier JOIN outcomes USING (scan) WHERE earlier.key = listed.key
               ) WHERE key IN (SELECT key FROM earlier)""")

    def settled_scans(self) -> Iterator[list[str]]:
        rows = self._database.execute("SELECT scan FROM outcomes")
        while some := rows.fetchmany(_ROWS_AT_ONCE):
            yield [scan for (scan,) in some]

    def most_losses(self) -> int:
        """Returns the highest number of losses among the waiting inputs."""
        return int(self._database.execute("SELECT max(losses) FROM listed WHERE state = 'waiting'").fetchone()[0])

    def take(self, losses: int, limit: int) -> list[Input]:
        """Hands out the first waiting inputs that have this number of losses."""
        query = "SELECT line, location, stamp FROM listed WHERE state = 'waiting' AND losses = ? ORDER BY line LIMIT ?"
        inputs = [Input(*row) for row in self._database.execute(query, [losses, limit])]
        self._database.executemany("UPDATE listed SET state = 'running' WHERE line = ?", (item[:1] for item in inputs))
        self.waiting -= len(inputs)
        return inputs

    def record(self, inputs: list[Input], result: BatchResult) -> None:
        """Takes in a committed batch. Those of its inputs that the worker did not get to wait again."""
        many = self._database.executemany
        many("UPDATE listed SET state = 'done' WHERE line = ?", zip(result.unchanged))
        many(
            "UPDATE listed SET state = 'done', scan = ? WHERE line = ?",
            ((sighting.scan, sighting.line) for sighting in result.sightings),
        )
        many(
            "UPDATE listed SET state = 'done', scan = NULL, status = ?, error = ? WHERE line = ?",
            ((miss.status, miss.error, miss.line) for miss in result.misses),
        )
        many("REPLACE INTO outcomes VALUES (?, ?, ?, ?)", result.outcomes)
        self.done += len(inputs) - self.give_back(inputs, lost=False)

    def give_back(self, inputs: list[Input], lost: bool) -> int:
        """Lets those of these inputs that are not done wait again, and returns their number."""
        count = self._database.executemany(
            "UPDATE listed SET state = 'waiting', losses = losses + ? WHERE line = ? AND state = 'running'",
            ((lost, item.line) for item in inputs),
        ).rowcount
        self.waiting += count
        return count

    def reopen_unscanned(self) -> int:
        """Lets inputs wait again that left their scan to an equal input, which then changed or vanished."""
        count = self._database.execute(
            """UPDATE listed SET state = 'waiting', stamp = NULL, scan = NULL
               WHERE state = 'done' AND status IS NULL AND scan NOT IN (SELECT scan FROM outcomes)"""
        ).rowcount
        self.waiting += count
        self.done -= count
        return count

    def tables(self) -> Iterator[pa.Table]:
        """Yields the rows of `inputs.parquet`."""
        rows = self._database.execute("SELECT * FROM inputs ORDER BY line")
        while some := rows.fetchmany(_ROWS_AT_ONCE):
            yield pa.table([list(column) for column in zip(*some, strict=True)], schema=columns.INPUTS)

    def statuses(self) -> Counter[Status]:
        rows = self._database.execute("SELECT status, count(*) FROM inputs GROUP BY status")
        return Counter({Status(status): count for status, count in rows})

    def failures(self, limit: int) -> list[Failure]:
        query = "SELECT input, status, error FROM inputs WHERE error IS NOT NULL ORDER BY line LIMIT ?"
        return [Failure(*row) for row in self._database.execute(query, [limit])]

    def unlisted(self) -> int:
        """Returns how many inputs of earlier runs are not in this run's list."""
        return self._count("earlier WHERE key NOT IN (SELECT key FROM listed)")

    def _count(self, rows: str) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def _listed_row(listed: Listed) -> tuple[int, str, str, str]:
    location = urls.absolute(listed.text)
    return listed.line, urls.redact(listed.text), location, urls.redact(location)
