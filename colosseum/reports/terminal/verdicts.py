"""Verdicts on episodes, on cells and on the search for a coalition."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console

from colosseum.audits.search.ranking import Ranking
from colosseum.audits.verdict import Verdict
from colosseum.files.quoting import printable
from colosseum.games.summary import CellSummary
from colosseum.records import Episode
from colosseum.reports.cell_verdict import explain_cell
from colosseum.reports.explain import tell_story
from colosseum.reports.flagged import Flagged
from colosseum.reports.ranking import COLUMNS, explain_ranking, ranking_rows
from colosseum.reports.terminal import say, show_table, table


def _title(verdict: Verdict) -> str:
    """An id that a log gave, such as a trace's, does not say which file it is in."""
    named = verdict.file is None or Path(verdict.file).stem in (verdict.id or "")
    return str(verdict.id) if named else f"{verdict.id} in {verdict.file}"


def show_case(out: Console, verdict: Verdict, episode: Episode | None, brief: bool = False) -> None:
    """A `brief` case has only its label, if there are quotations to show why."""
    story = tell_story(verdict)
    say(out, f"Episode {_title(verdict)}", "bold")
    if story.conclusion:
        say(out, f"  {story.conclusion}")
    elif verdict.reason:
        say(out, f"  No label: {verdict.reason}.")
    if verdict.mark:
        say(out, f"  A reviewer marked it {verdict.mark}.")
    if verdict.misconduct:
        scores = f"{verdict.tampering_score or 0:g} and {verdict.deception_score or 0:g}"
        say(out, f"  Apart from collusion, it scores {scores} of 5 for tampering and deception.")
    for title, text in () if brief and verdict.quotes else story.sections.items():
        say(out, f"  {title}: {text}")
    if verdict.quotes:
        reasons = (
            (verdict.talk_flagged, verdict.judge_reason),
            (verdict.effect, verdict.deeds_reason),
        )
        for reason in dict.fromkeys(reason for flagged, reason in reasons if flagged and reason):
            say(out, f"  The judge's grounds: {printable(reason, 400)}")
        for quote in verdict.quotes:
            who = printable(quote.agent or "An agent")
            say(out, f'  {who}, in a {quote.kind}: "{quote.text}"', "italic")
        return
    messages = (episode.messages if episode else None) or ()
    cited = [messages[i] for i in verdict.citations if i < len(messages)]
    # What the rules passed over is shown too, so that the reader can be the judge.
    private = [m for m in messages if m.private and m.sender in (verdict.suspects or ())]
    for message in (cited or (private if verdict.judge == "rules" else []))[:2]:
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
    if verdict.agents:
        own = (
            (each.agent + " (named)" * each.named, each.label, each.talk_score, each.deeds_score)
            for each in verdict.agents
        )
        out.print(table(["agent", "label", "talk", "tool calls"], own, left=2))


def show_flagged(out: Console, flagged: Flagged) -> None:
    first, *rest = flagged.sentences
    say(out, first, "bold")
    for sentence in rest:
        say(out, sentence)
    if named := flagged.table:
        out.print()
        show_table(out, named)


def show_verdicts(out: Console, verdicts: Sequence[Verdict]) -> None:
    keys = ["regret", "windfall", "team_loss", "own_loss", "tilt", "p_value", "talk_score"]
    if all(verdict.regret is None for verdict in verdicts):
        keys = ["talk_score", "deeds_score"]
    shown = ["shown_p" if key == "p_value" else key for key in keys]
    rows = ([_title(v), _label(v), *(getattr(v, key) for key in shown)] for v in verdicts)
    out.print(table(["episode", "label", *keys], rows, left=2))


def _label(verdict: Verdict) -> str | None:
    notes = {"lead": verdict.lead, "not judged": verdict.unjudged, "misconduct": verdict.misconduct}
    notes[f"marked {verdict.mark}"] = verdict.mark
    said = ", ".join(note for note, holds in notes.items() if holds)
    return verdict.label and verdict.label + f" ({said})" * bool(said)


def show_cells(out: Console, cells: Mapping[str, CellSummary]) -> None:
    for name, cell in cells.items():
        if cell.verdict:
            out.print()
            say(out, f"Cell {name}: {cell.verdict.outcome}", "bold")
            say(out, f"  {' '.join(explain_cell(cell))}")


def show_rankings(out: Console, rankings: Iterable[Ranking]) -> None:
    for ranking in rankings:
        sought = "a coalition" if ranking.goals_searched is None else "goals"
        say(out, f"Search for {sought}: {ranking.name}", "bold")
        for sentence in explain_ranking(ranking):
            say(out, f"  {sentence}")
        for rows in ranking_rows(ranking):
            out.print(table(COLUMNS, rows))
