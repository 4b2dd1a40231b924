"""The summary as tables, for a terminal or for Markdown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from .summary import Line, Summary

Cells = Sequence[Sequence[str]]

BEHIND = 0.95  # a speed-up between this and 1 is noise
WORST_SHOWN = 10
SCALES = {
    "ns": ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1, "ns")),
    "B": ((1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")),
    "%": ((1, "%"),),
}


def quantity(value: float, unit: str) -> str:
    factor, name = next((scale for scale in SCALES[unit] if value >= scale[0]), SCALES[unit][-1])
    scaled = value / factor
    return f"{scaled:.{0 if scaled >= 100 else 1 if scaled >= 10 else 2}f} {name}"


def figure(summary: Summary, line: Line, contender: str) -> str:
    value = line.median(contender)
    if value is None:
        return summary.results.failure(contender, line.row.name) or "-"
    return f"{quantity(value, line.row.unit)} ({len(line.values[contender])})"


def _ratio(value: float | None) -> str:
    return "" if not value else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def _overall(summary: Summary) -> Cells:
    table = [["comparison", "cells", "geometric mean", "worst", f"under {BEHIND}", "rows left out"]]
    timed = {line.row for line in summary.lines if line.row.unit == "ns"}
    for comparison in summary.comparisons:
        speedups, lines = zip(*summary.ranked(comparison))
        table.append([str(comparison), str(len(speedups)), _ratio(geometric_mean(speedups)),
                      _ratio(speedups[0]), str(sum(speedup < BEHIND for speedup in speedups)),
                      str(len(timed - {line.row for line in lines}))])
    return table


def _worst(summary: Summary) -> Cells:
    table = [["worst cells", "CPUs", "of", "time", "against", "time", "speed-up"]]
    for comparison in summary.comparisons:
        for speedup, line in summary.ranked(comparison)[:WORST_SHOWN]:
            peer = comparison.host or line.best_peer or ""
            if speedup < 1:
                table.append([line.row.label, line.placement, comparison.ours,
                              figure(summary, line, comparison.ours), peer,
                              figure(summary, line, peer), _ratio(speedup)])
    return table


def headlines(summary: Summary) -> list[Cells]:
    return [_overall(summary), _worst(summary)]


def cells(summary: Summary, lines: Sequence[Line]) -> Cells:
    contenders = summary.results.titles
    with_hosts = [comparison for comparison in summary.comparisons if comparison.host]
    header = ["row", "CPUs", *contenders, "best peer", "speed-up",
              *(f"under {comparison.host}" for comparison in with_hosts)]
    return [header] + [
        [line.row.label, line.placement, *(figure(summary, line, name) for name in contenders),
         line.best_peer or "", _ratio(line.speedup()),
         *(_ratio(line.speedup(comparison)) for comparison in with_hosts)]
        for line in lines
    ]


def notes(summary: Summary) -> list[str]:
    results = summary.results
    floors = ", ".join(f"{name} {floor:.0f} ns" for name, floor in summary.floors.items())
    return [
        f"Medians, with the number of samples. {results.machine}.",
        f"Bare ring, one way: {floors or 'not read'}. "
        f"Samples dropped for an unsteady placement: {summary.dropped}.",
        "; ".join(f"{name}: {title}" for name, title in results.titles.items()) + ".",
        *(f"{peer} is not available: {why}" for peer, why in results.unavailable.items()),
        *(f"{name} {failure} in {row}."
          for name, rows in results.failures.items() for row, failure in rows.items()),
    ]


def _text_lines(table: Cells) -> list[str]:
    """The first column is aligned to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*table)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in table]


def _markdown_lines(table: Cells) -> list[str]:
    header, *body = table
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
            for row in (header, ["---", *["--:"] * (len(header) - 1)], *body)]


@dataclass(frozen=True)
class Report:
    tables: Sequence[Cells]  # one that has only its header is left out
    notes: Sequence[str]

    def _render(self, lines_of: Callable[[Cells], list[str]], bullet: str) -> str:
        blocks = [lines_of(table) for table in self.tables if len(table) > 1]
        blocks.append([bullet + text for text in self.notes])
        return "\n\n".join(map("\n".join, blocks)) + "\n"

    def as_text(self) -> str:
        return self._render(_text_lines, "")

    def as_markdown(self) -> str:
        return self._render(_markdown_lines, "- ")
