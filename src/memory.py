"""How much memory this process may use, under the limits of its container and of ``ulimit``."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def limit() -> int:
    """The most bytes that it can hold."""
    return int(min(psutil.virtual_memory().total, *_container_limits(), *_own_limits()))


def used() -> int:
    return int(psutil.Process().memory_info().rss)


def available() -> int:
    return int(min(psutil.virtual_memory().available, limit() - used()))


def _container_limits() -> Iterator[int]:
    """Those of its control group and of each one above, in either version of the interface."""
    lines = MEMBERSHIP.read_text(encoding="utf-8").splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, name in (line.split(":", 2) for line in lines):
        if controllers in ("", "memory"):
            group, file = Path(name.lstrip("/")), "limit_in_bytes" if controllers else "max"
            for each in (group, *group.parents):
                with suppress(OSError, ValueError):  # It is not mounted here, or says "max".
                    yield int((CGROUPS / controllers / each / f"memory.{file}").read_bytes())


def _own_limits() -> Iterator[float]:
    """``ulimit -v`` and ``-d`` also count what is mapped but not held, such as torch's code."""
    yield float("inf")
    if psutil.LINUX:
        process = psutil.Process()
        now = process.memory_info()
        for kind, counted in ((psutil.RLIMIT_AS, now.vms), (psutil.RLIMIT_DATA, now.data)):
            if (most := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield most - counted + now.rss
