"""Clocks and tables that the benchmarks share."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path


def best_time(work, seconds=3.0, most=200):
    """The shortest of as many runs as fit in the time, since noise only ever adds. And the last result."""
    times = []
    while not times or (sum(times) + min(times) < seconds and len(times) < most):
        result = None  # the last one's memory is given back first
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def seconds(work, budget=1.0):
    return best_time(work, budget, 2000)[0]


def shell(*command, **environment):
    return subprocess.run(
        [sys.executable, *map(str, command)], env=os.environ | environment, capture_output=True, check=True
    )


def memory_growth(work):
    """Peak resident megabytes above those at the start. Linux only."""

    def megabytes(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000

    Path("/proc/self/clear_refs").write_text("5")
    start = megabytes("VmRSS")
    work()
    return megabytes("VmHWM") - start


def shown(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "–" if value is None else str(value)


def print_row(*cells):
    print("| " + " | ".join(map(shown, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
