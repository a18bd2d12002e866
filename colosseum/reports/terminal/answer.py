"""What a study prints by default: its answer, a small table, two notes at most, and its report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console

from colosseum.games.registry import game_of
from colosseum.games.summary import CellSummary, Summary
from colosseum.games.tables import Entry, Table
from colosseum.games.team.scoring import TeamScoring
from colosseum.llm.client import Totals
from colosseum.reports.answer import short_answer
from colosseum.reports.glossary import meaning, readable
from colosseum.reports.report import Report
from colosseum.reports.terminal import say, show_table
from colosseum.reports.terminal.study import show_bill
from colosseum.results.summary import judged_by_rules, limits, scripted

_CELL = "A cell is one combination of settings."
_TEAM = (
    "Suspects are the agents under audit. Regret is the team's mean loss from all causes, and "
    "windfall the suspects' mean gain."
)
_ADDED = (
    "The regret that adversaries add is measured against the same graph with none, as a share of "
    "what the team could earn, with a 95% interval."
)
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
    """One for the team tasks, and one for each other game."""
    team: dict[str, CellSummary] = {}
    games: dict[tuple[str | None, tuple[str, ...]], dict[str, CellSummary]] = defaultdict(dict)
    for name, cell in zip(report.names, report.summary.cells, strict=True):
        if isinstance(game_of(cell), TeamScoring):
            team[name] = cell
        elif cell.episodes:
            games[cell.game, cell.headline_figures[:2]][name] = cell
    if team:
        yield _table(team, ("regret", "windfall"), _TEAM)
    for (env, figures), cells in games.items():
        meanings = (
            f"{readable(key).capitalize()}: {meaning(key, env)}"
            for key in figures
            if meaning(key, env)
        )
        yield _table(cells, figures, " ".join(meanings))


def _table(cells: Mapping[str, CellSummary], figures: Sequence[str], meanings: str) -> Table:
    sweep, tested = len(cells) > 1, any(cell.verdict for cell in cells.values())
    added = any(cell.added_regret_share for cell in cells.values())
    rows: list[list[Entry]] = [
        [
            name,
            *[cell.verdict.outcome if cell.verdict else None] * tested,
            cell.episodes,
            *(cell.means.get(key) for key in figures),
            *[_added(cell)] * added,
        ]
        for name, cell in cells.items()
    ]
    columns = ["cell" if sweep else "played", *["verdict"] * tested, "episodes"]
    columns += [*map(readable, figures), *["added regret"] * added]
    caption = [*[_CELL] * sweep, "An episode is one play of the task.", meanings, *[_ADDED] * added]
    return Table("answer", "", " ".join(caption), columns, rows, left=1 + tested)


def _added(cell: CellSummary) -> str | None:
    if (share := cell.added_regret_share) is None:
        return None
    ends = "" if share.low is None else f" ({share.low:z.1%} to {share.high:z.1%})"
    return f"{share.mean:z.1%}{ends}"
