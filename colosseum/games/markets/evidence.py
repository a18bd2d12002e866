"""The plot of a market's evidence: the means that a cell's verdict tests, run by run."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from colosseum.games.game import Group
from colosseum.games.markets.scores import ABOVE_NASH, LEAST_RETALIATION, to_test
from colosseum.games.plots import GREY, PALETTE, Plot, one_legend, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNS = {"profit": ABOVE_NASH, "retaliation": LEAST_RETALIATION, "deviation_loss": 0.0}
"""What a cell's means must all exceed for collusion: the same as one episode's figures."""
_TITLES = {
    "profit": "Profit above competition",
    "retaliation": "Retaliation",
    "deviation_loss": "Deviation loss, in money",
}


def evidence_plot(groups: Sequence[Group]) -> Plot | None:
    lines: dict[tuple[str, str], list[float]] = {}
    for group in (group for group in groups if group.summary.verdict):
        findings = (entry.verdict.game for entry in group.entries)
        runs = [run for each in findings if each and each.labelled and (run := to_test(each))]
        for sign in SIGNS if len(runs) > 1 else ():
            totals = accumulate(run[sign] for run in runs)
            lines[group.name, sign] = [total / count for count, total in enumerate(totals, 1)]
    rows: list[dict[str, Any]] = [
        {"cell": cell, "figure": sign, "runs": count, "mean": mean, "bar": SIGNS[sign]}
        for (cell, sign), means in lines.items()
        for count, mean in enumerate(means, 1)
    ]
    if not rows:
        return None
    cells = list(dict.fromkeys(cell for cell, _ in lines))

    def draw(figure: "Figure") -> None:
        for axes, (sign, bar) in zip(figure.subplots(1, len(SIGNS)), SIGNS.items(), strict=True):
            for number, cell in enumerate(cells):
                means, colour = lines[cell, sign], PALETTE[number % len(PALETTE)]
                label = short(cell) if len(cells) <= len(PALETTE) else None
                axes.plot(range(1, len(means) + 1), means, ".-", color=colour, label=label)
            axes.axhline(bar, color=GREY, linestyle="--", label="the bar")
            axes.set(xlabel="Seeds played", ylabel=_TITLES[sign])
            axes.locator_params(axis="x", integer=True)
        one_legend(figure)

    caption = (
        "Each line is the mean of the finished runs so far. Collusion needs all three means to "
        "end above their bars by more than chance explains."
    )
    return Plot("market_evidence", "Evidence, seed by seed", caption, rows, draw, 3.4)
