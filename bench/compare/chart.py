"""The summary as an SVG chart: nearwire's speed-up over the best peer, on a logarithmic axis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from . import svg
from .summary import Line, Summary

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 860, 170, 130, 92, 40
BAR, GAP = 13, 9
COLOURS = {"near": "#0072b2", "far": "#e69f00", "any": "#009e73"}
LEGEND = {"near": "near CPUs", "far": "far CPUs", "any": "unbound"}
GRID = "#ddd"
MOST_DOUBLINGS = 4  # longer bars are cut, so that they do not flatten the others


@dataclass(frozen=True)
class Axis:
    low: int  # powers of two
    high: int

    def x(self, ratio: float) -> float:
        power = min(max(math.log2(ratio), self.low), self.high)
        return LEFT + (power - self.low) / (self.high - self.low) * (WIDTH - LEFT - RIGHT)


def _fit_axis(lines: list[Line]) -> Axis:
    powers = [math.log2(speedup) for line in lines if (speedup := line.speedup())]
    return Axis(max(math.floor(min([-1, *powers])), -MOST_DOUBLINGS),
                min(math.ceil(max([1, *powers])), MOST_DOUBLINGS))


def _heading(summary: Summary) -> Iterator[str]:
    yield from svg.heading("nearwire's speed-up over the best peer in each row",
                           summary.results.machine)
    for index, (placement, label) in enumerate(LEGEND.items()):
        yield svg.box(LEFT + 110 * index, 62, 12, 12, COLOURS[placement])
        yield svg.text(LEFT + 110 * index + 18, 72, label)


def _grid(axis: Axis, bottom: float) -> Iterator[str]:
    for power in range(axis.low, axis.high + 1):
        x = axis.x(2.0**power)
        yield svg.box(x - 0.5, TOP - GAP, 1, bottom - TOP + GAP, GRID if power else svg.FAINT)
        yield svg.text(x, bottom + 16, f"{2.0**power:g}×", 'text-anchor="middle"')


def _bar(axis: Axis, line: Line, y: float) -> Iterator[str]:
    label = "unmeasured"
    speedup = line.speedup()
    if speedup:
        start, end = sorted((axis.x(1), axis.x(speedup)))
        yield svg.box(start, y, end - start, BAR - 1, COLOURS[line.placement])
        label = f"{speedup:.2f}× {line.best_peer}"
    colour = "#c0392b" if speedup and speedup < 1 else svg.FAINT
    yield svg.text(WIDTH - RIGHT + 10, y + BAR - 3, label, f'font-size="11" fill="{colour}"')


def as_svg(summary: Summary) -> str:
    lines = [line for line in summary.lines if line.row.unit == "ns"]
    axis = _fit_axis(lines)
    bars: list[str] = []
    y = TOP
    for row, group in groupby(lines, key=lambda line: line.row):
        top = y
        for line in group:
            bars += _bar(axis, line, y)
            y += BAR
        bars.append(svg.text(LEFT - 12, (top + y) / 2 + 4, row.name, 'text-anchor="end"'))
        y += GAP
    return svg.document(WIDTH, y + BOTTOM, [*_heading(summary), *_grid(axis, y), *bars])
