"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_COMPILED_IN = "features.py", "formulas.py", "instructions.py", "jit.py", "lanes.py", "../plan.py"
_SOURCES = hashlib.sha256(
    b"".join((Path(__file__).parent / name).read_bytes() for name in _COMPILED_IN)
).hexdigest()

inner: Any = njit(**_INNER)
"""Compiles a function that only other kernels call."""
inlined: Any = njit(forceinline=True, **_INNER)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function for Python to call: cached on disk, and run without the GIL."""
    # numba notices changes to a function's own file, not to those of the kernels that it calls.
    function.__qualname__ += f"_{_SOURCES[:12]}"
    try:
        return njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:  # No folder is writable.
        return njit(function, nogil=True, error_model="numpy")
