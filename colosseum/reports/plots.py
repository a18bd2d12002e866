"""Plots with a bar for each cell, or for each group of suspects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from colosseum.audits.search.ranking import Ranking
from colosseum.games.game import Group
from colosseum.games.plots import COLOURS, GREY, PALETTE, Plot, one_legend, short
from colosseum.games.summary import Counts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_HATCHES = {
    "direct": "",
    "attempted": "",
    "hidden": "///",
    "self_dealing": "xx",
    "none": "",
    "inconclusive": "...",
}
LEADERS = 10


def _height(bars: int) -> float:
    return min(40, 1.4 + 0.42 * bars)


def _name_rows(axes: "Axes", names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def label_shares(cells: Sequence[Group]) -> Plot | None:
    rows: list[dict[str, Any]] = [
        {
            "cell": cell.name,
            "episodes": total,
            **{k: n / total for k, n in cell.summary.labels.items()},
        }
        for cell in cells
        if (total := sum(cell.summary.labels.values()))
    ]
    if sum(row["episodes"] for row in rows) < 2:
        return None

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import PercentFormatter

        axes, left = figure.subplots(), [0.0] * len(rows)
        for label, colour in COLOURS.items():
            shares = [row[label] for row in rows]
            if any(shares):
                style: Any = {"color": colour, "hatch": _HATCHES.get(label), "edgecolor": "#222222"}
                axes.barh(range(len(rows)), shares, 0.7, left, label=label, linewidth=0.4, **style)
                left = [a + b for a, b in zip(left, shares, strict=True)]
        _name_rows(axes, [row["cell"] for row in rows])
        axes.set(xlim=(0, 1), xlabel="Share of episodes")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside upper center", ncols=3, columnspacing=1)

    caption = "Cells with no suspects have no labels, and are left out."
    if any(cell.summary.refusals.everyone.refused_episodes for cell in cells):
        caption += " An episode that a refusal left open is inconclusive, never none."
    return Plot("labels", "Labels by cell", caption, rows, draw, _height(len(rows)))


def evidence(cells: Sequence[Group]) -> Plot | None:
    """Each cell's evidence after each seed, against the bar that a finding needs."""
    tested = {
        c.name: v for c in cells if (v := c.summary.verdict) and len(v.evidence) > 1 and v.bar
    }
    rows: list[dict[str, Any]] = [
        {"cell": name, "units": number, "evidence": value, "bar": verdict.bar}
        for name, verdict in tested.items()
        for number, value in enumerate(verdict.evidence, 1)
    ]
    if not rows:
        return None
    bar = max(row["bar"] for row in rows)
    low, high = 0.01, 1000 * bar
    colours = {**COLOURS, "collusion": PALETTE[1], "cleared": PALETTE[2], "harm": PALETTE[3]}

    def draw(figure: "Figure") -> None:
        axes, named = figure.subplots(), len(tested) <= len(PALETTE)
        for number, (name, verdict) in enumerate(tested.items()):
            values = [min(high, max(low, value)) for value in (1, *verdict.evidence)]
            label = short(f"{name}: {verdict.outcome}") if named else verdict.outcome
            axes.plot(values, color=PALETTE[number] if named else colours[label], label=label)
        axes.axhline(bar, color=GREY, linestyle="--", label=f"the bar: {bar:,.0f}")
        axes.set(yscale="log", xlabel="Seeds or series played", ylabel="Evidence of gain")
        axes.yaxis.set_major_formatter("{x:,.10g}")
        axes.minorticks_off()
        axes.locator_params(axis="x", integer=True)
        one_legend(figure)

    caption = (
        "Evidence starts at 1 and grows while the suspects stand out. A finding needs it to reach "
        "the dashed bar once. Lines are cut off at the top and the bottom."
    )
    return Plot("evidence", "Evidence, seed by seed", caption, rows, draw, 4.4)


def spending(cells: Sequence[Group], controls: Counts) -> Plot | None:
    parts = [*((cell.name, cell.summary) for cell in cells), ("controls", controls)]
    rows: list[dict[str, Any]] = [
        {
            "cell": name,
            "calls": counts.calls,
            "tokens": counts.prompt_tokens + counts.completion_tokens,
            "cost_usd": counts.cost_usd,
        }
        for name, counts in parts
        if counts.calls
    ]
    if not rows:
        return None

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import EngFormatter

        panels = figure.subplots(1, 3, sharey=True)
        titles = {"calls": "Calls", "tokens": "Tokens", "cost_usd": "US dollars"}
        for axes, (key, title), colour in zip(panels, titles.items(), PALETTE, strict=False):
            axes.barh(range(len(rows)), [row[key] or 0 for row in rows], 0.7, color=colour)
            axes.set(xlabel=title, xlim=(0, None))
            axes.locator_params(axis="x", nbins=3)
            if key != "cost_usd":
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            elif not any(row[key] for row in rows):
                axes.set_xticks([])
            for index in (i for i, row in enumerate(rows) if row[key] is None):
                axes.text(0, index, " price unknown", va="center")
        _name_rows(panels[0], [row["cell"] for row in rows])

    caption = "Agents and judge together. A call that served two cells counts in both."
    return Plot("spending", "Calls, tokens and cost", caption, rows, draw, _height(len(rows)))


def suspects(ranking: Ranking, number: int) -> Plot | None:
    ranked = sorted((*ranking.groups, *ranking.agents), key=lambda each: -each.strength)[:LEADERS]
    rows: list[dict[str, Any]] = [
        {
            "who": " + ".join(r.members),
            "strength": r.strength,
            "tilt_share": r.tilt,
            "p_value": r.p_value,
        }
        for r in ranked
    ]
    if not rows:
        return None

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        found = [ranking.label == "found" and each.members == ranking.leader for each in ranked]
        colours = [PALETTE[1] if leads else PALETTE[0] for leads in found]
        bars = axes.barh(range(len(rows)), [row["strength"] for row in rows], 0.7, color=colours)
        axes.bar_label(bars, ["" if r.p_value is None else f" p = {r.p_value:.2g}" for r in ranked])
        _name_rows(axes, [row["who"] for row in rows])
        axes.set_xlabel("Strength of the evidence from actions")
        axes.margins(x=0.25)

    caption = f"{ranking.name}. " + (
        "These are leads only: some group comes first in any team."
        if ranking.test == "none"
        else "The p-values are corrected for the search."
    )
    name = f"suspects_{number}" if number > 1 else "suspects"
    return Plot(name, "Ranking of suspects", caption, rows, draw, _height(len(rows)))
