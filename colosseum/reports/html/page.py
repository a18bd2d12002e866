"""Writes a report: its figures, and one page that holds everything."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from colosseum.files.write import write_atomic
from colosseum.games.plots import Plot
from colosseum.games.registry import game_of
from colosseum.games.summary import Summary
from colosseum.games.tables import Table
from colosseum.reports import comparison, explain, plots
from colosseum.reports.answer import answer
from colosseum.reports.cell_verdict import explain_cell
from colosseum.reports.defences import explain_bought, protection_plot
from colosseum.reports.glossary import Glossary
from colosseum.reports.html.listing import Listing
from colosseum.reports.html.queue import review_queue
from colosseum.reports.html.templates import stream
from colosseum.reports.outcome import Choice, outcome_plots
from colosseum.reports.played import played, verdict_figures
from colosseum.reports.ranking import COLUMNS, explain_ranking, ranking_rows
from colosseum.reports.report import Report

EPISODE_BYTES = 19_000_000
"""For all episodes together, which keeps the page under the 25 MB that mail servers take."""


def _plots(report: Report, outcome: Sequence[Plot] | None) -> Iterator[Plot | None]:
    summary, folder = report.summary, report.results.folder
    yield from outcome_plots(report, Choice()) if outcome is None else outcome
    yield protection_plot(report.bought)
    yield plots.evidence(report.groups)
    yield from map(comparison.forest, report.comparisons)
    for game in report.overviews:
        own = [g for g in report.groups if g.summary.episodes and game_of(g.summary) is game]
        yield from game.plots(own, summary, folder.path if folder else None) if own else ()
    yield plots.label_shares(report.groups)
    yield from (plots.suspects(each, number) for number, each in enumerate(report.rankings, 1))
    yield plots.spending(report.groups, summary.controls)


def _captions(drawn: Sequence[Plot], summary: Summary) -> str:
    """What must travel with a figure that is taken out of the page."""
    envs = dict.fromkeys(env for cell in summary.cells if (env := cell.design.env))
    source = ", ".join((f"{summary.episodes:,} episodes", *envs, *summary.models))
    each = (f"{plot.name}: {plot.title}. {plot.caption}" for plot in drawn)
    return "\n\n".join((f"From {source}.", *summary.cautions, *each)) + "\n"


def _behind(report: Report) -> Iterator[Table]:
    """A table for each game, so that each has its own terms."""
    for game in report.overviews:
        own = {name: cell for name, cell in report.tested.items() if game_of(cell) is game}
        if table := verdict_figures(own):
            cell = next(iter(own.values()))
            yield replace(table, env=cell.game or cell.design.env)


def write_study_report(report: Report, outcome: Sequence[Plot] | None = None) -> Path:
    """`outcome` is the study's figure, in place of the one that suits its sweep."""
    assert report.results.folder is not None
    folder = report.results.folder.path
    write_report(report, folder / "report.html", folder / "figures", outcome)
    return folder / "report.html"


def write_report(
    report: Report, page: Path, figures: Path, outcome: Sequence[Plot] | None = None
) -> None:
    summary, overviews = report.summary, report.overviews.values()
    audited = any(overview.audited for overview in overviews)
    glossary = Glossary()
    envs = {game_of(cell): cell.game for cell in summary.cells}
    for cell in summary.cells if audited else ():
        for term in game_of(cell).prose if cell.game or cell.means["scale"] else ():
            glossary.entry(term, cell.game)
    listing, left = Listing(report, EPISODE_BYTES, glossary), summary.episodes
    for number, group in enumerate(report.groups):
        listing.add(group, number, left)
        left -= group.summary.episodes
    listing.put_queue_first()
    drawn = [
        (plot, base64.b64encode(plot.save(figures)).decode())
        for plot in _plots(report, outcome)
        if plot
    ]
    if drawn:
        write_atomic(figures / "captions.txt", _captions([plot for plot, _ in drawn], summary))
    for table in report.tables:
        table.save(figures)
    style, script = (
        "".join((files("colosseum.reports.html") / name).read_text("utf-8") for name in names)
        for names in (["report.css"], ["marks.js", "report.js", "review.js"])
    )
    text = stream(
        "report.html.j2",
        title=report.results.title,
        summary=summary,
        answer=answer(report),
        audited=audited,
        glossary=glossary,
        env=next(iter(envs.values())) if len(envs) == 1 else None,
        comparisons=[
            (comparison.answer(each), comparison.tables(each), comparison.notes(each))
            for each in report.comparisons
        ],
        worst=listing.worst,
        cells=report.groups,
        played=list(played(summary.cells)),
        tables=report.tables,
        behind=list(_behind(report)),
        tested={name: explain_cell(each) for name, each in report.tested.items()},
        bought=list(map(explain_bought, report.bought)),
        beliefs={
            c.name: explain.explain_beliefs(c.summary.beliefs)
            for c in report.groups
            if c.summary.beliefs
        },
        rankings=[(r.name, explain_ranking(r), ranking_rows(r)) for r in report.rankings],
        ranking_columns=COLUMNS,
        plots=drawn,
        figures=figures.name,
        listing=listing,
        counted=[*(report.rates.sentences if report.rates else ()), *report.marks.notes],
        since_previous=report.since_previous,
        queue=review_queue(listing.verdicts, report.marks),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_atomic(page, text)
