"""The grid's rows on any number of ranks, and the cliffs between their sizes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

from .contenders import PEERS
from .process import Problem, run_tool
from .rows import GRID_PREFIX, Launch, Row
from .summary import Line, Summary
from .table import Cells, quantity

CLIFF = 1.5
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}
THREADED = "-threaded"  # such a row gives its whole job MPI_THREAD_MULTIPLE


def split(row: Row) -> tuple[str, int | None]:
    """The row's series, and its size in bytes if it has one."""
    sized = re.fullmatch(r"(.*)-(\d+)(B|KiB|MiB)", row.label)
    return (sized[1], int(sized[2]) * UNITS[sized[3]]) if sized else (row.label, None)


def rows(program: Path, ranks: int, patterns: Sequence[str], busy: bool) -> list[Row]:
    """A pattern is matched with a row's name, with its series, and with its call."""
    def matches(row: Row, pattern: str) -> bool:
        names = (row.label, split(row)[0], row.label.split("-")[0])
        return pattern == "all" or any(fnmatch(name, pattern.removeprefix(GRID_PREFIX))
                                       for name in names)

    # In a crowd, a sample must outlast many turns of each CPU's ranks.
    sample_ms = max(40 if busy else 8, ranks // len(os.sched_getaffinity(0)))
    launch = Launch(ranks=ranks, samples=2, sample_ms=sample_ms, fills_cores=True,
                    beside_busy=busy)
    listed = [Row(name, "grid", replace(launch, alone=THREADED in name),
                  placed=ranks == 2 and not busy)
              for name in run_tool(program, f"--list-grid={ranks}").split()]
    for pattern in patterns:
        if not any(matches(row, pattern) for row in listed):
            raise Problem(f"the grid on {ranks} ranks has no row '{pattern}'; "
                          "its rows are named like barrier, bcast-8B and iallreduce-1MiB")
    return [row for row in listed if any(matches(row, pattern) for pattern in patterns)]


def _neighbours(summary: Summary, contender: str) -> Iterator[tuple[Line, Line]]:
    series: dict[tuple[str, str], list[Line]] = defaultdict(list)
    for line in summary.lines:
        if contender in line.values:
            series[split(line.row)[0], line.placement].append(line)
    for lines in series.values():
        yield from pairwise(lines)


def _step(small: Line, large: Line, contender: str | None) -> float | None:
    """How much more the larger size costs per byte, or else the smaller one in all.

    A small message always costs more per byte, so it counts only if it is slower outright.
    """
    small_time, large_time = small.median(contender), large.median(contender)
    if not small_time or not large_time:
        return None
    small_bytes, large_bytes = split(small.row)[1], split(large.row)[1]
    growth = large_bytes / small_bytes if small_bytes and large_bytes else float("inf")
    return max(large_time / small_time / growth, small_time / large_time)


def cliffs(summary: Summary) -> Cells:
    """The steepest first. The peer's step shows whether the machine's caches are the cause."""
    found = [(step, name, small, large)
             for name in summary.results.titles if name not in PEERS
             for small, large in _neighbours(summary, name)
             if (step := _step(small, large, name)) and step > CLIFF]
    table = [["cliff", "CPUs", "of", "from", "to", "step", "best peer's step"]]
    for step, name, small, large in sorted(found, key=lambda cliff: -cliff[0]):
        peer_step = _step(small, large, large.best_peer)
        table.append([f"{small.row.label} to {large.row.label.rsplit('-', 1)[1]}", small.placement,
                      name, *(quantity(line.median(name) or 0, "ns") for line in (small, large)),
                      f"{step:.2f}", f"{peer_step:.2f}" if peer_step else ""])
    return table
