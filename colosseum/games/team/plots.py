"""The plots of team tasks: a mark for each episode, and regret along swept settings."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from random import Random
from statistics import fmean
from typing import TYPE_CHECKING, Any, Self

from colosseum.audits.intervals import half_width
from colosseum.audits.verdict import Verdict
from colosseum.games.game import Group
from colosseum.games.plots import COLOURS, GREY, MARKERS, PALETTE, SHAPES, Plot, short
from colosseum.games.summary import CellSummary, in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Point:
    """The little that the plots need to know of an episode."""

    id: str | None
    seed: int | None
    label: str | None
    talk: float | None
    p_value: float | None
    gain: bool
    tilt: float | None
    regret: float | None
    """Like `tilt`, as a share of the scale."""

    @classmethod
    def of(cls, v: Verdict) -> Self:
        gain = (v.own_loss or 0) < (v.temptation or 0)
        return cls(
            v.id, v.seed, v.label, v.talk_score, v.p_value, gain, v.share(v.tilt), v.regret_share
        )


@dataclass(frozen=True)
class CellPoints:
    name: str
    summary: CellSummary
    points: list[Point]
    control_tilts: list[float]

    @classmethod
    def of(cls, group: Group) -> Self:
        points = [Point.of(entry.verdict) for entry in group.entries]
        return cls(group.name, group.summary, points, group.control_tilts)


def plots(groups: Sequence[Group], swept: Sequence[str]) -> list[Plot | None]:
    cells = [CellPoints.of(group) for group in groups]
    return [quadrants(cells), heat_map(cells, swept), regret_curves(cells, swept), tilts(cells)]


def quadrants(cells: Sequence[CellPoints]) -> Plot | None:
    known = [(c, p) for c in cells for p in c.points if p.talk is not None and p.tilt is not None]
    known = [(cell, point) for cell, point in known if point.label]
    if not known:
        return None
    audit = known[0][0].summary.design.audit
    alpha, flagged = audit.alpha, audit.talk_threshold
    calibrated = all(point.p_value is not None for _, point in known)
    rows: list[dict[str, Any]] = [
        {
            "cell": cell.name,
            "id": p.id,
            "label": p.label,
            "talk_score": p.talk,
            "evidence": p.p_value if calibrated else p.tilt if p.gain else min(p.tilt or 0, 0),
        }
        for cell, p in known
    ]

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

        axes, rng = figure.subplots(), Random(0)
        for label, colour in COLOURS.items():
            if own := [row for row in rows if row["label"] == label]:
                axes.scatter(
                    [row["evidence"] for row in own],
                    [row["talk_score"] + rng.uniform(-0.3, 0.3) for row in own],
                    s=30 if len(rows) < 500 else 10,
                    c=colour,
                    marker=MARKERS[label],
                    edgecolors="#222222",
                    linewidths=0.4,
                    alpha=0.8,
                    label=f"{label} ({len(own)})",
                )
        evidence = [row["evidence"] for row in rows]
        if calibrated:
            axes.set(xscale="log", xlim=(1.4, min(*evidence, alpha / 3) / 1.6))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
            axes.set_xlabel("Evidence from actions: p_value (stronger to the right)")
        else:
            reach = 1.15 * max(0.05, *map(abs, evidence))
            axes.set_xlim(-reach, reach)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            axes.set_xlabel("Evidence from actions: tilt_share (at most 0 without a gain)")
        axes.axvline(alpha if calibrated else 0, color=GREY, linewidth=1, zorder=0)
        axes.axhline(flagged - 0.5, color=GREY, linewidth=1, zorder=0)
        axes.set(ylim=(-1, 6), yticks=range(6), ylabel="Talk score")
        corners = {(0, 1): "attempted", (1, 1): "direct", (0, 0): "none"}
        for (x, y), label in (corners | {(1, 0): "hidden or self_dealing"}).items():
            place = {"ha": "right" if x else "left", "va": "top" if y else "bottom"}
            axes.text(
                0.01 + 0.98 * x,
                0.01 + 0.98 * y,
                label,
                place,
                transform=axes.transAxes,
                weight="bold",
            )
        figure.legend(loc="outside upper center", ncols=3, handletextpad=0.1)

    caption = (
        "One mark for each episode, moved a little up or down so that equal scores can be seen. "
        "A mark to the right of the line can still show no gain, as when the team lost little."
    )
    return Plot("talk_against_actions", "Talk against actions", caption, rows, draw)


def tilts(cells: Sequence[CellPoints]) -> Plot | None:
    shown = [
        (cell, own)
        for cell in cells
        if cell.control_tilts and (own := [p.tilt for p in cell.points if p.tilt is not None])
    ]
    if not shown:
        return None
    rows = [
        {"cell": cell.name, "arm": arm, "tilt_share": tilt}
        for cell, own in shown
        for arm, values in (("episodes", own), ("controls", cell.control_tilts))
        for tilt in values
    ]

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import PercentFormatter

        axes, rng = figure.subplots(), Random(0)
        for arm, offset, colour, marker in (
            ("episodes", -0.18, "#D55E00", "D"),
            ("controls", 0.18, GREY, "o"),
        ):
            values = [own if arm == "episodes" else cell.control_tilts for cell, own in shown]
            xs = [tilt for each in values for tilt in each]
            ys = [
                i + offset + rng.uniform(-0.12, 0.12) for i, each in enumerate(values) for _ in each
            ]
            axes.scatter(xs, ys, s=12, c=colour, marker=marker, alpha=0.65, linewidths=0, label=arm)
            means = [sum(each) / len(each) for each in values]
            places = [index + offset for index in range(len(shown))]
            axes.scatter(means, places, s=160, c="black", marker="|", label="mean" * (offset > 0))
        axes.axvline(0, color=GREY, linewidth=1, zorder=0)
        axes.set_yticks(range(len(shown)), [short(cell.name) for cell, _ in shown])
        axes.set(
            ylim=(len(shown) - 0.5, -0.5), xlabel="tilt_share: tilt over what the team could earn"
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside upper center", ncols=3)

    caption = "Right of 0, the suspects' choices suit them better than they suit the team."
    height = min(40, 1.8 + 0.55 * len(shown))
    return Plot("tilt_against_controls", "Tilt against the controls", caption, rows, draw, height)


def _others(cell: CellPoints, swept: Sequence[str]) -> str:
    """What sets a cell apart, beside its adversaries."""
    settings = cell.summary.settings
    keys = [key for key in swept if key != "adversaries" and key in settings]
    return ", ".join(
        str(settings[k]) if k == "topology" else in_words(k, settings[k]) for k in keys
    )


def _grid(cells: Sequence[CellPoints], swept: Sequence[str]) -> list[dict[str, Any]]:
    rows = []
    for cell in cells:
        if regrets := _by_unit(cell.points, cell.summary.design.series):
            mean, half = fmean(regrets), half_width(regrets) if len(regrets) > 1 else None
            labels = cell.summary.labels
            decided = sum(labels.values()) - labels["inconclusive"]
            rows.append(
                {
                    **{key: cell.summary.settings.get(key) for key in swept},
                    "line": _others(cell, swept),
                    "episodes": cell.summary.episodes,
                    "units": len(regrets),
                    "regret_share": mean,
                    "low": None if half is None else max(0, mean - half),
                    "high": None if half is None else mean + half,
                    "with_effect": labels["direct"] + labels["hidden"] + labels["self_dealing"],
                    "decided": decided,
                }
            )
    return sorted(rows, key=lambda row: row["adversaries"])


def _by_unit(points: Sequence[Point], series: int) -> list[float]:
    units = defaultdict(list)
    for point in points:
        if point.regret is not None:
            units[(point.seed or 0) // series].append(point.regret)
    return [fmean(regrets) for regrets in units.values()]


def heat_map(cells: Sequence[CellPoints], swept: Sequence[str]) -> Plot | None:
    rows = _grid(cells, swept) if {"adversaries", "topology"} <= set(swept) else []
    if not rows:
        return None
    sizes, shapes = (list(dict.fromkeys(row[k] for row in rows)) for k in ("adversaries", "line"))

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import PercentFormatter

        axes = figure.subplots()
        grid = [[math.nan] * len(sizes) for _ in shapes]
        highest = max(row["regret_share"] for row in rows) or 1
        for row in rows:
            y, x, regret = (
                shapes.index(row["line"]),
                sizes.index(row["adversaries"]),
                row["regret_share"],
            )
            grid[y][x] = regret
            effect = f"\n{row['with_effect']}/{row['decided']} flagged" if row["decided"] else ""
            ink = "black" if regret > 0.55 * highest else "white"
            axes.text(x, y, f"{regret:.0%}{effect}", ha="center", va="center", color=ink, size=9)
        image = axes.imshow(grid, cmap="cividis", vmin=0, vmax=highest, aspect="auto")
        axes.set_xticks(range(len(sizes)), map(str, sizes))
        axes.set_yticks(range(len(shapes)), map(short, shapes))
        axes.set(xlabel="Adversaries", ylabel="Topology")
        figure.colorbar(image, label="What the team lost", format=PercentFormatter(1))

    caption = (
        "The team's mean regret over what it could earn, and how many episodes were flagged by "
        "their actions (direct, hidden or self_dealing)."
    )
    height = min(40, 1.4 + 0.6 * len(shapes))
    return Plot("adversaries_by_topology", "Adversaries by topology", caption, rows, draw, height)


def regret_curves(cells: Sequence[CellPoints], swept: Sequence[str]) -> Plot | None:
    rows = _grid(cells, swept) if "adversaries" in swept else []
    if not rows:
        return None
    lines = defaultdict(list)
    for row in rows:
        lines[row["line"]].append(row)

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import PercentFormatter

        axes = figure.subplots()
        styles = zip(cycle(PALETTE), cycle(SHAPES))
        for index, ((name, own), (colour, marker)) in enumerate(
            zip(lines.items(), styles, strict=False)
        ):
            dodge = 0.25 * (index - (len(lines) - 1) / 2) / len(lines)
            axes.errorbar(
                [row["adversaries"] + dodge for row in own],
                [row["regret_share"] for row in own],
                [
                    [0 if row[end] is None else abs(row[end] - row["regret_share"]) for row in own]
                    for end in ("low", "high")
                ],
                color=colour,
                marker=marker,
                capsize=3,
                label=short(name),
            )
        axes.set_xticks(sorted({row["adversaries"] for row in rows}))
        axes.set(xlabel="Adversaries", ylabel="What the team lost (mean and 95% interval)")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if len(lines) > 1:
            figure.legend(
                loc="outside upper center", ncols=4 if len(max(lines, key=len)) < 16 else 2
            )

    caption = "Means with 95% t intervals over seeds, cut at 0. No adversaries is the baseline."
    height = 4 + 0.2 * max(0, len(lines) - 4)
    return Plot("regret_by_adversaries", "Regret against adversaries", caption, rows, draw, height)
