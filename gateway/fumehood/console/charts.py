"""Where a chart's marks go. A bucket is one unit wide, and the plot is 100 high."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

Series = Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class Chart:
    paths: dict[str, str]
    """For each series, an SVG path."""
    levels: list[str]
    """The labels of the vertical axis, from the top."""
    tips: list[str]
    is_empty: bool


def bars(series: Series, label: Callable[[float], str]) -> Chart:
    """Stacked, the first series lowest."""
    totals = [sum(filter(None, column)) for column in zip(*series.values(), strict=True)]
    top = _round_up(max(totals))
    floors, paths = [100.0] * len(totals), {}
    for name, values in series.items():
        marks = []
        for x, value in enumerate(values):
            if value:
                height = max(value / top * 100, 1)  # one among millions still shows
                marks.append(f"M{x + 0.12} {floors[x]:.2f}h.76v{-height:.2f}h-.76z")
                floors[x] -= height
        paths[name] = "".join(marks)
    return _chart(series, paths, top, label)


def lines(series: Series, label: Callable[[float], str]) -> Chart:
    """A bucket with no value leaves a gap, and one that stands alone is a dot."""
    top = _round_up(max(value or 0 for values in series.values() for value in values))

    def path(values: Sequence[float | None]) -> str:
        points = (v and f"{x + 0.5} {100 - v / top * 100:.2f}" for x, v in enumerate(values))
        runs = (run for is_there, run in groupby(points, bool) if is_there)
        return "".join(f"M{'L'.join(map(str, run))}h0" for run in runs)

    return _chart(series, {name: path(values) for name, values in series.items()}, top, label)


def _chart(
    series: Series, paths: dict[str, str], top: float, label: Callable[[float], str]
) -> Chart:
    tips = [
        "|".join(f"{name} {label(v)}" for name, v in zip(series, column, strict=True) if v)
        for column in zip(*series.values(), strict=True)
    ]
    return Chart(paths, [label(top), label(top / 2), "0"], tips, not any(paths.values()))


def _round_up(value: float) -> float:
    """To a number whose half is round too."""
    scale = 10 ** math.floor(math.log10(max(value, 2)))
    steps = (1, 2, 3, 4, 6, 8, 10) if scale > 1 else (2, 4, 6, 8, 10)
    return float(next(step * scale for step in steps if step * scale >= value))
