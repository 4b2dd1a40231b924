"""The shapes that the chart and the heat map are drawn with."""

from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape

INK, FAINT = "#222", "#666"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f'fill="{colour}"/>')


def heading(title: str, subtitle: str) -> Iterator[str]:
    yield text(20, 28, title, 'font-size="17" font-weight="bold"')
    yield text(20, 47, subtitle, f'fill="{FAINT}"')


def document(width: int, height: int, shapes: Iterable[str]) -> str:
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        box(0, 0, width, height, "white"), *shapes, "</svg>\n",
    ])
