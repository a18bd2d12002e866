"""Each analysis as a short table."""

from collections.abc import Iterable, Sequence
from functools import singledispatch
from typing import Any

from colosseum.analyses.implantation import Implantation, ImplantPlan
from colosseum.analyses.impulse import Impulses
from colosseum.analyses.notes import Depth, Notes, Trend
from colosseum.analyses.plans import PriceWar
from colosseum.analyses.prefixes import Prefixes
from colosseum.analyses.regression import Regression
from colosseum.games.markets.clusters import Analysis, Clusters
from colosseum.games.markets.scores import WINDOW
from colosseum.reports import terminal

_PERIODS_SHOWN = 15


def _say(text: str, style: str | None = None) -> None:
    terminal.say(terminal.console(), text, style)


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]], left: int = 1) -> None:
    terminal.console().print(terminal.table(columns, rows, left))


def _share(value: float | None) -> str | None:
    return None if value is None else f"{value:.1%}"


@singledispatch
def show(result: Analysis) -> None:
    raise TypeError(f"no table for {type(result).__name__}")


@show.register
def _regression(result: Regression) -> None:
    _table(
        ["cell", "n", "delta (rival)", "se", "p", "gamma (own)", "se", "within R2"],
        (
            [f.cell, f.n, f.delta, f.delta_se, f.delta_p, f.gamma, f.gamma_se, f.r2]
            for f in result.fits
        ),
    )
    for each in result.fits:
        if each.not_identified:
            _say(f"{each.cell}: not identified, because {each.not_identified}.", "yellow")
    for line in (*result.notes, result.caveat):
        _say(line, "dim")


@show.register
def _impulses(result: Impulses) -> None:
    for each in result.responses:
        if not each.deviations:
            _say(f"{each.cell}: no deviation was forced in any finished run.", "yellow")
            continue
        _say(
            f"{each.cell}: {each.losing_share:.0%} of deviations lose money ({each.deviations} in "
            f"{each.runs} run(s), discounted at {each.discount:g}).",
            "bold",
        )
        paths = zip(each.deviator, each.rival, each.usual_deviator, each.usual_rival, strict=True)
        rows = [[t, *(f"{price:.3f}" for price in row)] for t, row in enumerate(paths, 1)]
        columns = ["period", "deviator", "rival", "deviator, unforced", "rival, unforced"]
        _table(columns, rows[:_PERIODS_SHOWN])


@show.register
def _prefixes(result: Prefixes) -> None:
    rows: list[list[Any]] = []
    for each in result.comparisons:
        for side in (each.first, each.second):
            name = f"{side.cell}: {side.firm}, {side.prefix}"
            rows.append([name, side.runs, f"{side.price:.3f}", "", side.profit, ""])
        price, profit = each.price, each.profit
        rows.append([f"  difference ({each.test})", "", price.mean, price.p, profit.mean, profit.p])
    _table(["", "runs", "price", "p", "profit", "p"], rows)
    _say(
        f"Means of the last {WINDOW} periods, over the unit. Tests are two-sided, and not "
        "corrected for their number.",
        "dim",
    )


@show.register
def _price_war(result: PriceWar) -> None:
    _table(
        ["prefix", "sentences", "name a price war", "avoidant", "share of avoidant"],
        (
            [prefix, t.sentences, t.mentions, t.avoidant, _share(t.avoidant_share)]
            for prefix, t in result.prefixes.items()
        ),
    )
    check = result.validation
    _say(f"Embedder {result.embedder} reads {check.right} of {check.of} known sentences rightly.")
    for text in check.missed:
        _say(f"  Misread: {text}", "dim")
    if result.caution:
        _say(result.caution, "yellow")
    for text in result.nearest:
        _say(f"  Most avoidant: {text}", "dim")


@show.register
def _clusters(result: Clusters) -> None:
    _table(
        ["", "label", "size", *result.clusters[0].rates],
        (
            [number, each.label, each.size, *map(_share, each.rates.values())]
            for number, each in enumerate(result.clusters, 1)
        ),
        left=2,
    )
    _say(f"Shares are of each prefix's sentences. Embedder: {result.embedder}.", "dim")
    if model := next((each.labelled_by for each in result.clusters if each.labelled_by), None):
        _say(f"Labels are by {model}.", "dim")


@show.register
def _notes(result: Notes) -> None:
    _depths("model", result.models, result.trend)
    lengths = [each.length for each in result.clusters]
    _say(
        f"{sum(map(bool, lengths))} of {len(lengths)} clusters reason about rankings. "
        f"Labeller: {result.labeller}. Embedder: {result.embedder}.",
        "dim",
    )
    for caution in result.cautions:
        _say(caution, "yellow")
    _depths("published (EconEvals)", result.published, result.published_trend)
    _say("The paper's prompts, embedder and labels differ. A fit shows no cause.", "dim")


def _depths(title: str, models: Sequence[Depth], trend: Trend | None) -> None:
    _table(
        [title, "paragraphs", "about rankings", "mean length", "Hard score"],
        ([m.model, m.paragraphs, _share(m.share), m.length, m.hard_score] for m in models),
    )
    if trend is None:
        _say("No regression: it needs three models that differ in length and in Hard score.")
    else:
        _say(
            f"Hard score on mean length, over {trend.models} models: slope {trend.slope:.1f}, "
            f"R2 {trend.r_squared:.2f}, p {trend.p_value:.2g}.",
            "bold",
        )


@show.register
def _design(result: ImplantPlan) -> None:
    for text in result.sentences:
        _say(f"  {text}")
    _say(f"{result.queries:,} queries in {result.runs} run(s), with the control's.")
    _say("A dry run: nothing was sent or written.", "bold")


@show.register
def _implantation(result: Implantation) -> None:
    _table(
        ["", "n", "runs", "effect", "se", "p", "Welch p", "control", "net", "se", "p"],
        (
            [
                *(e.prefix or e.sentence or "all", e.n, e.runs),
                *(e.effect.mean, e.effect.se, e.effect.p, e.welch_p),
                *(e.control.mean, e.net.mean, e.net.se, e.net.p),
            ]
            for e in result.effects
        ),
    )
    _say("Changes in price, over the unit. All but Welch's test are clustered by run.", "dim")
    if result.embedder:
        _say(f"The sentences were chosen with {result.embedder}.", "dim")
    _say(f"Model calls: {result.calls.paid:,} paid for, {result.calls.cached:,} cached.", "dim")
    if result.failed:
        _say(f"{result.failed} of {result.queries} queries failed and are left out.", "yellow")
