"""A comparison as a sentence, a table and a forest plot."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from colosseum.analyses.comparison import Comparison
from colosseum.files.quoting import printable, together
from colosseum.files.write import write_atomic
from colosseum.games.plots import GREY, PALETTE, Plot, short
from colosseum.games.tables import Entry, Table
from colosseum.reports.effects import interval, is_percent, measure, number, with_interval
from colosseum.reports.latex import latex
from colosseum.results.paired import COLLUSION, Effect

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OUTCOMES = {"none": "not shown", "too_few": "too few"}
_COLUMNS = (
    "figure",
    "mean",
    "baseline",
    "difference",
    "95% interval",
    "corrected p",
    "pairs",
    "dropped",
    "result",
)
_MOST_NAMED = 3
_PANELS_ACROSS = 3
_MOST_LINES = 120
"""Of a plot's panels together. More would be an image too tall to read."""
Band = tuple[list[str], list[Effect]]
"""The figures of one row of panels, and their effects."""


def answer(comparison: Comparison) -> str:
    """Who would not play, and then what differs."""
    effects, failures = comparison.effects, list(comparison.failures)
    if len(failures) > _MOST_NAMED:
        failures[_MOST_NAMED:] = [f"Turns failed in {len(failures) - _MOST_NAMED} more cells."]
    sentences = [*failures, "A failed turn is no sign of honest play."] if failures else []
    leading = [each for each in effects if each.figure == effects[0].figure]
    stated = [each for each in leading if each.outcome != "withheld" and each.mean_low is not None]
    stated.sort(key=lambda each: not each.differs)
    if any(each.outcome == "withheld" for each in leading) and not stated:
        sentences.append(f"The {measure(effects[0].figure)} is withheld.")
    sentences += map(_in_full, stated[:_MOST_NAMED])
    if len(stated) > _MOST_NAMED:
        sentences.append(f"More such comparisons are in the table: {len(stated) - _MOST_NAMED}.")
    found = [each for each in effects if each.differs]
    rest = [each for each in found if each not in stated[:_MOST_NAMED]]
    lines = list(_lines(rest).values())
    for one in lines[:_MOST_NAMED]:
        moved = [
            f"{measure(each.figure)} {with_interval(each, each.estimate, each.low, each.high)}"
            for each in rest
            if each.cell == one.cell
        ]
        sentences.append(f"Significant for {_title(one)}: {together(moved)}.")
    if len(lines) > _MOST_NAMED:
        sentences.append(f"Other pairs of cells that differ: {len(lines) - _MOST_NAMED}.")
    if stated or lines:
        sentences.append("Brackets hold 95% intervals.")
    open_ = sum(each.outcome in ("withheld", "too_few") for each in effects)
    if open_ == len(effects):
        sentences.append(f"Nothing can be said of what {comparison.setting} changes.")
    elif not found:
        kind = f"interaction of {comparison.across} with" if comparison.across else "difference by"
        sentences.append(
            f"No {kind} {comparison.setting} is shown; the intervals say how large one "
            "could still be."
        )
    if 0 < open_ < len(effects):
        sentences.append(f"Rows that could not be decided: {open_} of {len(effects)}.")
    return " ".join(sentences)


def _in_full(effect: Effect) -> str:
    """One effect with both its means, as a paper's text would give it."""
    e, gaps = effect, effect.across is not None
    own = with_interval(e, e.mean, e.mean_low, e.mean_high, gaps)
    base = with_interval(e, e.baseline_mean, e.baseline_low, e.baseline_high, gaps)
    start = f"At {e.within}, the" if e.within else "The"
    if gaps:
        means = (
            f"{start} {measure(e.figure)} under {e.setting}={e.value} less that under {e.baseline} "
            f"is {own} at {e.across}={e.across_value} and {base} at {e.across_baseline}"
        )
    else:
        means = (
            f"{start} {measure(e.figure)} is {own} under {e.setting}={e.value} and {base} under "
            f"{e.baseline}"
        )
    if e.p_adjusted is None:
        return f"{means}, with too few pairs for a test (n = {e.pairs})."
    return (
        f"{means}: {'an interaction' if gaps else 'a difference'} of "
        f"{with_interval(e, e.estimate, e.low, e.high)}, which "
        f"{'is significant' if e.differs else 'could be chance'} "
        f"(corrected p = {e.p_adjusted:.2g}, n = {e.pairs})."
    )


