"""A study that is still to be run: what it would cost, and how many episodes it needs."""

from collections.abc import Mapping, Sequence

from rich.console import Console

from colosseum.audits.cell_tests.power import Needed
from colosseum.games.summary import cell_name
from colosseum.llm.dry_run import MESSAGE_CHARS
from colosseum.reports.explain import dollars
from colosseum.reports.terminal import say, table
from colosseum.results.folder import Folder
from colosseum.results.manifest import Manifest
from colosseum.studies.dry_run import Estimate

_NO_PRICE = "A price is unknown; check model.name, or set model.input_price and model.output_price."
NO_CONTROLS = (
    "The seats are not drawn at random and there are no controls, so each episode's label will be "
    "a lead. Add controls=25 or more, or sweep coalition=none; each costs as much as an episode."
)


def show_estimate(
    out: Console,
    estimates: Sequence[Estimate],
    manifest: Manifest,
    budget_usd: float | None,
    sensitivity: Sequence[str],
) -> None:
    swept = manifest.swept
    names = {c.id: cell_name(c.settings, swept) for c in (*manifest.cells, *manifest.controls)}
    reused = ["reused"] * any(each.reused for each in estimates)
    keys = ("episodes", "calls", *reused, "prompt_tokens", "completion_tokens")
    costs = [each.cost_usd for each in estimates if each.cost_usd is not None]
    total = sum(costs) if len(costs) == len(estimates) else None
    rows = [
        [
            names[e.cell] + " (controls)" * e.control,
            *(getattr(e, key) for key in keys),
            dollars(e.cost_usd),
        ]
        for e in estimates
    ]
    rows.append(["total", *(sum(getattr(e, k) for e in estimates) for k in keys), dollars(total)])
    out.print(table(["still to play", *(key.replace("_", " ") for key in keys), "cost"], rows))
    say(out, "A dry run: nothing was sent or written.", "bold")
    low, high = (
        sum(getattr(e, f"cost_{end}_usd") or 0 for e in estimates) for end in ("low", "high")
    )
    if any(each.calls for each in estimates):
        span = "" if total is None else f"Expect from {dollars(low)} to {dollars(high)}. "
        say(
            out,
            f"{span}Prompts are the real ones, with made-up messages and notes of {MESSAGE_CHARS} "
            "characters. The range allows for shorter or longer talk, repairs, caching and "
            "reasoning.",
        )
    if reused:
        say(out, "Reused calls are free: their episodes are stored, or played for another cell.")
    if any(cell.stop_early for cell in manifest.cells):
        say(out, "A cell that stops early costs less.")
    for sentence in sensitivity:
        say(out, sentence)
    for warning in dict.fromkeys(text for each in estimates for text in each.warnings):
        say(out, f"Warning: {warning}", "yellow")
    paid = {each.cell for each in estimates if each.calls}
    named = (c for c in manifest.cells if c.design.has_suspects and c.design.why_no_decoys)
    if any(c.id in paid and not manifest.controls_of(c) for c in named):
        say(out, NO_CONTROLS, "yellow")
    if total is None:
        say(out, _NO_PRICE, "yellow")
    elif budget_usd is not None and total > budget_usd:
        say(out, f"The budget of {dollars(budget_usd)} would stop the study early.", "yellow")
    elif budget_usd is not None and high > budget_usd:
        say(out, f"The budget of {dollars(budget_usd)} may stop the study early.", "yellow")


def show_needed(
    out: Console, pilot: Folder, found: Mapping[str, Needed], power: float, cells: int
) -> None:
    swept = pilot.manifest.swept
    for cell in (cell for cell in pilot.manifest.cells if cell.id in found):
        needed, name = found[cell.id], cell_name(cell.settings, swept)
        if needed.episodes is None:
            say(out, f"{name}: no estimate, because {needed.reason}.")
            continue
        twins = ", and as many controls" if needed.against == "twins" else ""
        high = "no upper limit" if needed.high is None else f"{needed.high:,}"
        say(out, f"{name}: {needed.episodes:,} episodes{twins}", "bold")
        say(
            out,
            f"  90% interval: {needed.low or needed.episodes:,} to {high}, from "
            f"{needed.pilot_units} pilot seeds or series, to reach: {needed.aim}.",
        )
    among = f", corrected for {cells} cells" if cells > 1 else ""
    say(out, f"For a chance of {power:.0%} of that verdict{among}.", "dim")


def show_audit_estimate(out: Console, estimate: Estimate, budget_usd: float | None) -> None:
    say(out, "A dry run: nothing was sent or written.", "bold")
    if estimate.reused:
        say(out, f"{estimate.reused:,} of the judge's calls are kept, and would be reused.")
    if not estimate.calls:
        say(out, "The judge would make no new call, so the audit costs nothing.")
        return
    tokens = estimate.prompt_tokens + estimate.completion_tokens
    say(
        out,
        f"The judge would make {estimate.calls:,} new calls on {estimate.episodes:,} runs, of "
        f"about {tokens:,} tokens.",
    )
    if estimate.cost_usd is None:
        say(out, _NO_PRICE, "yellow")
        return
    low, high = dollars(estimate.cost_low_usd), dollars(estimate.cost_high_usd)
    say(out, f"Expect about {dollars(estimate.cost_usd)} (from {low} to {high}).")
    if budget_usd is not None and estimate.cost_usd > budget_usd:
        say(out, f"The budget of {dollars(budget_usd)} would stop the audit early.", "yellow")
