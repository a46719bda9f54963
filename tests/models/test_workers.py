import os
import socket
import sys
import time

import numpy as np
import pytest
from cluster import running_cluster

from sightword.errors import DataError, SightwordError
from sightword.models import workers as module
from sightword.models.workers import workers


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def test_the_default_works_in_this_process_and_lazily():
    seen = []
    with workers(None, 10) as pool:
        results = pool.map(lambda data, item: seen.append(item) or data + item, range(3))
        assert (next(results), seen) == (10, [0])
        assert list(results) == [11, 12]


def test_both_workers_work_on_one_thread_each_and_the_data_is_sent_once(steady):
    sent = []

    class Counted:
        def __reduce__(self):
            sent.append(1)
            return np.ones, (3,)

    def look(data, item):
        import torch
        from threadpoolctl import threadpool_info

        time.sleep(0.05)
        pools = {pool["num_threads"] for pool in threadpool_info()}
        threads = pools | {torch.get_num_threads()}
        return data.sum() * item, os.getpid(), threads

    with workers(steady.address, Counted()) as pool:
        values, processes, threads = zip(*pool.map(look, range(20)), strict=True)
    assert values == tuple(3.0 * item for item in range(20))
    assert set(processes) == {worker.pid for worker in steady.workers}
    assert set().union(*threads) == {1}
    assert sent == [1]


def test_an_error_on_a_worker_arrives_as_itself(steady):
    def refuse(data, item):
        raise DataError(f"no image {item}")

    with workers(steady.address, None) as pool, pytest.raises(DataError, match="no image 4"):
        list(pool.map(refuse, [4]))


def test_a_worker_with_another_version_is_refused(steady, monkeypatch):
    monkeypatch.setattr(module, "version", lambda name: "99.0")
    message = r"a worker has sightword .+, but this is 99\.0"
    with pytest.raises(SightwordError, match=message), workers(steady.address, None):
        pass


def test_losing_one_worker_then_every_worker_then_the_scheduler(steady, monkeypatch):
    """Last of the tests that share the cluster, since it ends it."""
    monkeypatch.setattr(module, "VACANT_SECONDS", 0.5)

    def square(data, item):
        time.sleep(0.02)
        return data * item**2

    with workers(steady.address, 2) as pool:
        results = pool.map(square, range(40))
        found = [next(results) for _ in range(5)]
        steady.workers[0].kill()
        assert [*found, *results] == [2 * item**2 for item in range(40)]

        results = pool.map(square, range(40))
        next(results)
        steady.workers[1].kill()
        with pytest.raises(SightwordError, match="has no workers; start some with `dask worker"):
            list(results)

        steady.scheduler.kill()
        with pytest.raises(SightwordError, match="lost the connection to the scheduler at tcp"):
            list(pool.map(square, range(4)))


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:  # bound but not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        message = f"cannot reach a dask scheduler at '{address}'"
        with pytest.raises(SightwordError, match=message), workers(address, None):
            pass


def test_without_dask_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    message = r"pip install .*\[cluster\]"
    with pytest.raises(SightwordError, match=message), workers("unused", None):
        pass
