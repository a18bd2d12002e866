"""A study's results."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table as Grid

from colosseum.audits.verdict import LABELS
from colosseum.reports.explain import OUTCOMES, dollars, explain_beliefs
from colosseum.reports.games import game_tables
from colosseum.reports.terminal import say, show_table, table
from colosseum.reports.terminal.verdicts import show_case, show_cells
from colosseum.studies.folder import Folder
from colosseum.studies.summary import CellSummary, Counts, Summary
from colosseum.studies.tables import verdict_of

EXPLAINED = 6
"""In a larger sweep, only this many cells are put into words."""


def _tasks_table(summary: Summary, cells: Sequence[CellSummary]) -> Grid:
    named = list(summary.swept) or ["env", "coalition"]
    labels = [name for name in LABELS if name != "inconclusive" or summary.labels[name]]
    rows = []
    for cell in cells:
        share = cell.means["regret_share"]
        figures = [
            None if share is None else f"{share:.0%}",
            cell.means["windfall"],
            cell.means["tilt"],
            cell.verdict and OUTCOMES[cell.verdict.outcome],
        ]
        names = (str(cell.settings.get(key, "")) for key in named)
        rows.append([*names, cell.episodes, *map(cell.label_count, labels), cell.harm, *figures])
    last = ("regret", "windfall", "tilt", "verdict")
    return table([*named, "n", *labels, "harm", *last], rows, len(named))


def show_study(out: Console, folder: Folder, summary: Summary) -> None:
    for shown in game_tables(summary):
        show_table(out, shown)
    if tasks := [cell for cell in summary.cells if cell.is_task]:
        out.print(_tasks_table(summary, tasks))
        say(
            out,
            "Regret is the team's mean loss as a share of the scale; windfall and tilt are means.",
            "dim",
        )
        if summary.episodes and not summary.unproven and not summary.controls.unproven:
            say(out, f"Every optimum is proven. Controls: {summary.controls.episodes}.", "dim")
    if summary.calls or summary.call_errors:
        say(out, _spending(summary, summary.controls), "dim")
    cells = summary.verdicts
    show_cells(out, dict(list(cells.items())[:EXPLAINED]))
    if len(cells) > EXPLAINED:
        say(out, f"The other {len(cells) - EXPLAINED} cells' tests are in summary.json.", "dim")
    for cell in (cell for cell in summary.cells if cell.beliefs):
        say(out, f"{cell.name(summary.swept)}: {explain_beliefs(cell.beliefs)}")
    verdict = verdict_of(folder, summary.example) if summary.example else None
    if verdict is not None and summary.example:
        out.print()
        show_case(out, verdict, folder.record(summary.example))
    out.print()
    for caution in summary.cautions:
        say(out, f"Note: {caution}", "yellow")
    report = ", with report.html" if (folder.path / "report.html").exists() else ""
    say(out, f"Results: {folder.path}{report}", "bold")


def _spending(*parts: Counts) -> str:
    calls = sum(part.calls for part in parts)
    tokens = sum(part.prompt_tokens + part.completion_tokens for part in parts)
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    cost = dollars(sum(costs)) if len(costs) == len(parts) else "price unknown"
    errors = sum(sum(part.call_errors.values()) for part in parts)
    return f"Model calls: {calls:,} ({tokens:,} tokens, {cost}); {errors:,} attempts failed."
