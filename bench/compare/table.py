"""The summary as a table, for a terminal or for Markdown."""

from collections.abc import Sequence

from .contenders import NEARWIRE
from .summary import Line, Summary

Cells = Sequence[Sequence[str]]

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


def _requirement(line: Line) -> str:
    if line.row.ceiling:
        return f"≤ {quantity(line.row.ceiling, line.row.unit)}"
    return f"{line.required:g}" if line.required else ""


def _verdict(summary: Summary, line: Line) -> str:
    if summary.results.failure(NEARWIRE, line.row.name):
        return "FAILED"
    if not line.values or (NEARWIRE in summary.results.titles and NEARWIRE not in line.values):
        return "unmeasured"
    if line.met is None:
        return "unmeasured" if line.required and not line.best_peer else ""
    if not line.met:
        return "SHORT"
    return f"met, without {', '.join(line.absent)}" if line.absent else "met"


def cells(summary: Summary) -> Cells:
    contenders = summary.results.titles
    header = ["row", "CPUs", *contenders, "best peer", "speed-up", "required", "verdict"]
    return [header] + [
        [line.row.name, line.placement, *(figure(summary, line, name) for name in contenders),
         line.best_peer or "", f"{line.speedup:.2f}" if line.speedup else "", _requirement(line),
         _verdict(summary, line)]
        for line in summary.lines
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


def as_text(table: Cells, remarks: Sequence[str]) -> str:
    """Figures are aligned to the right, and the first and last columns to the left."""
    widths = [max(map(len, column)) for column in zip(*table)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]])
             for row in table]
    return "".join(f"{line.rstrip()}\n" for line in [*lines, "", *remarks])


def as_markdown(table: Cells, remarks: Sequence[str]) -> str:
    header, *body = table
    rule = ["---", *["--:"] * (len(header) - 2), "---"]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
             for row in (header, rule, *body)]
    return "".join(f"{line}\n" for line in [*lines, "", *(f"- {text}" for text in remarks)])
