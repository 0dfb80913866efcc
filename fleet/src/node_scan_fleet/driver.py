"""Hands batches of inputs to Ray's workers, commits what comes back, and hands out again what was lost."""

import itertools
import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from . import urls
from .claims import Claims
from .ledger import Ledger
from .model import BatchResult, FleetError, Input, Miss, Outcome, Sighting, Status
from .progress import Progress
from .tables import BadRecordsError
from .worker import Job, scan_batch

# Nobody knows which input of a lost batch was to blame, if any. So its inputs go out again in ever smaller batches, of
# these sizes after the first, second and third loss. An input is given up only after it was lost twice on its own.
_SIZES_AFTER_LOSS = (32, 1, 1)
_SMALL_BATCH = 32


@dataclass(frozen=True)
class _Batch:
    name: str
    inputs: list[Input]
    losses: int


def _task(job: Job, batch: str, inputs: list[Input], claims: "ActorHandle[Any]") -> BatchResult:
    def claim(scan: str) -> bool:
        # While a task waits in `ray.get`, Ray gives its cores to another task, and too many scans would run at once.
        return bool(claims.claim.remote(batch, scan).future().result())

    return scan_batch(job, batch, inputs, claim)


class Driver:
    def __init__(self, job: Job, ledger: Ledger, batch_size: int) -> None:
        self.scans = 0
        """The number of scans that this run has committed."""
        self.losses = 0
        self._failed = 0
        self._job = job
        self._ledger = ledger
        self._batch_size = batch_size
        self._numbers = itertools.count(job.output.next_number())
        self._running: dict[ray.ObjectRef[BatchResult], _Batch] = {}
        # Ray must not repeat a task by itself, because each try needs a name and claims of its own.
        self._task = ray.remote(num_cpus=job.scanner.threads, max_retries=0)(_task)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._claims: Any = ray.remote(Claims).options(num_cpus=0, scheduling_strategy=here).remote()

    def run(self, quiet: bool) -> None:
        """Returns when each input has its result."""
        try:
            for scans in self._ledger.settled_scans():
                ray.get(self._claims.settle.remote(scans))
            with closing(Progress(self._ledger.total, quiet)) as progress:
                while self._running or self._ledger.waiting or self._ledger.reopen_unscanned():
                    workers = self._count_workers()
                    self._hand_out(max(workers, 1))
                    self._collect()
                    done = self._ledger.done + ray.get(self._claims.progress.remote())
                    progress.show(done, self._failed, workers, self.losses)
        except RayError as error:
            cause = "a process beside the driver died" if isinstance(error, RayActorError) else _last_line(error)
            raise FleetError(f"Ray failed: {cause}; run again to resume") from None

    def _count_workers(self) -> int:
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        cpus = (node["Resources"].get("CPU", 0) for node in nodes if node["Alive"])
        return sum(int(count) // self._job.scanner.threads for count in cpus)

    def _hand_out(self, workers: int) -> None:
        # A few batches more than there are workers keep those busy during a commit, and make an autoscaler add nodes.
        while self._ledger.waiting and len(self._running) < math.ceil(workers * 1.25):
            losses = self._ledger.most_losses()
            size = _SIZES_AFTER_LOSS[losses - 1] if losses else self._fresh_size(workers)
            inputs = self._ledger.take(losses, min(size, self._batch_size))
            batch = _Batch(self._job.output.batch_name(next(self._numbers)), inputs, losses)
            self._running[self._task.remote(self._job, batch.name, inputs, self._claims)] = batch

    def _fresh_size(self, workers: int) -> int:
        """Makes batches smaller towards the end of the run, so that all workers finish at about the same time."""
        smallest = min(_SMALL_BATCH, math.ceil(self._ledger.total / (8 * workers)))
        return max(smallest, self._ledger.waiting // (2 * workers))

    def _collect(self) -> None:
        """Waits up to a second for a batch to end, and then deals with all that have ended."""
        ray.wait(list(self._running), timeout=1)
        ready, _ = ray.wait(list(self._running), num_returns=len(self._running), timeout=0)
        finished: list[tuple[_Batch, BatchResult]] = []
        for task in ready:
            batch = self._running.pop(task)
            if result := self._result(batch, task):
                finished.append((batch, result))
        if finished:
            self._job.output.commit([result for _, result in finished])
        for batch, result in finished:
            self._ledger.record(batch.inputs, result)
            self._claims.settle.remote([outcome.scan for outcome in result.outcomes])
            ray.get(self._claims.close.remote(batch.name))
            self.scans += len(result.outcomes)
            self._failed += len(result.misses) + sum(outcome.error is not None for outcome in result.outcomes)

    def _result(self, batch: _Batch, task: "ray.ObjectRef[BatchResult]") -> BatchResult | None:
        """Returns what is to be committed for a batch that has ended, or None if its inputs wait again."""
        try:
            return ray.get(task)
        except RayTaskError as error:
            if isinstance(error.cause, FleetError):
                raise error.cause from None
            if isinstance(error.cause, BadRecordsError):
                return self._lose(batch, Status.FAILED, "node-scan wrote a line that is not JSON")
            if isinstance(error.cause, MemoryError):
                return self._lose(batch, Status.WORKER_LOST, "its worker ran out of memory; give the nodes more")
            raise FleetError(
                f"a worker failed: {_last_line(error)}; check that all nodes have the same node-scan-fleet"
            ) from None
        except RayError as error:
            cause = f"its worker died each time ({type(error).__name__}); it may need a node with more memory"
            return self._lose(batch, Status.WORKER_LOST, cause)

    def _lose(self, batch: _Batch, status: Status, cause: str) -> BatchResult | None:
        self.losses += 1
        if batch.losses < len(_SIZES_AFTER_LOSS):
            ray.get(self._claims.close.remote(batch.name))
            self._ledger.give_back(batch.inputs, lost=True)
            return None
        (item,) = batch.inputs
        held: list[str] = ray.get(self._claims.held_by.remote(batch.name))
        if not held:
            return BatchResult(batch.name, misses=[Miss(item.line, status, cause)])
        # The failure goes to the content, so that neither an equal input nor a resume costs more workers.
        sighting = Sighting(item.line, urls.redact(item.location), None, held[0])
        return BatchResult(batch.name, sightings=[sighting], outcomes=[Outcome(held[0], status, cause, None)])


def _last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]
