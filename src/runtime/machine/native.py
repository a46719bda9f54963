"""The interpreter as machine code: compiled by numba once, and from then on loaded from a file.

numba's own cache would cost each process over half a second, to import numba and set it up.
llvmlite, which numba brings along, loads the same code in a twentieth of one.
"""

import ctypes
import hashlib
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import SightwordError
from ...files import write_bytes
from .structs import Job

_HERE = Path(__file__).parent
_COMPILED_IN = (
    *("kernels/*.py", "native.py", "structs.py", "../plan.py"),
    *("../program/expressions.py", "../program/operations.py", "../program/layout.py"),
)
_ENTRY = "sightword_interpret"
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 3)
"""numba's convention: places for a result and for an exception, and then the one argument."""
_DIGEST = 32
_loading = threading.Lock()


class Interpreter:
    """Runs a Job, without the GIL."""

    def __init__(self) -> None:
        from llvmlite import __version__, binding

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        triple, (cpu, features) = binding.get_process_triple(), _processor(binding)
        target = binding.Target.from_triple(triple)
        machine = target.create_target_machine(cpu, features, opt=3, jit=True)
        name = f"interpreter-{_fingerprint(__version__, triple, cpu, features)}.o"
        code = _stored(name) or _store(name, _compile(binding, machine))
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._function = _SIGNATURE(self._engine.get_function_address(_ENTRY))
        self._unused = ctypes.c_void_p()

    def __call__(self, job: Job) -> None:
        unused = ctypes.addressof(self._unused)
        self._function(unused, unused, ctypes.addressof(job))


def interpreter() -> Interpreter:
    with _loading:
        return _loaded()


_loaded = cache(Interpreter)


def _processor(binding: Any) -> tuple[str, str]:
    """This one, unless numba's variables name another, as they may for a portable cache."""
    if cpu := os.environ.get("NUMBA_CPU_NAME"):
        return cpu, os.environ.get("NUMBA_CPU_FEATURES", "")
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell on every system.
        features = binding.get_host_cpu_features().flatten()
    return binding.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def _fingerprint(*facts: str) -> str:
    sources = (path.read_bytes() for each in _COMPILED_IN for path in sorted(_HERE.glob(each)))
    return hashlib.sha256(b"".join([*sources, repr(facts).encode()])).hexdigest()[:24]


def _compile(binding: Any, machine: Any) -> bytes:
    logging.getLogger("sightword").warning(
        "compiling Sightword's kernels, once after installing; it takes 10 to 30 seconds"
    )
    from .kernels.interpreter import compiled

    texts, entry = compiled()
    module, *others = map(binding.parse_assembly, texts)
    for other in others:
        module.link_in(other)
    module.get_function(entry).name = _ENTRY
    return bytes(machine.emit_object(module))


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "sightword")
        return
    yield _HERE / "__pycache__"
    with suppress(RuntimeError):  # There is no home folder.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sightword")


def _stored(name: str) -> bytes | None:
    """A cache only saves time, so a file that is unreadable or damaged is passed over."""
    for folder in _folders():
        with suppress(OSError):
            content = (folder / name).read_bytes()
            if hashlib.sha256(code := content[_DIGEST:]).digest() == content[:_DIGEST]:
                return code
    return None


def _store(name: str, code: bytes) -> bytes:
    for folder in _folders():
        with suppress(OSError, SightwordError):
            folder.mkdir(parents=True, exist_ok=True)
            write_bytes(folder / name, hashlib.sha256(code).digest() + code)
            break
    return code
