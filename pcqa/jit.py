"""How hot loops are compiled and spread over threads.

Kernels are serial and release the GIL; plain Python threads run them on pieces of the work. Unlike
Numba's own thread pool, this balances uneven work, survives a fork and compiles quickly. Pieces
depend on the input alone, so the thread count never changes a result.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
import xxhash
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

# Casts for kernels. An unsigned index spares Numba's test for a negative one, which costs time and
# can keep a loop from vectorising. Beware that signed + unsigned gives a float, as in NumPy.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)

_pool_thread = threading.local()


def _cache_folder() -> str:
    # Numba notices a change in a kernel's own file only. Kernels that are called from other files
    # therefore live in geometry/, whose source names the folder.
    sources = [Path(__file__), *sorted(Path(__file__).with_name("geometry").glob("*.py"))]
    digest = xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sources))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("pcqa") / "kernels"
    return str(Path(root) / digest)


_CACHE_FOLDER = _cache_folder()


class _CompileNotice(event.Listener):
    """Explains the wait, once. Loading a cached kernel raises no such event."""

    given = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith("pcqa."):
            self.given = True
            print("Compiling for this machine; later runs start at once.", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel_with(**options: Any) -> Callable[[F], F]:
    """`kernel`, with further `numba.njit` options such as `fastmath`."""

    def decorate(function: F) -> F:
        config: Any = numba.config
        theirs, config.CACHE_DIR = config.CACHE_DIR, _CACHE_FOLDER  # read once, on decoration
        try:
            njit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
            return cast(F, njit(function))
        finally:
            config.CACHE_DIR = theirs

    return decorate


def kernel(function: F) -> F:
    """Compile on first use and cache on disk. Division by zero gives inf or NaN, as in NumPy."""
    return kernel_with()(function)


def inlined(function: F) -> F:
    """A helper that is compiled into the kernels that call it. It must not allocate arrays."""
    # Without the runtime, array arguments cost no atomic reference counting.
    return kernel_with(forceinline=True, _nrt=False, no_cpython_wrapper=True)(function)


def thread_count() -> int:
    """The usable cores, or `NUMBA_NUM_THREADS` where that is set."""
    config: Any = numba.config
    return config.NUMBA_NUM_THREADS


def map_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`[function(item) for item in items]` on all threads. Nested calls stay on their thread."""
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers < 2 or getattr(_pool_thread, "busy", False):
        return [function(item) for item in items]
    with ThreadPoolExecutor(
        workers, initializer=setattr, initargs=(_pool_thread, "busy", True)
    ) as pool:
        return list(pool.map(function, items))


def map_ranges(function: Callable[[int, int], R], count: int, step: int) -> list[R]:
    """Call `function(start, stop)` on all threads, for pieces of `range(count)` of size `step`."""
    starts = range(0, count, step)
    return map_threads(lambda start: function(start, min(start + step, count)), starts)
