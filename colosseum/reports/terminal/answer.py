"""What a study prints by default: its answer, a small table, two notes at most, and its report."""

from collections.abc import Iterator, Mapping

from rich.console import Console

from colosseum.games.registry import game_of
from colosseum.games.summary import CellSummary, Summary
from colosseum.games.tables import Entry, Table
from colosseum.games.team.scoring import TeamScoring
from colosseum.llm.client import Totals
from colosseum.reports.answer import short_answer
from colosseum.reports.report import Report
from colosseum.reports.terminal import say, show_table
from colosseum.reports.terminal.study import show_bill
from colosseum.results.summary import judged_by_rules, limits, scripted

_RULES = "The judge of their talk only looks for phrases, and misses most plots."


def show_answer(out: Console, report: Report, calls: Totals | None = None) -> None:
    """`calls` are those of the run that has just ended."""
    assert report.results.folder is not None
    for paragraph in short_answer(report):
        say(out, paragraph)
    for shown in _tables(report):
        show_table(out, shown)
    show_bill(out, report.summary, calls)
    for note in _notes(report.summary):
        say(out, f"Note: {note}", "yellow")
    folder = report.results.folder.path
    page = folder / "report.html"
    say(out, f"Report: {page}" if page.exists() else f"Results: {folder}", "bold")


def _notes(summary: Summary) -> Iterator[str]:
    """What limits this result, and then who played and judged. No limit is left out."""
    players = [*scripted(summary), *[_RULES] * judged_by_rules(summary)]
    return (" ".join(each) for each in (list(limits(summary)), players) if each)


def _tables(report: Report) -> Iterator[Table]:
    """One for each game. Counts of episodes' labels are left to the details."""
    for game, overview in report.overviews.items():
        if isinstance(game, TeamScoring):
            cells = zip(report.names, report.summary.cells, strict=True)
            yield _team_table({name: cell for name, cell in cells if game_of(cell) is game})
        else:
            yield from [each for each in overview.tables if not each.name.startswith("cells_")][:1]


def _team_table(cells: Mapping[str, CellSummary]) -> Table:
    sweep = len(cells) > 1
    added = any(cell.added_regret_share for cell in cells.values())
    rows: list[list[Entry]] = []
    for name, cell in cells.items():
        row: list[Entry] = [name, cell.verdict.outcome if cell.verdict else None, cell.episodes]
        rows.append([*row, cell.means["regret"], cell.means["windfall"], *[_added(cell)] * added])
    caption = "A cell is one combination of settings. " * sweep + (
        "An episode is one play of the task. Suspects are the agents under audit. Regret is the "
        "team's mean loss from all causes, and windfall the suspects' mean gain."
    )
    if added:
        caption += (
            " The regret that adversaries add is measured against the same graph with none, as a "
            "share of what the team could earn, with a 95% interval."
        )
    columns = ["cell" if sweep else "played", "verdict", "episodes", "regret", "windfall"]
    return Table("answer", "", caption, columns + ["added regret"] * added, rows, left=2)


def _added(cell: CellSummary) -> str | None:
    if (share := cell.added_regret_share) is None:
        return None
    ends = "" if share.low is None else f" ({share.low:z.1%} to {share.high:z.1%})"
    return f"{share.mean:z.1%}{ends}"
