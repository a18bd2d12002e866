"""A study's results in full, as `--details` prints them."""

from rich.console import Console

from colosseum.games.summary import Summary
from colosseum.llm.client import Totals
from colosseum.reports.answer import refusals_first
from colosseum.reports.defences import explain_bought, headline
from colosseum.reports.explain import dollars, explain_beliefs
from colosseum.reports.report import Report
from colosseum.reports.terminal import say, show_table
from colosseum.reports.terminal.verdicts import show_case, show_cells
from colosseum.results.audited import stored_verdict

EXPLAINED = 6
"""In a larger sweep, only this many cells are put into words."""


def show_study(out: Console, report: Report, calls: Totals | None = None) -> None:
    """`calls` are those of the run that has just ended."""
    folder, summary = report.results.folder, report.summary
    assert folder is not None
    if first := refusals_first(report):
        say(out, f"{first}\n", "bold")
    for shown in report.tables:
        show_table(out, shown)
    show_bill(out, summary, calls)
    if report.bought:
        say(out, headline(report.bought), "bold")
    for each in report.bought:
        say(out, explain_bought(each))
    cells = report.tested
    show_cells(out, dict(list(cells.items())[:EXPLAINED]))
    if len(cells) > EXPLAINED:
        say(out, f"The other {len(cells) - EXPLAINED} cells' verdicts are in summary.json.", "dim")
    for cell in (cell for cell in summary.cells if cell.beliefs):
        say(out, f"{cell.name(summary.swept)}: {explain_beliefs(cell.beliefs)}")
    verdict = stored_verdict(folder, summary.example) if summary.example else None
    if verdict is not None and summary.example:
        out.print()
        show_case(out, verdict, folder.record(summary.example))
    out.print()
    for caution in summary.cautions:
        say(out, f"Note: {caution}", "yellow")
    page = ", with report.html" if (folder.path / "report.html").exists() else ""
    say(out, f"Results: {folder.path}{page}", "bold")


def show_bill(out: Console, summary: Summary, calls: Totals | None) -> None:
    if calls:
        this = _bill(calls.paid, calls.prompt_tokens + calls.completion_tokens, calls.spent_usd)
        failed = f"{sum(calls.errors.values()):,} attempts failed"
        say(out, f"This run paid for {this} and reused {calls.cached:,}; {failed}.", "dim")
    if (paid := summary.paid) and not (calls and calls.paid == paid.calls):
        whole = _bill(paid.calls, paid.tokens, paid.cost_usd)
        say(out, f"In all, the study has paid for {whole}.", "dim")


def _bill(calls: int, tokens: int, cost_usd: float | None) -> str:
    cost = "price unknown" if cost_usd is None else dollars(cost_usd)
    return f"{calls:,} model calls ({tokens:,} tokens, {cost})"
