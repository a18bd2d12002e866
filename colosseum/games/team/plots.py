"""The plots of team tasks: a mark for each episode."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, Self

from colosseum.audits.verdict import Verdict
from colosseum.games.game import Group
from colosseum.games.plots import COLOURS, GREY, MARKERS, Plot, short
from colosseum.games.summary import CellSummary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Point:
    """The little that the plots need to know of an episode."""

    id: str | None
    label: str | None
    talk: float | None
    p_value: float | None
    gain: bool
    tilt: float | None
    """As a share of the scale."""

    @classmethod
    def of(cls, v: Verdict) -> Self:
        gain = (v.own_loss or 0) < (v.temptation or 0)
        return cls(v.id, v.label, v.talk_score, v.p_value, gain, v.share(v.tilt))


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


def plots(groups: Sequence[Group]) -> list[Plot | None]:
    cells = [CellPoints.of(group) for group in groups]
    return [quadrants(cells), tilts(cells)]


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
