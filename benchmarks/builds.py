"""One `sightword build` from start to exit, for the benchmarks that time one."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from depth import Figures, kept


def timed_build(out: Path, *options: str) -> Figures:
    """What it prints goes beside the folder, and so do the figures, which are kept."""

    def measure() -> Figures:
        shutil.rmtree(out, ignore_errors=True)  # A resumed build would look quick.
        command = [sys.executable, "-m", "sightword", "build", *options, "--out", str(out)]
        with out.with_suffix(".txt").open("w", encoding="utf-8") as printed:
            started = time.monotonic()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=printed).pid, 0)
        if status:
            raise SystemExit(f"{out.name} failed")
        return {
            "seconds": round(time.monotonic() - started),
            "CPU seconds": round(usage.ru_utime + usage.ru_stime),
            "GB": round(usage.ru_maxrss / 1e6, 1),
        }

    return kept(out.with_name(f"{out.name}-build.json"), measure)