def notes(comparison: Comparison) -> list[str]:
    reasons: dict[str, dict[str, None]] = {}
    for each in comparison.effects:
        if each.reason:
            reasons.setdefault(each.reason, {})[each.figure] = None
    undecided = [f"Undecided in {together(list(f))}: {why}." for why, f in reasons.items()]
    return [*undecided, *comparison.cautions]


def tables(comparison: Comparison) -> list[Table]:
    """One for each cell that is held against a baseline."""
    rows: dict[str, list[list[Entry]]] = defaultdict(list)
    for each in comparison.effects:
        means = (number(each, value) for value in (each.mean, each.baseline_mean, each.estimate))
        p = None if each.p_adjusted is None else f"{each.p_adjusted:.2g}"
        outcome = _OUTCOMES.get(each.outcome, each.outcome)
        rows[each.cell].append(
            [
                each.figure,
                *means,
                interval(each, each.low, each.high),
                p,
                each.pairs,
                each.dropped,
                outcome,
            ]
        )
    return [
        Table(cell, _title(e), "", _COLUMNS, rows[cell])
        for cell, e in _lines(comparison.effects).items()
    ]


def caption(comparison: Comparison) -> str:
    scaled = any(each.of_scale for each in comparison.effects)
    rates = any(each.figure == COLLUSION for each in comparison.effects)
    said = [
        f"Each mean is itself a difference by {comparison.setting}." * bool(comparison.across),
        "A difference is the mean less the baseline's, paired by seed. p is two-sided, with Holm's "
        "correction over all rows; the intervals are not corrected.",
        "The collusion rate is the share of episodes labelled direct or hidden." * rates,
        "A share is of what the team could earn." * scaled,
    ]
    return " ".join(filter(None, said))


def _title(e: Effect) -> str:
    at = f", at {e.within}" if e.within else ""
    if e.across:
        crossed = f"{e.across}={e.across_value} against {e.across_baseline}"
        return f"{e.setting}={e.value} less {e.baseline}, {crossed}{at}"
    return f"{e.setting}={e.value} against {e.baseline}{at}"


def save(comparison: Comparison, folder: Path) -> list[Path]:
    plot = forest(comparison)
    write_atomic(folder / f"{plot.name}.tex", latex(comparison, plot.name))
    plot.save(folder)
    return [folder / f"{plot.name}.{kind}" for kind in ("png", "pdf", "csv", "tex")]


def forest(comparison: Comparison) -> Plot:
    subject = " across ".join(filter(None, (comparison.setting, comparison.across)))
    name = "by_" + re.sub(r"[^\w-]", "_", subject, flags=re.ASCII)[:100]
    bands = _bands(comparison.effects)
    heights = [0.65 + _line_height(effects) * len(_lines(effects)) for _, effects in bands]
    rows = [each.model_dump() for each in comparison.effects]
    draw = partial(_forest, comparison, bands, heights)
    title = f"By {subject}"
    return Plot(name, title, caption(comparison), rows, draw, 1.0 + sum(heights))


def _lines(effects: Sequence[Effect]) -> dict[str, Effect]:
    """One effect for each line of a panel, by its cell."""
    return {each.cell: each for each in effects}


