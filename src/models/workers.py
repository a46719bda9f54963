"""Runs one function over many items, in this process or on a dask.distributed cluster."""

import io
import logging
import pickle
import threading
import time
import uuid
import warnings
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from typing import Any, Generic, TypeVar

from ..errors import SightwordError
from ..extras import install_command
from ..graph.graph import Graph, Origin

Data = TypeVar("Data")
Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 5.0
VACANT_SECONDS = 10.0
"""How long a cluster may have no worker. A nanny restarts one in less."""
SILENT_SECONDS = 60.0
"""How long a connected scheduler may take to answer, say while it receives the data."""


class Workers(Generic[Data]):
    """Works in this process."""

    def __init__(self, data: Data) -> None:
        self._data = data

    def map(
        self, function: Callable[[Data, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield ``function(data, item)`` for each item, in order.

        On a cluster an item may run twice, and beside others in threads that share ``data``.
        """
        return (function(self._data, item) for item in items)


@contextmanager
def workers(scheduler: str | None, data: Data) -> Iterator[Workers[Data]]:
    """Workers that all hold ``data``: this process, or those of the dask scheduler named."""
    if scheduler is None:
        yield Workers(data)
        return
    try:
        import distributed
    except ImportError:
        raise SightwordError(f"a scheduler needs dask: {install_command('cluster')}") from None

    # dask logs tracebacks for the same failures that are raised here with their cause.
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SightwordError(
                f"cannot reach a dask scheduler at {scheduler!r} ({error}); "
                "`dask scheduler` prints its address, such as tcp://HOST:8786"
            ) from None
        try:
            yield _Cluster(data, client, scheduler)
        finally:
            with suppress(OSError):
                client.close(timeout=CONNECT_SECONDS)
    finally:
        logger.setLevel(level)


class _Cluster(Workers[Data]):
    """Everything travels as bytes, so that the scheduler never has to import torch."""

    def __init__(self, data: Data, client: Any, address: str) -> None:
        self._client, self._address = client, address
        # A task, unlike scattered data, is rebuilt by the scheduler when its worker dies, and
        # unlike a plugin it is freed when this process is killed.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._parcel = self._submit(_Parcel, _dumps(data), version("sightword"))
        self._wait(self._parcel, fetch=False)

    def map(
        self, function: Callable[[Data, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        packed = _dumps(function)
        futures = (self._submit(_run, self._parcel, packed, _dumps(item)) for item in items)
        waiting = deque(islice(futures, max(16, 4 * self._threads())))
        while waiting:
            result = pickle.loads(self._wait(waiting.popleft(), fetch=True))
            waiting.extend(islice(futures, 1))
            yield result

    def _submit(self, function: Callable[..., object], *arguments: object) -> Any:
        if self._client.status != "running":
            raise self._lost()
        key = f"sightword{function.__name__.lower()}-{uuid.uuid4().hex}"
        return self._client.submit(function, *arguments, key=key)

    def _wait(self, future: Any, *, fetch: bool) -> Any:
        """Wait until the future has succeeded, watching the cluster meanwhile."""
        staffed, patience = time.monotonic(), 2.0
        while True:
            try:
                if (error := future.exception(timeout=0.5)) is None:
                    # A result can die with its worker, so fetching it needs a limit too.
                    return future.result(timeout=patience) if fetch else None
            except TimeoutError:
                patience *= 2 if future.done() else 1
            except (CancelledError, OSError):
                raise self._lost() from None
            else:
                raise self._explained(error)
            if self._threads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > VACANT_SECONDS:
                raise SightwordError(
                    f"the scheduler at {self._address} has no workers; "
                    f"start some with `dask worker {self._address}` and run this again"
                )

    def _explained(self, error: BaseException) -> BaseException:
        from distributed import KilledWorker

        if isinstance(error, CancelledError):
            return self._lost()
        if isinstance(error, KilledWorker):
            return SightwordError(
                f"one piece of work ended every worker of {self._address} that tried it; "
                "they may need more memory (`dask worker --memory-limit`)"
            )
        if isinstance(error, ImportError):
            return SightwordError(
                f"the cluster at {self._address} lacks a package ({error}); "
                f"for its scheduler and every worker, run {install_command('cluster')}"
            )
        return error

    def _threads(self) -> int:
        client = self._client
        if client.status != "running":
            raise self._lost()
        try:
            counts = client.sync(client.scheduler.ncores, callback_timeout=SILENT_SECONDS)
        except OSError:
            raise self._lost() from None
        return int(sum(counts.values()))

    def _lost(self) -> SightwordError:
        return SightwordError(f"lost the connection to the scheduler at {self._address}")


class _Parcel:
    """The data on a worker. dask takes it for small, so it spreads the work and never spills it."""

    def __init__(self, packed: bytes, sender: str) -> None:
        self.sender = sender
        self.check_version()
        self.data = pickle.loads(packed)

    def check_version(self) -> None:
        if self.sender != (own := version("sightword")):
            raise SightwordError(f"a worker has sightword {own}, but this is {self.sender}")


_thread = threading.local()


def _dumps(value: object) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    reducers = ChainMap({Graph: _graph_as_it_is}, cloudpickle.Pickler.dispatch_table)

    class Pickler(cloudpickle.Pickler):
        dispatch_table = reducers

    Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def _graph_as_it_is(graph: Graph) -> tuple[Any, ...]:
    """A Graph's own pickle is verified when it is read, which a search's candidates, made by
    ``rewrite.values_of``, would not pass. Both ends have the same version, so none is needed."""
    return _graph_of, ({name: getattr(graph, name) for name in Graph.model_fields}, graph.origin)


def _graph_of(fields: dict[str, Any], origin: Origin | None) -> Graph:
    graph = Graph.model_construct(**fields)
    graph.__dict__["origin"] = origin
    return graph


def _run(parcel: _Parcel, function: bytes, item: bytes) -> bytes:
    parcel.check_version()
    if not hasattr(_thread, "limited"):
        _use_one_thread()
        _thread.limited = True
    return _dumps(pickle.loads(function)(parcel.data, pickle.loads(item)))


def _use_one_thread() -> None:
    """dask runs a task on each core, so the libraries inside a task get one thread each."""
    import sklearn.cluster  # noqa: F401  (only libraries that are loaded can be limited)
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(1)  # A Program follows this too.
    threadpool_limits(1)
