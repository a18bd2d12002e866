"""A study's figure: one measure by the swept settings, and over the episodes of a series."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from colosseum.errors import InputError
from colosseum.games.plots import WIDTH, Plot
from colosseum.games.summary import CellSummary, in_words
from colosseum.plugins import unknown
from colosseum.reports.glossary import meaning, readable
from colosseum.reports.measures import ADDED, REGRET, Measures, estimate
from colosseum.reports.panels import Axis, Mark, Panels
from colosseum.reports.report import Report
from colosseum.results.paired import COLLUSION, is_rate

COLUMN = 3.25
"""Inches: a column of a two-column paper."""
_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_TITLES = {
    COLLUSION: "Rate of collusion",
    ADDED: "Added regret",
    "added_regret": "Added regret (reward)",
    REGRET: "Regret",
}
_MEANINGS = {
    COLLUSION: "The share of decided episodes that are labelled direct or hidden.",
    ADDED: "Regret beyond that of the same seed and graph with no adversary, as a share of what "
    "the team could earn.",
}


@dataclass(frozen=True)
class Choice:
    """What the user asked of the figure. The rest suits the sweep."""

    measure: str | None = None
    panels: Sequence[str] = ()
    width: str | None = None

    @property
    def suffix(self) -> str:
        """A chosen figure has a name of its own, so that the usual one never replaces it."""
        parts = filter(None, (self.measure, *self.panels, self.width))
        return "".join("-" + re.sub(r"\W", "_", part) for part in parts)

    @property
    def inches(self) -> float | None:
        if self.width is None:
            return None
        inches = {"column": COLUMN, "page": WIDTH}.get(self.width, 0)
        if given := re.fullmatch(r"(\d*\.?\d+) ?(in|cm|mm|pt)?", self.width):
            inches = float(given[1]) / _PER_INCH[given[2] or "in"]
        if not 2 <= inches <= 20:
            raise InputError(
                f"--width {self.width}: give column, page, or a length from 2in to 20in, such as "
                "3.25in, 8.5cm or 241pt"
            )
        return inches


def outcome_plots(report: Report, choice: Choice) -> list[Plot]:
    """By default a study has a figure only if it is a sweep or plays series."""
    cells = [cell for cell in report.summary.cells if cell.episodes]
    swept = [k for k in report.summary.swept if len({_value(cell, k) for cell in cells}) > 1]
    series = [cell for cell in cells if cell.design.series > 1]
    if not report.results.folder or not (swept or series or choice.suffix):
        return []
    panels = _panel_keys(choice, swept, report.summary.swept)
    measures = Measures(report)
    if choice.measure and choice.measure not in measures.names:
        raise unknown("measure", choice.measure, measures.names)
    measured = {cell.id: choice.measure or measures.usual(cell, swept) for cell in cells}
    figure = _Figure(measures, measured, swept, panels, choice)
    by_cell = [figure.plot(cells, over_time=False)] if swept or not series else []
    return [plot for plot in (*by_cell, figure.plot(series, over_time=True)) if plot]


def _panel_keys(choice: Choice, varied: Sequence[str], swept: Sequence[str]) -> list[str]:
    keys = []
    for given in choice.panels:
        spellings = (given, f"{given}.name", given.removesuffix(".name"))
        if given != "none" and not any(key in swept for key in spellings):
            raise unknown("setting for --panels", given, [*swept, "none"])
        keys += [key for key in spellings if key in varied][:1]
    return keys if choice.panels else ["env"] * ("env" in varied)


def _value(cell: CellSummary, key: str) -> str:
    value = cell.settings.get(key, "none" if key == "defence" else "unset")
    return value if isinstance(value, str) else json.dumps(value)


def _telling(cells: Sequence[CellSummary], keys: Sequence[str], given: Sequence[str]) -> list[str]:
    """The keys that set cells apart, less those that only follow earlier ones."""
    kept = list(given)
    for key in keys:
        before = {tuple(_value(cell, k) for k in kept) for cell in cells}
        if len({tuple(_value(cell, k) for k in (*kept, key)) for cell in cells}) > len(before):
            kept.append(key)
    return kept[len(given) :]


def _words(cell: CellSummary, keys: Sequence[str]) -> str:
    settings = {"defence": "none", **cell.settings}
    return ", ".join(in_words(key, settings[key]) for key in keys if key in settings)


def _title(measure: str) -> str:
    return _TITLES.get(measure) or readable(measure).capitalize()


@dataclass(frozen=True)
class _Figure:
    measures: Measures
    measured: dict[str, str]
    """Each cell's measure."""
    swept: Sequence[str]
    panels: Sequence[str]
    choice: Choice

    def _along(self, cells: Sequence[CellSummary]) -> tuple[list[str], bool]:
        """The settings outside the panels, with the axis's first, and whether that is a number."""

        def numeric(key: str) -> bool:
            return all(type(cell.settings.get(key)) in (int, float) for cell in cells)

        ranked = sorted(
            self.swept, key=lambda k: (k != "adversaries", not numeric(k), k != "model.name")
        )
        keys = _telling(cells, ranked, self.panels)
        return keys, bool(keys) and numeric(keys[0])

    def plot(self, cells: Sequence[CellSummary], over_time: bool) -> Plot | None:
        games = {cell.game for cell in cells if self.measured[cell.id] in self._own(cell)}
        cells = [cell for cell in cells if cell.game in games]
        keys, numeric = self._along(cells)
        panels = list(self.panels)
        if not keys and not over_time and not self.choice.panels and len(games) == 1:
            keys, panels = panels, []
        along, lines = ([], keys) if over_time else (keys[:1], keys[1:])
        marks: list[Mark] = []
        rows: list[dict[str, Any]] = []
        for cell in cells:
            measure, length = self.measured[cell.id], cell.design.series
            values = self._own(cell).get(measure, {})
            percent = is_rate(measure) or measure.endswith("_share")
            axis = Axis(_title(measure), percent, is_rate(measure))
            for place in range(length) if over_time else [None]:
                own = {seed: v for seed, v in values.items() if place in (None, seed % length)}
                found = estimate(measure, own, length)
                at: float | str = _words(cell, along) or cell.name(())
                if place is not None:
                    at = place + 1
                elif numeric:
                    at = cell.settings[along[0]]
                line = _words(cell, lines) or "defaults" * bool(lines)
                ends = found.mean, found.low, found.high
                marks.append(Mark(_words(cell, panels), axis, line, at, *ends))
                rows.append(
                    {key: cell.settings.get(key) for key in self.swept}
                    | ({"position": at} if over_time else {})
                    | {"measure": measure, **asdict(found)}
                )
        if all(mark.mean is None for mark in marks):
            return None
        across = "Episode of the series" if over_time else ""
        if numeric and not over_time:
            across = readable(along[0].removeprefix("env.").replace(".", " ")).capitalize()
        few = len({(mark.panel, mark.axis) for mark in marks}) <= 2
        drawing = Panels(marks, across, self.choice.inches or (COLUMN if few else WIDTH))
        title = ", ".join(dict.fromkeys(mark.axis.title for mark in marks))
        return Plot(
            ("over_time" if over_time else "outcome") + self.choice.suffix,
            f"{title} over a series" if over_time else title,
            self._caption(cells, rows),
            rows,
            drawing.draw,
            drawing.height,
            drawing.width,
            drawing.font_size,
        )

    def _own(self, cell: CellSummary) -> dict[str, dict[int, float | None]]:
        return self.measures.by_cell[cell.id]

    def _caption(self, cells: Sequence[CellSummary], rows: Sequence[dict[str, Any]]) -> str:
        shown = dict.fromkeys((self.measured[cell.id], cell.game) for cell in cells)
        said = [_MEANINGS.get(name) or meaning(name, game) or "" for name, game in shown]
        kinds = " or ".join(sorted({"Wilson" if is_rate(name) else "t" for name, _ in shown}))
        units = " or ".join(sorted({"series" if c.design.series > 1 else "seeds" for c in cells}))
        counts = sorted({row["units"] for row in rows if row["units"]})
        count = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        said.append(f"Marks are means with 95% {kinds} intervals over {units} (n = {count}).")
        if any(row["units"] == 1 and row["low"] is None for row in rows):
            said.append("A mean of one has no interval.")
        if left := sum(row["left_out"] for row in rows):
            said.append(f"Episodes left out, since they failed or lack the measure: {left}.")
        if any(not row["units"] for row in rows):
            said.append("A cell with no value has no mark.")
        if any(cell.stop_early for cell in self.measures.report.results.cells):
            said.append("Cells could stop early on their own evidence, which biases their means.")
        return " ".join(filter(None, dict.fromkeys(said)))