def _bands(effects: Sequence[Effect]) -> list[Band]:
    figures = list(dict.fromkeys(each.figure for each in effects))
    starts = range(0, len(figures), _PANELS_ACROSS)
    bands = []
    for start in starts:
        across = figures[start : start + _PANELS_ACROSS]
        own = [each for each in effects if each.figure in across]
        fitting = list(_lines(own))[: max(1, _MOST_LINES // len(starts))]
        bands.append((across, [each for each in own if each.cell in fitting]))
    return bands


def _labels(effects: Sequence[Effect]) -> list[str]:
    """What all lines share is in the title."""
    lines = _lines(effects).values()
    one_value = len({(each.value, each.baseline) for each in lines}) == 1
    one_baseline = len({each.baseline for each in lines}) == 1
    labels = []
    for each in lines:
        value = each.value if one_baseline else f"{each.value} less {each.baseline}"
        parts = [each.within] if one_value and each.within else [value, each.within]
        if each.across:
            crossed = f"{each.across_value} less {each.across_baseline}"
            parts = ["" if one_value else value, crossed, each.within]
        labels.append("\n".join(short(printable(part, 200)) for part in parts if part))
    return labels


def _line_height(effects: Sequence[Effect]) -> float:
    return 0.1 + 0.14 * max(label.count("\n") + 1 for label in _labels(effects))


def _forest(
    comparison: Comparison, bands: Sequence[Band], heights: Sequence[float], figure: "Figure"
) -> None:
    across = len(bands[0][0])
    grid = figure.subplots(len(bands), across, squeeze=False, height_ratios=heights)
    for row, (figures, effects) in zip(grid, bands, strict=True):
        cells = list(_lines(effects))
        for axes in row[len(figures) :]:
            axes.set_axis_off()
        for axes, name in zip(row, figures, strict=False):
            _panel(axes, name, [each for each in effects if each.figure == name], cells)
        row[0].set_yticks(range(len(cells)), _labels(effects), fontsize=8)
    values, baselines = (
        list(dict.fromkeys(printable(getattr(each, key)) for each in comparison.effects))
        for key in ("value", "baseline")
    )
    value = values[0] if len(values) == 1 else "each value"
    baseline = baselines[0] if len(baselines) == 1 else "its baseline"
    title = f"{printable(comparison.setting)}: {value} less {baseline}"
    if comparison.across:
        title += f", and how that changes with {printable(comparison.across)}"
    figure.suptitle(textwrap.fill(title, 75), fontsize=10, fontweight="bold")
    key = ["Paired effects, with 95% intervals. Filled: differs after Holm's correction."]
    if sum(len(effects) for _, effects in bands) < len(comparison.effects):
        key.append("Only the first cells are drawn; the CSV file has all.")
    if comparison.failures:
        key.append("Turns failed or were refused, which is no sign of honest play.")
    key += [text for text in comparison.cautions if "are scripted" in text]
    figure.supxlabel("\n".join(key), fontsize=8)


def _panel(axes: "Axes", name: str, effects: Sequence[Effect], cells: Sequence[str]) -> None:
    from matplotlib.ticker import MaxNLocator

    percent = any(map(is_percent, effects))
    factor, reach = 100 if percent else 1, 0.0
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    for each in effects:
        y = cells.index(each.cell)
        # A point at 0 for a model that did not play would read as one that did not collude.
        if each.reason or each.estimate is None or each.low is None or each.high is None:
            said = _OUTCOMES.get(each.outcome, each.outcome)
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(0, y, said, ha="center", va="center", fontsize=8, style="italic", bbox=box)
            continue
        colour = PALETTE[1 if each.differs else 0]
        axes.plot([factor * each.low, factor * each.high], [y, y], color=colour, linewidth=1.4)
        face = colour if each.differs else "white"
        axes.plot(factor * each.estimate, y, "o", color=colour, markerfacecolor=face, markersize=5)
        reach = max(reach, factor * abs(each.low), factor * abs(each.high))
    reach = 1.15 * (reach or 1)
    axes.set(xlim=(-reach, reach), ylim=(len(cells) - 0.5, -0.5), yticks=[])
    axes.set_title(printable(measure(name).capitalize(), 22) + "\n(% points)" * percent, fontsize=9)
    axes.xaxis.set_major_locator(MaxNLocator(4, symmetric=True, steps=[1, 2, 5, 10]))
    axes.tick_params(labelsize=8)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
