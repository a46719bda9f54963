"""A real `dask scheduler` and two `dask worker` processes on loopback.

`from cluster import cluster` gives a test the fixture. Workers can import this folder's modules.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


class Cluster:
    """`.address`, `.scheduler` and `.workers` (Popen objects: `.kill()` one to lose it)."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []
        self.scheduler = self._start(
            "scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json"
        )

    def _start(self, *args):
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parent),
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            # More than one, so that a test can see the limit that tasks are put under.
            **{f"{pool}_NUM_THREADS": "2" for pool in ("OMP", "MKL", "OPENBLAS", "NUMBA")},
        }
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self.folder / "log.txt").open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, args), *loopback],
                env=environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    @property
    def address(self):
        for _ in range(1200):
            try:
                return json.loads((self.folder / "scheduler.json").read_text())["address"]
            except (FileNotFoundError, json.JSONDecodeError):
                time.sleep(0.1)
        raise AssertionError((self.folder / "log.txt").read_text())

    def add_workers(self, count):
        from distributed import Client

        for _ in range(count):
            self.workers.append(self._start("worker", self.address, "--no-nanny", "--nthreads", 1))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(w.poll() is None for w in self.workers), timeout=120)

    def stop(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@contextmanager
def running_cluster(folder, workers=2):
    started = Cluster(folder)
    try:
        started.add_workers(workers)
        yield started
    finally:
        started.stop()


@pytest.fixture
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started
