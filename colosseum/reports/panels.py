"""Draws means with intervals in panels, at the size at which they will be printed."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from colosseum.games.plots import GREY, PALETTE, SHAPES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# After Okabe and Ito's come four of Paul Tol's muted colours. Colours, shapes and dashes number
# 11, 9 and 4, so a style comes round again only after 396 lines.
_COLOURS = (*PALETTE, "#882255", "#999933", "#332288", "#44AA99")
_DASHES = ("-", "--", "-.", ":")
_LETTER, _LINE = 0.62 / 72, 1.3 / 72
"""The width of a letter and the height of a line, in inches for each point of the font."""


@dataclass(frozen=True)
class Axis:
    title: str
    percent: bool
    rate: bool


@dataclass(frozen=True)
class Mark:
    panel: str
    axis: Axis
    line: str
    at: float | str
    mean: float | None
    low: float | None
    high: float | None


def style(number: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": SHAPES[number % len(SHAPES)],
        "linestyle": _DASHES[number % len(_DASHES)],
    }


@dataclass(frozen=True)
class Panels:
    marks: Sequence[Mark]
    across: str
    """The name of the number along the bottom. With none, marks lie in named rows."""
    width: float

    @property
    def font_size(self) -> float:
        return 8 if self.width < 5 else 9

    @cached_property
    def _panels(self) -> list[tuple[str, Axis]]:
        return list(dict.fromkeys((mark.panel, mark.axis) for mark in self.marks))

    @cached_property
    def _lines(self) -> dict[str, str]:
        return {mark.line: self._wrap(mark.line, self.width - 0.7) for mark in self.marks}

    @cached_property
    def _rows(self) -> dict[float | str, str]:
        room = min(0.42 * self.width, 1.9)
        return {mark.at: self._wrap(str(mark.at), room) for mark in self.marks}

    @cached_property
    def _room(self) -> float:
        """The width that the axis's labels leave for the panels."""
        return self.width - (0.5 if self.across else 0.2 + self._inches(self._rows))

    @cached_property
    def _grid(self) -> tuple[int, int]:
        count = len(self._panels)
        down = math.ceil(count / max(1, int(self._room / 1.3)))
        return down, math.ceil(count / down)

    @cached_property
    def _legend_columns(self) -> int:
        entry = self._inches(self._lines) + 0.45
        down = math.ceil(len(self._lines) / max(1, int(self.width / entry)))
        return math.ceil(len(self._lines) / down)

    @property
    def height(self) -> float:
        line, (down, _) = _LINE * self.font_size, self._grid
        panel = 2.0 if len(self._panels) == 1 else 1.7
        if not self.across:
            row = max(line * _depth(self._rows) + 0.08, 0.1 * len(self._lines) + 0.1)
            panel = 0.5 + row * len(self._rows)
        titles = {name: self._heading(name) for name, _ in self._panels}
        entries = math.ceil(len(self._lines) / self._legend_columns) * (len(self._lines) > 1)
        legend = entries * (line * _depth(self._lines) + 0.04) + 0.1
        return min(100, down * (panel + line * _depth(titles)) + legend)

    def _inches(self, labels: dict[Any, str]) -> float:
        longest = max(len(part) for label in labels.values() for part in label.split("\n"))
        return longest * _LETTER * self.font_size

    def _wrap(self, text: str, inches: float) -> str:
        """The whole text, since models' names often differ only at the end."""
        letters, lines = max(8, int(inches / _LETTER / self.font_size)), [""]
        for word in re.split(r"(?<=[ /_:-])", text):
            for part in textwrap.wrap(word, letters, drop_whitespace=False):
                if len((lines[-1] + part).rstrip()) > letters:
                    lines.append("")
                lines[-1] += part
        return "\n".join(line.strip() for line in lines)

    def _heading(self, text: str, margin: float = 0.15) -> str:
        return self._wrap(text, self._room / self._grid[1] - margin)

    def draw(self, figure: "Figure") -> None:
        from matplotlib.lines import Line2D

        down, columns = self._grid
        alike = len({axis for _, axis in self._panels}) == 1
        first = None
        for number, (name, axis) in enumerate(self._panels):
            shared = {"sharey" if self.across else "sharex": first if alike else None}
            axes = figure.add_subplot(down, columns, number + 1, **shared)
            first = first or axes
            marks = [mark for mark in self.marks if (mark.panel, mark.axis) == (name, axis)]
            (self._curves if self.across else self._dots)(axes, marks)
            self._scale(axes, axis)
            axes.set_title(self._heading(name), size=self.font_size)
            if number % columns and (alike or not self.across):
                axes.tick_params(labelleft=False)
                axes.set_ylabel("")
            if number + columns < len(self._panels) and (alike or self.across):
                axes.set_xlabel("")
        if len(self._lines) > 1:
            undashed: dict[str, Any] = {} if self.across else {"linestyle": ""}
            figure.legend(
                [
                    Line2D([], [], ms=4, lw=1, **style(n) | undashed)
                    for n in range(len(self._lines))
                ],
                list(self._lines.values()),
                loc="outside upper center",
                ncols=self._legend_columns,
                columnspacing=1,
                handletextpad=0.4,
                labelspacing=0.3,
            )

    def _scale(self, axes: "Axes", axis: Axis) -> None:
        from matplotlib.ticker import MaxNLocator

        measured = axes.yaxis if self.across else axes.xaxis
        measured.set_label_text(axis.title if self.across else self._heading(axis.title, 0))
        roomy = self.across or self._room / self._grid[1] > 2.6
        measured.set_major_locator(MaxNLocator(6 if roomy else 3, steps=[1, 2, 4, 5, 10]))
        if axis.percent:
            measured.set_major_formatter(lambda value, _: f"{round(100 * value, 6) + 0.0:g}%")
        measured.grid(color="#E6E6E6", linewidth=0.5)
        axes.set_axisbelow(True)
        if axis.rate:
            (axes.set_ylim if self.across else axes.set_xlim)(-0.05, 1.05)
            measured.set_ticks([0, 0.25, 0.5, 0.75, 1] if roomy else [0, 0.5, 1])
        elif axis.percent:
            (axes.axhline if self.across else axes.axvline)(0, color=GREY, linewidth=0.6, zorder=1)

    def _shift(self, line: str) -> float:
        """From -0.5 to 0.5, so that the lines' intervals do not hide one another."""
        return (list(self._lines).index(line) + 0.5) / len(self._lines) - 0.5

    def _curves(self, axes: "Axes", marks: Sequence[Mark]) -> None:
        from matplotlib.ticker import MaxNLocator

        places = sorted({float(mark.at) for mark in self.marks})
        step = min((b - a for a, b in pairwise(places)), default=1)
        span, room = places[-1] - places[0] or 1, self._room / self._grid[1]
        spread = min(0.5 * step, 0.05 * len(self._lines) * span / room)
        for number, line in enumerate(self._lines):
            if own := sorted((m for m in marks if m.line == line), key=lambda m: float(m.at)):
                means, errors = _with_errors(own)
                at = [float(mark.at) + spread * self._shift(line) for mark in own]
                axes.errorbar(at, means, errors, ms=3.5, lw=1, elinewidth=0.7, **style(number))
        axes.set_xlim(places[0] - spread / 2 - span / 20, places[-1] + spread / 2 + span / 20)
        labels = {place: f"{place:g}" for place in places}
        if step / span * room > self._inches(labels) + 0.1:
            axes.set_xticks(places, list(labels.values()))
        else:
            whole = all(place.is_integer() for place in places)
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=whole, steps=[1, 2, 5, 10]))
        axes.set_xlabel(self._heading(self.across))

    def _dots(self, axes: "Axes", marks: Sequence[Mark]) -> None:
        rows = list(self._rows)
        for number, line in enumerate(self._lines):
            if own := [mark for mark in marks if mark.line == line]:
                means, errors = _with_errors(own)
                at = [rows.index(mark.at) + 0.7 * self._shift(line) for mark in own]
                drawn: dict[str, Any] = style(number) | {"linestyle": ""}
                axes.errorbar(means, at, xerr=errors, ms=4, elinewidth=1, **drawn)
                for y in (y for y, mark in zip(at, own, strict=True) if mark.mean is None):
                    note: Any = {"color": drawn["color"], "size": 7, "va": "center"}
                    axes.text(0.06, y, "no value", transform=axes.get_yaxis_transform(), **note)
        for edge in range(1, len(rows) * (len(self._lines) > 1)):
            axes.axhline(edge - 0.5, color="#E6E6E6", linewidth=0.5)
        axes.set_yticks(range(len(rows)), list(self._rows.values()))
        axes.set_ylim(len(rows) - 0.5, -0.5)


def _depth(labels: dict[Any, str]) -> int:
    return max(len(label.splitlines()) for label in labels.values())


def _with_errors(marks: Sequence[Mark]) -> tuple[list[float], Any]:
    """The means, and how far each interval reaches below and above. What is unknown is a gap."""
    import numpy as np

    mean, low, high = np.array([(m.mean, m.low, m.high) for m in marks], dtype=float).T
    return list(mean), np.abs([mean - low, high - mean])
