"""Lateness by method as an SVG: a line from the median to the worst, on a logarithmic scale."""

import math

from bench.lab import percentile

TITLE = "Lateness of 1,000 jobs in a hidden tab, ms: median (dot), p99 (ring), worst (bar)"
STYLE = 'font-family="sans-serif" font-size="13" fill="#111827"'
LEFT, WIDTH, ROW = 170, 510, 30
TICKS = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000]


def _x(ms):
    return round(LEFT + WIDTH * math.log1p(max(ms, 0)) / math.log1p(1_500), 1)


def draw(curves):
    bottom = 50 + ROW * len(curves)
    parts = [f'<text x="12" y="22">{TITLE}</text>']
    for tick in TICKS:
        colour = "#c2410c" if tick == 50 else "#e5e7eb"
        parts.append(f'<path d="M{_x(tick)} 38V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{_x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:,}</text>')
    for row, (name, late) in enumerate(curves.items()):
        y, colour = 60 + ROW * row, "#4338ca" if name.startswith("Starwheel") else "#6b7280"
        middle, high, worst = (_x(percentile(late, share)) for share in (0.5, 0.99, 1))
        parts += [
            f'<text x="{LEFT - 14}" y="{y + 4}" text-anchor="end">{name}</text>',
            f'<path d="M{middle} {y}H{worst}m0 -6v12" stroke="{colour}" stroke-width="2"/>',
            f'<circle cx="{high}" cy="{y}" r="5" fill="white" stroke="{colour}" stroke-width="2"/>',
            f'<circle cx="{middle}" cy="{y}" r="4" fill="{colour}"/>',
        ]
    size = f'width="{LEFT + WIDTH + 20}" height="{bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {STYLE}>'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>", ""])
