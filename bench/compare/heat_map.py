"""The grid as an SVG heat map: a line for each series, a column for each size."""

import math
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from . import svg
from .grid import split
from .summary import Line, Summary
from .table import quantity

LEFT, TOP, CELL_WIDTH, CELL_HEIGHT, PANEL_GAP = 270, 150, 28, 14, 30
SLOWER, FASTER = (213, 94, 0), (0, 114, 178)
FULL_COLOUR_DOUBLINGS = 2


def _colour(speedup: float) -> str:
    strength = min(abs(math.log2(speedup)) / FULL_COLOUR_DOUBLINGS, 1) * 0.8
    return "#" + "".join(f"{round(245 + (full - 245) * strength):02x}"
                         for full in (FASTER if speedup >= 1 else SLOWER))


def _size_label(size: int | None) -> str:
    if size is None:
        return "no size"
    return f"{size} B" if size % 1024 else quantity(size, "B")


def _panel(left: int, cells: Sequence[tuple[float, Line]], series: Sequence[str],
           sizes: Sequence[int | None]) -> Iterator[str]:
    for column, size in enumerate(sizes):
        x = left + column * CELL_WIDTH + 18
        yield svg.text(x, TOP - 5, _size_label(size), f'transform="rotate(-90 {x} {TOP - 5})"')
    for speedup, line in cells:
        name, size = split(line.row)
        x, y = left + sizes.index(size) * CELL_WIDTH, TOP + series.index(name) * CELL_HEIGHT
        yield f"<g><title>{escape(line.row.label)}: {speedup:.3g}</title>"
        yield svg.box(x, y, CELL_WIDTH - 1, CELL_HEIGHT - 1, _colour(speedup))
        yield svg.text(x + CELL_WIDTH / 2, y + 10, f"{speedup:.{2 if speedup < 10 else 0}f}",
                       'font-size="9" text-anchor="middle"') + "</g>"


def as_svg(summary: Summary) -> str:
    """Each comparison has a panel for each placement."""
    parts = [split(line.row) for line in summary.lines]
    series = list(dict.fromkeys(name for name, _ in parts))
    sizes = sorted({size for _, size in parts}, key=lambda size: -1 if size is None else size)
    shapes = [*svg.heading("Speed-up in each cell: blue is faster, orange is slower",
                           summary.results.machine)]
    shapes += [svg.text(LEFT - 8, TOP + index * CELL_HEIGHT + 10, name, 'text-anchor="end"')
               for index, name in enumerate(series)]
    left = LEFT
    for comparison in summary.comparisons:
        ranked = summary.ranked(comparison)
        for placement in sorted({line.placement for _, line in ranked}, reverse=True):
            shapes.append(svg.text(left, 76, f"{comparison}, {placement}", 'font-weight="bold"'))
            shapes += _panel(left, [cell for cell in ranked if cell[1].placement == placement],
                             series, sizes)
            left += max(len(sizes), 10) * CELL_WIDTH + PANEL_GAP
    return svg.document(max(left, 600), TOP + len(series) * CELL_HEIGHT + 20, shapes)
