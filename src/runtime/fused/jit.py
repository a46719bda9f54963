"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_COMPILED_IN = "features.py", "formulas.py", "instructions.py", "jit.py", "lanes.py", "../plan.py"
_SOURCES = hashlib.sha256(
    b"".join((Path(__file__).parent / name).read_bytes() for name in _COMPILED_IN)
).hexdigest()

inner: Any = njit(**_INNER)
"""Compiles a function that only other kernels call."""
inlined: Any = njit(forceinline=True, **_INNER)


class _Cache(FunctionCache):
    """A cache only saves time, so one that cannot be read or written is passed over."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling a damaged file may raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


class _Notice(event.Listener):
    """Says, once, why nothing seems to happen."""

    def __init__(self) -> None:
        self.entries: list[Any] = []

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] in self.entries:
            self.entries.clear()
            logging.getLogger("sightword").warning(
                "compiling Sightword's fast path, once after installing; it takes 10 to 30 seconds"
            )

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function for Python to call: cached on disk, and run without the GIL."""
    # numba notices changes to a function's own file, not to those of the kernels that it calls.
    function.__qualname__ += f"_{_SOURCES[:12]}"
    compiled = njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _Cache(function)
    _NOTICE.entries.append(compiled)
    return compiled
