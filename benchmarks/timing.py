"""Timing calls and whole processes, and saying what they ran on."""

import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

# A child's peak memory starts from its parent's, so a bare interpreter starts and measures it.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory, in 10⁶ bytes


def time_call(function: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `repeats` calls, in seconds. Warm it up first if it compiles."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def time_warm(function: Callable[[], object], repeats: int = 3) -> float:
    """`time_call`, after one call that loads or compiles the kernels."""
    function()
    return time_call(function, repeats)


def alone(function: Callable[..., dict[str, Any] | None], *arguments: Any) -> dict[str, Any]:
    """The function's figures and its peak memory, from a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., dict[str, Any] | None], *arguments: Any) -> dict[str, Any]:
    figures = function(*arguments) or {}
    return figures | {"peak MB": figures.get("peak MB", peak_megabytes())}


def peak_megabytes() -> int:
    """Of this process, so far."""
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e6)


def time_process(command: Sequence[object], repeats: int = 3) -> Usage:
    """The shortest wall time and the largest peak memory of `repeats` runs (Linux and macOS)."""
    runs = []
    for _ in range(repeats):
        launch = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        runs.append([float(figure) for figure in done.stdout.split()])
    seconds, peaks = zip(*runs, strict=True)
    return Usage(min(seconds), max(peaks) * RSS_BYTES / 1e6)


def describe_hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {memory:.0f} GiB; "
        f"{platform.system()}, Python {platform.python_version()}, NumPy {version('numpy')}, "
        f"Numba {version('numba')}"
    )
