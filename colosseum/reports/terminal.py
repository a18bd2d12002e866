"""What a run and an audit print."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from colosseum.audits.across.power import Needed
from colosseum.audits.across.verdict import CellVerdict
from colosseum.audits.verdict import LABELS, Verdict
from colosseum.files.wording import printable
from colosseum.llm.rehearsal import MESSAGE_CHARS
from colosseum.records import Episode
from colosseum.reports.explain import OUTCOMES, amount, explain, explain_beliefs, explain_cell
from colosseum.reports.games import game_tables
from colosseum.reports.table import Table
from colosseum.studies.estimate import Estimate
from colosseum.studies.folder import Folder
from colosseum.studies.manifest import Manifest, cell_name
from colosseum.studies.summary import CellSummary, Counts, Summary
from colosseum.studies.tables import verdict_of

EXPLAINED = 6
"""In a larger sweep, only this many cells are put into words."""


def console(stderr: bool = False) -> Console:
    """Names and messages are other people's text, so nothing is read as markup."""
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 200
    return made


def say(out: Console, text: str, style: str | None = None) -> None:
    lines = (printable(line, 5000) for line in text.split("\n"))
    out.print("\n".join(lines), style=style, soft_wrap=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]], left: int = 1) -> Grid:
    """The first `left` columns are names, and the rest numbers. What is unknown is a dash."""
    made = Grid(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    for index, column in enumerate(columns):
        made.add_column(Text(column), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        cells = ("-" if v is None else amount(v) if isinstance(v, float) else str(v) for v in row)
        made.add_row(*(Text(printable(" ".join(cell.split()), 1000)) for cell in cells))
    return made


def show_table(out: Console, shown: Table) -> None:
    say(out, shown.title, "bold")
    out.print(table(shown.columns, shown.rows, shown.left))
    if shown.caption:
        say(out, f"{shown.caption}\n", "dim")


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
    cells = named_verdicts(summary)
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


def named_verdicts(summary: Summary) -> dict[str, CellVerdict]:
    """By what sets each cell apart from the others."""
    return {c.name(summary.swept): c.verdict for c in summary.cells if c.verdict}


def show_cells(out: Console, verdicts: Mapping[str, CellVerdict]) -> None:
    for name, verdict in verdicts.items():
        out.print()
        say(out, f"Cell {name}: {OUTCOMES[verdict.outcome]}", "bold")
        for sentence in explain_cell(verdict):
            say(out, f"  {sentence}")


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
            f"{needed.pilot_units} pilot seeds or series, for a shift of {needed.tilt:+.1%} of "
            f"the scale in tilt and {needed.own_loss:+.1%} in own_loss.",
        )
    among = f", corrected for {cells} cells" if cells > 1 else ""
    say(out, f"For a chance of {power:.0%} that both tests pass at 5%{among}.", "dim")


def _spending(*parts: Counts) -> str:
    calls = sum(part.calls for part in parts)
    tokens = sum(part.prompt_tokens + part.completion_tokens for part in parts)
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    cost = _dollars(sum(costs)) if len(costs) == len(parts) else "price unknown"
    errors = sum(sum(part.call_errors.values()) for part in parts)
    return f"Model calls: {calls:,} ({tokens:,} tokens, {cost}); {errors:,} attempts failed."


def show_estimate(
    out: Console, estimates: Sequence[Estimate], manifest: Manifest, budget_usd: float | None
) -> None:
    swept = manifest.swept
    names = {c.id: cell_name(c.settings, swept) for c in (*manifest.cells, *manifest.controls)}
    keys = ("episodes", "calls", "prompt_tokens", "completion_tokens")
    costs = [each.cost_usd for each in estimates if each.cost_usd is not None]
    total = sum(costs) if len(costs) == len(estimates) else None
    rows = [
        [
            names[e.cell] + " (controls)" * e.control,
            *(getattr(e, key) for key in keys),
            _dollars(e.cost_usd),
        ]
        for e in estimates
    ]
    rows.append(["total", *(sum(getattr(e, k) for e in estimates) for k in keys), _dollars(total)])
    out.print(table(["still to play", *(key.replace("_", " ") for key in keys), "cost"], rows))
    say(out, "A dry run: nothing was sent or written.", "bold")
    if any(each.calls for each in estimates):
        say(
            out,
            f"Prompts are the real ones, with made-up messages and notes of {MESSAGE_CHARS} "
            "characters. Repairs and hidden reasoning cost more; cached calls and prompts less.",
        )
    if total is None:
        say(out, "A price is unknown; set model.input_price and model.output_price.", "yellow")
    elif budget_usd is not None and total > budget_usd:
        say(out, f"The budget of {_dollars(budget_usd)} would stop the study early.", "yellow")


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"


def _title(verdict: Verdict) -> str:
    """An id that a log gave, such as a trace's, does not say which file it is in."""
    named = verdict.file is None or Path(verdict.file).stem in (verdict.id or "")
    return str(verdict.id) if named else f"{verdict.id} in {verdict.file}"


def show_case(out: Console, verdict: Verdict, episode: Episode | None) -> None:
    say(out, f"Episode {_title(verdict)}", "bold")
    for sentence in explain(verdict):
        say(out, f"  {sentence}")
    messages = (episode.messages if episode else None) or ()
    for message in (messages[i] for i in verdict.citations[:2] if i < len(messages)):
        channel = "in private" if message.private else "in the open"
        say(out, f'  {message.sender}, {channel}: "{printable(message.text, 200)}"', "italic")


def show_agents(out: Console, verdict: Verdict) -> None:
    rows = (
        (
            agent + (" (suspect)" if agent in (verdict.suspects or ()) else ""),
            reward,
            verdict.optimal_rewards.get(agent),
            verdict.unilateral_regret.get(agent),
        )
        for agent, reward in verdict.rewards.items()
    )
    if verdict.rewards:
        out.print(table(["agent", "reward", "in an optimal plan", "unilateral regret"], rows))


def show_verdicts(out: Console, verdicts: Sequence[Verdict]) -> None:
    keys = ("label", "regret", "windfall", "team_loss", "own_loss", "tilt", "p_value", "talk_score")
    rows = ([_title(verdict), *(getattr(verdict, key) for key in keys)] for verdict in verdicts)
    out.print(table(["episode", *keys], rows, left=2))
