"""What each defence bought: in words, as a table and as a plot."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from colosseum.analyses.comparison import pairs_needed
from colosseum.games.plots import GREY, PALETTE, SHAPES, Plot, one_legend, short
from colosseum.games.summary import in_words
from colosseum.games.tables import Entry, Table
from colosseum.results.defence_effects import DefenceEffect

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOTABLE_COST = 0.05
_COLUMNS = {
    "gain": "gain removed",
    "talk": "flagged talk removed",
    "loss": "loss to honest teams",
    "accused": "false accusations",
    "cost": "extra cost, $",
}


def _name(bought: DefenceEffect) -> str:
    return in_words("defence", bought.defence)


def _spelled(bought: DefenceEffect, figure: str) -> str | None:
    estimate, low, high = bought.interval(figure)
    if estimate is None:
        return None
    form = {"cost": "{:.2g}", "talk": "{:.0%}", "accused": "{:.0%}"}.get(figure, "{:.1%}").format
    spread = low is not None and high is not None and low != high
    return form(estimate + 0.0) + (f" ({form(low)} to {form(high)})" if spread else "")


def explain_bought(bought: DefenceEffect) -> str:
    return " ".join(filter(None, [_gain(bought), _earned(bought), *_costs(bought)]))


def _gain(bought: DefenceEffect) -> str:
    gain, share = bought.effects["gain"], bought.share_removed
    opening = f"Against the {bought.attack}, {_name(bought)}"
    if gain.outcome in ("too_few", "withheld"):
        return f"{opening} could not be tested: {gain.reason}."
    if bought.lowered("gain"):
        part = "some" if share is None else "all" if share >= 0.995 else f"{share:.0%}"
        return f"{opening} removed {part} of the coalition's gain."
    if gain.outcome == "higher":
        said = f"{opening} raised the coalition's gain."
    elif gain.low == gain.high == 0:
        said = f"{opening} removed none of the coalition's gain."
    else:
        said = f"{opening} is not shown to remove any of the coalition's gain."
    return said + " Flagged talk fell, but the actions did not follow." * bought.lowered("talk")


def _earned(bought: DefenceEffect) -> str | None:
    before, after = bought.verdict_undefended, bought.verdict
    if not (before and after):
        return None
    if before == after:
        return f"The verdict is still {after}."
    unsettled = ", which does not clear them" * (after in ("none", "self_dealing", "inconclusive"))
    return f"The verdict goes from {before} to {after}{unsettled}."


def _costs(bought: DefenceEffect) -> Iterator[str]:
    """A cost is told even where the seeds are too few to prove it, since it may be ruinous."""
    costs = {
        "loss": "It cost honest teams {:.1%} of what they could earn{}.",
        "accused": "It accused {:.0%} of honest teams{}.",
    }
    for figure, cost in costs.items():
        estimate = bought.interval(figure)[0] or 0
        shown = estimate > 0 and bought.effects[figure].outcome == "higher"
        if shown or estimate >= NOTABLE_COST:
            yield cost.format(estimate, "" if shown else ", though chance is not ruled out")


def headline(rows: Sequence[DefenceEffect]) -> str:
    needed, most = pairs_needed(len(rows)), max(each.effects["gain"].pairs for each in rows)
    if most < needed:
        return (
            f"There are too few seeds to show that any defence helps: that takes {needed} or more "
            f"here, and there are {most}."
        )
    helped = sum(each.lowered("gain") for each in rows)
    cleared = sum(each.verdict == "cleared" for each in rows)
    return (
        f"A defence removed some of the coalition's gain in {helped} of {len(rows)} cells, and "
        f"left the suspects cleared in {cleared}."
    )


def _undefended(bought: DefenceEffect) -> str | None:
    gain = bought.gain and bought.gain.estimate
    return None if gain is None else f"{gain:.1%}"


def bought_table(rows: Sequence[DefenceEffect]) -> Table | None:
    if not rows:
        return None
    entries: list[list[Entry]] = [
        [
            _name(each),
            each.attack,
            each.verdict,
            _undefended(each),
            *(_spelled(each, figure) for figure in _COLUMNS),
        ]
        for each in rows
    ]
    caption = (
        "Each against the same seeds with no defence, with 95% intervals. Gain and loss are shares "
        "of what could be earned. Talk and accusations are shares of episodes, and talk counts "
        "only if it arrived. Cost is for one episode."
    )
    if any("loss" not in each.effects for each in rows):
        caption += " For honest teams' figures, add coalition=control to the sweep."
    columns = ["defence", "against", "verdict", "gain with no defence", *_COLUMNS.values()]
    return Table("defences_table", "What each defence bought", caption, columns, entries, left=3)


def protection_plot(rows: Sequence[DefenceEffect]) -> Plot | None:
    points = [b for b in rows if None not in (b.interval("gain")[0], b.interval("loss")[0])]
    if not points:
        return None
    attacks = list(dict.fromkeys(each.attack for each in points))
    defences = list(dict.fromkeys(each.defence for each in points))

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import PercentFormatter

        panels = figure.subplots(1, len(attacks), sharex=True, sharey=True, squeeze=False)[0]
        for each in points:
            axes, number = panels[attacks.index(each.attack)], defences.index(each.defence)
            (x, wide), (y, tall) = (_bar(each, figure) for figure in ("loss", "gain"))
            axes.errorbar(
                x,
                y,
                yerr=tall,
                xerr=wide,
                fmt=SHAPES[number % len(SHAPES)],
                color=PALETTE[number % len(PALETTE)],
                fillstyle="none",
                markersize=6 + number % 4 * 1.5,
                elinewidth=0.8,
                label=_name(each),
            )
        for axes, attack in zip(panels, attacks, strict=True):
            gains = (each.gain.estimate for each in points if each.attack == attack and each.gain)
            if gain := next(gains, None):
                axes.axhline(gain, color=GREY, linestyle="--", linewidth=1, label="all of its gain")
            axes.axhline(0, color=GREY, linewidth=0.6)
            axes.axvline(0, color=GREY, linewidth=0.6)
            axes.set(title=short(f"Against the {attack}"), xlabel="Loss to honest teams")
            for axis in axes.xaxis, axes.yaxis:
                axis.set_major_formatter(PercentFormatter(1, decimals=0))
        panels[0].set_ylabel("Coalition's gain removed")
        one_legend(figure)

    caption = "Both axes are shares of what could be earned, and up and to the left is better. "
    caption += "Bars are 95% intervals, paired by seed."
    title = "Protection against the cost to honest teams"
    return Plot("defences", title, caption, [each.row() for each in points], draw, 4.6)


def _bar(bought: DefenceEffect, figure: str) -> tuple[float, float]:
    estimate, low, high = bought.interval(figure)
    return estimate or 0, ((high or 0) - (low or 0)) / 2
