"""The grid of collectives on any number of ranks, and its table, with the worst cells first."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from statistics import geometric_mean

from . import table
from .contenders import NEARWIRE
from .process import Problem, run_tool
from .rows import Launch, Row
from .summary import Summary

PREFIX = "grid-"
NOISE = 0.95  # a lower speed-up counts as behind


def rows(program: Path, ranks: int, patterns: Sequence[str]) -> list[Row]:
    """A pattern is matched with a row's name, and with its call alone."""
    def matches(name: str, pattern: str) -> bool:
        name = name.removeprefix(PREFIX)
        return pattern == "all" or fnmatch(name, pattern) or fnmatch(name.split("-")[0], pattern)

    names = run_tool(program, f"--list-grid={ranks}").split()
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise Problem(f"the grid on {ranks} ranks has no row '{pattern}'; "
                          "its rows are named like barrier, bcast-8B and iallreduce-1MiB")
    launch = Launch(ranks=ranks, samples=2, sample_ms=8, fills_cores=True)
    return [Row(name, "grid", launch=replace(launch, alone="-threaded" in name), placed=ranks == 2)
            for name in names if any(matches(name, pattern) for pattern in patterns)]


def cells(summary: Summary) -> table.Cells:
    contenders = summary.results.titles
    lines = sorted((line for line in summary.lines if line.values),
                   key=lambda line: line.speedup or float("inf"))
    return [["row", "CPUs", *contenders, "speed-up"]] + [
        [line.row.name.removeprefix(PREFIX), line.placement,
         *(table.figure(summary, line, name) for name in contenders),
         f"{line.speedup:.2f}" if line.speedup else ""]
        for line in lines
    ]


def notes(summary: Summary, ranks: int) -> list[str]:
    speedups = [line.speedup for line in summary.lines if line.speedup]
    unmeasured = ({line.row for line in summary.lines}
                  - {line.row for line in summary.lines if line.speedup})
    remarks = table.notes(summary)
    if unmeasured and NEARWIRE in summary.results.titles:
        remarks.append(f"Rows with no speed-up, for want of samples: {len(unmeasured)}.")
    if speedups:
        remarks.append(f"On {ranks} ranks: geometric mean {geometric_mean(speedups):.2f}, "
                       f"worst {min(speedups):.2f}, {sum(s < NOISE for s in speedups)} of "
                       f"{len(speedups)} cells under {NOISE}.")
    return remarks
