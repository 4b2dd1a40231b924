"""The summary as an SVG chart: nearwire's speed-up over the best peer, on a logarithmic axis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from xml.sax.saxutils import escape

from .summary import Line, Summary

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 860, 170, 130, 92, 40
BAR, GAP = 13, 9
COLOURS = {"near": "#0072b2", "far": "#e69f00", "any": "#009e73"}
LEGEND = {"near": "near CPUs", "far": "far CPUs", "any": "unbound"}
INK, FAINT, GRID = "#222", "#666", "#ddd"
MOST_DOUBLINGS = 4  # longer bars are cut, so that they do not flatten the others


@dataclass(frozen=True)
class Axis:
    low: int  # powers of two
    high: int

    def x(self, ratio: float) -> float:
        power = min(max(math.log2(ratio), self.low), self.high)
        return LEFT + (power - self.low) / (self.high - self.low) * (WIDTH - LEFT - RIGHT)


def _fit_axis(lines: list[Line]) -> Axis:
    ratios = [ratio for line in lines for ratio in (line.speedup, line.required) if ratio]
    powers = [math.log2(ratio) for ratio in ratios]
    return Axis(max(math.floor(min([-1, *powers])), -MOST_DOUBLINGS),
                min(math.ceil(max([1, *powers])), MOST_DOUBLINGS))


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f'fill="{colour}"/>')


def _heading(summary: Summary) -> Iterator[str]:
    yield _text(20, 28, "nearwire's speed-up over the best peer in each row",
                'font-size="17" font-weight="bold"')
    yield _text(20, 47, summary.results.machine, f'fill="{FAINT}"')
    for index, (placement, label) in enumerate(LEGEND.items()):
        yield _box(LEFT + 110 * index, 62, 12, 12, COLOURS[placement])
        yield _text(LEFT + 110 * index + 18, 72, label)
    yield _box(LEFT + 110 * len(LEGEND), 62, 2, 12, INK)
    yield _text(LEFT + 110 * len(LEGEND) + 8, 72, "required")


def _grid(axis: Axis, bottom: float) -> Iterator[str]:
    for power in range(axis.low, axis.high + 1):
        x = axis.x(2.0**power)
        yield _box(x - 0.5, TOP - GAP, 1, bottom - TOP + GAP, GRID if power else FAINT)
        yield _text(x, bottom + 16, f"{2.0**power:g}×", 'text-anchor="middle"')


def _bar(axis: Axis, line: Line, y: float) -> Iterator[str]:
    label = "unmeasured"
    if line.speedup:
        start, end = sorted((axis.x(1), axis.x(line.speedup)))
        yield _box(start, y, end - start, BAR - 1, COLOURS[line.placement])
        label = f"{line.speedup:.2f}× {line.best_peer}"
    if line.required:
        yield _box(axis.x(line.required) - 1, y, 2, BAR - 1, INK)
    colour = "#c0392b" if line.met is False else FAINT
    yield _text(WIDTH - RIGHT + 10, y + BAR - 3, label, f'font-size="11" fill="{colour}"')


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
        bars.append(_text(LEFT - 12, (top + y) / 2 + 4, row.name, 'text-anchor="end"'))
        y += GAP
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + BOTTOM}" '
        f'viewBox="0 0 {WIDTH} {y + BOTTOM}" font-family="sans-serif" font-size="12" fill="{INK}">',
        _box(0, 0, WIDTH, y + BOTTOM, "white"), *_heading(summary), *_grid(axis, y), *bars,
        "</svg>\n",
    ])
