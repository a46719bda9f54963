"""One slow job at a time, on a thread, with its progress."""

import threading
import time
from collections.abc import Callable
from typing import Any

from ..errors import SightwordError
from .bench import Tick


class Cancelled(Exception):
    pass


class Job:
    """It makes a new text. Once it is cancelled it stops at its next tick, and gives nothing."""

    def __init__(self, stage: str, work: Callable[[Tick], str]) -> None:
        self._state: dict[str, Any] = {"stage": stage}
        self._started, self._ticks, self._is_cancelled = time.monotonic(), 0, False
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def cancel(self) -> None:
        self._is_cancelled = True

    def state(self) -> dict[str, Any]:
        """It has a ``stage`` while it runs, and then a ``text`` or a ``problem``."""
        if self._is_cancelled:
            return {"problem": "Cancelled. Nothing was changed."}
        return {**self._state, "seconds": time.monotonic() - self._started, "steps": self._ticks}

    def _tick(self, stage: str) -> None:
        if self._is_cancelled:
            raise Cancelled
        self._state, self._ticks = {"stage": stage}, self._ticks + 1

    def _run(self, work: Callable[[Tick], str]) -> None:
        try:
            self._state = {"text": work(self._tick)}
        except Cancelled:
            pass
        except (SightwordError, OSError) as error:
            self._state = {"problem": str(error)}
        except Exception as error:
            self._state = {"problem": f"an internal error: {error!r}"}
            raise
