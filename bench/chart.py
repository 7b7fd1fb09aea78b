"""A bar chart as SVG, legible on a light page and on a dark one."""

from collections.abc import Mapping
from html import escape

_LEFT, _WIDTH, _ROW = 240, 400, 28


def bars(milliseconds: Mapping[str, float]) -> str:
    longest, parts = max(milliseconds.values()), []
    for row, (name, value) in enumerate(sorted(milliseconds.items(), key=lambda item: item[1]), 1):
        y, length = row * _ROW + 8, value / longest * _WIDTH
        colour = "#1f9d7a" if name == "fumehood" else "#8b949e"
        parts += [
            f'<text x="{_LEFT - 10}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{length:.1f}" height="18" fill="{colour}"/>',
            f'<text x="{_LEFT + length + 8:.1f}" y="{y + 14}">{value:.1f}</text>',
        ]
    size = f'width="{_LEFT + _WIDTH + 60}" height="{(len(milliseconds) + 1) * _ROW + 12}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
            'font-size="13" fill="#768390">',
            f'<text x="{_LEFT}" y="20">Median milliseconds for one Python call</text>',
            *parts,
            "</svg>\n",
        ]
    )
