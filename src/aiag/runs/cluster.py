"""Serve a run's models from Ray workers.

Only model calls travel. The rules, the store and the limits stay with the driver, so a budget
holds across the cluster, and a lost worker costs no more than the calls that it had in hand.
"""

import asyncio
import io
import math
import pickle
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from aiag.errors import InputError, NoAnswerError, require_extra
from aiag.models import LM, Reply, Request
from aiag.runs.private_ray import import_ray, joined, restore_proxy

T = TypeVar("T")

MAX_WORKERS = 1024
START_SECONDS = 300
# A call that has outlived so many workers is probably what kills them.
TRIES = 3


@asynccontextmanager
async def spread(
    debate: T, address: bool | str, workers: int | None
) -> AsyncIterator[tuple[T, int]]:
    """Start the workers. Yield a copy of the debates that uses them, and their number."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"there must be 1 to {MAX_WORKERS:,} Ray workers, not {workers}")
    require_extra("ray", "A run on Ray", "ray")
    import_ray(address)
    pool = _Pool()
    debate = _with_remote_models(debate, pool)
    if not pool.models:
        raise InputError("Ray spreads model calls, and no seat of this debate holds a model")
    with joined(address):
        try:
            yield debate, await pool.start(workers)
        finally:
            await pool.stop()


class ModelWorker:
    """Lives in a Ray process, where each model is opened once."""

    def __init__(self, models: list[LM]) -> None:
        restore_proxy()
        self._models = models

    async def identities(self) -> list[dict[str, Any]]:
        return [lm.identity() for lm in self._models]

    async def ask(self, model: int, request: Request) -> Reply:
        return await self._models[model].ask(request)


@dataclass(eq=False)
class _Worker:
    actor: Any
    load: int = 0


class _Pool:
    def __init__(self) -> None:
        self.models: list[LM] = []
        self.identities: list[dict[str, Any]] = []
        self._actors: list[Any] = []
        self._ready: list[_Worker] = []
        self._starting: set[asyncio.Task[None]] = set()
        self._resources: dict[str, float] = {}

    async def start(self, workers: int | None) -> int:
        import ray

        listed = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = [node["Resources"] for node in listed if node["Alive"]]
        workers, self._resources = allocate_workers(nodes, workers)
        for _ in range(workers):
            self._start_worker()
        await self._least_busy()  # The others join as they come up.
        return workers

    async def stop(self) -> None:
        import ray

        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)
        for actor in self._actors:
            ray.kill(actor)

    async def ask(self, model: int, request: Request) -> Reply:
        from ray.exceptions import OutOfMemoryError, RayActorError

        for _ in range(TRIES):
            worker = await self._least_busy()
            worker.load += 1
            try:
                reply: Reply = await _result(worker.actor.ask.remote(model, request))
                return reply
            except (RayActorError, OutOfMemoryError):
                self._replace(worker)
            finally:
                worker.load -= 1
        raise NoAnswerError(f"{TRIES} Ray workers died on one call: they may be short of memory")

    def _replace(self, worker: _Worker) -> None:
        import ray

        if worker in self._ready:
            self._ready.remove(worker)
            ray.kill(worker.actor)
            self._start_worker()

    def _start_worker(self) -> None:
        import ray

        kind: Any = ray.remote(ModelWorker)
        options = {"max_concurrency": 4096, "scheduling_strategy": "SPREAD", **self._resources}
        self._actors.append(kind.options(**options).remote(self.models))
        self._starting.add(asyncio.create_task(self._admit(self._actors[-1])))

    async def _admit(self, actor: Any) -> None:
        """Accept a worker unless it would answer differently, as on another kind of device."""
        identities = await _result(actor.identities.remote())
        self.identities = self.identities or identities
        if identities != self.identities:
            raise InputError(
                f"Ray's workers differ: {identities} against {self.identities}. "
                "Set the device, dtype and revision."
            )
        self._ready.append(_Worker(actor))

    async def _least_busy(self) -> _Worker:
        from ray.exceptions import RayError

        while True:
            for task in [task for task in self._starting if task.done()]:
                if not isinstance(task.exception(), RayError):
                    task.result()
                self._starting.remove(task)
            if self._ready:
                return min(self._ready, key=lambda worker: worker.load)
            if not self._starting:
                raise NoAnswerError("no Ray worker could start: is aiag installed on every node?")
            done, _ = await asyncio.wait(
                self._starting, timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if not done:
                raise NoAnswerError(f"Ray found no room for a worker in {START_SECONDS} seconds")


def allocate_workers(
    nodes: list[dict[str, float]], workers: int | None
) -> tuple[int, dict[str, float]]:
    """Return the number of workers and each one's resources: by default a GPU or a node."""
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    nodes = [node for node in nodes if node.get("GPU" if gpus else "CPU")]
    if not nodes:
        raise NoAnswerError("the Ray cluster has no node with a CPU to spare")
    workers = workers or gpus or len(nodes)
    places = gpus or len(nodes)
    sharing = math.ceil(workers / places)
    cpus = min(node.get("CPU", 0) / (node["GPU"] if gpus else 1) for node in nodes) / sharing
    return workers, {"num_cpus": _rounded(cpus), "num_gpus": _rounded(bool(gpus) / sharing)}


def _rounded(amount: float) -> float:
    """Round down, since Ray takes fractions only below one."""
    return int(amount) or math.floor(amount * 1000) / 1000


async def _result(reference: Any) -> Any:
    from ray.exceptions import RayTaskError

    try:
        return await reference
    except RayTaskError as error:
        raise error.cause from None


class _RemoteLM(LM):
    def __init__(self, pool: _Pool, index: int) -> None:
        self.settings = pool.models[index].settings
        self._pool, self._index = pool, index

    async def ask(self, request: Request) -> Reply:
        return await self._pool.ask(self._index, request)

    def identity(self) -> dict[str, Any]:
        """As the workers have it: their device decides the engine, not the driver's."""
        return self._pool.identities[self._index]


def _with_remote_models(debate: T, pool: _Pool) -> T:
    """Copy the debate by pickling, which finds every `LM` however deep it sits."""
    from ray import cloudpickle

    class Out(cloudpickle.CloudPickler):
        def persistent_id(self, thing: Any) -> int | None:
            if not isinstance(thing, LM):
                return None
            if thing not in pool.models:
                pool.models.append(thing)
            return pool.models.index(thing)

    class In(pickle.Unpickler):
        def persistent_load(self, index: int) -> LM:
            return _RemoteLM(pool, index)

    data = io.BytesIO()
    try:
        Out(data).dump(debate)  # type: ignore[no-untyped-call]
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"a run on Ray needs players that can be pickled: {error}") from error
    copy: T = In(io.BytesIO(data.getvalue())).load()
    return copy
