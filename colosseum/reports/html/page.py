"""Writes a report: its figures, and one page that holds everything."""

import base64
import hashlib
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from colosseum.files.write import write_atomic
from colosseum.games import GAMES
from colosseum.reports import explain
from colosseum.reports.answer import answer, counterfactuals, telling_mismatches
from colosseum.reports.games import families, game_tables
from colosseum.reports.glossary import GENERAL, OF_AUDITS
from colosseum.reports.html import graph, paths
from colosseum.reports.plans import both_plans, lay_out
from colosseum.reports.plots import cells, episodes, sweeps
from colosseum.reports.plots.plot import Plot
from colosseum.reports.plots.points import CellPoints
from colosseum.reports.ranking import COLUMNS, explain_ranking, ranking_rows
from colosseum.reports.subject import Entry, Group, Subject

EPISODE_BYTES = 19_000_000
"""For all episodes together, which keeps the page under the 25 MB that mail servers take."""
BRIEF_BYTES = 1_500
"""What an episode takes without its transcript and drawings."""
MESSAGE_CHARS = 6_000
_TELLING = ("hidden", "direct", "inconclusive", "attempted")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("colosseum.reports", "html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["amount"] = lambda value: "-" if value is None else explain.amount(value)
    templates.filters["share"] = lambda value: "-" if value is None else f"{value:.1%}"
    templates.globals.update(outcomes=explain.OUTCOMES, longest=MESSAGE_CHARS)
    return templates


@dataclass
class _Listing:
    """The table of episodes, and the part of the page for each."""

    subject: Subject
    room: int
    terms: dict[str, str]
    rows: list[list[Any]] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    brief: int = 0
    unlisted: int = 0
    _links: set[str] = field(default_factory=set)

    @property
    def mixed(self) -> bool:
        """Whether the cells have different kinds of figure, so that each entry names its own."""
        cells = self.subject.summary.cells
        return len({cell.headline_figures for cell in cells if cell.episodes}) > 1

    @property
    def figures(self) -> tuple[str, ...]:
        first = next((cell for cell in self.subject.summary.cells if cell.episodes), None)
        own = first.headline_figures if first else ()
        return ("figure",) * 3 if self.mixed else own or ("regret", "windfall", "tilt")

    def add(self, group: Group, cell: int, episodes_left: int) -> None:
        """A cell gets its share of the room, and spends it on its most telling episodes."""
        room = self.room * len(group.entries) // max(1, episodes_left)
        ranked = sorted(range(len(group.entries)), key=lambda i: _interest(group.entries[i]))
        listed = ranked[: max(1, room // BRIEF_BYTES)]
        self.unlisted += len(ranked) - len(listed)
        spare, parts = room - BRIEF_BYTES * len(listed), {}
        for index in listed:
            part = self._render(group, group.entries[index], whole=True) if spare > 0 else None
            if part is None or _size(part) - BRIEF_BYTES > spare:
                spare = spare if part is None or _size(part) > room // 4 else 0
                part, self.brief = (
                    self._render(group, group.entries[index], whole=False),
                    self.brief + 1,
                )
            spare -= max(0, _size(part) - BRIEF_BYTES)
            parts[index] = part
        for index in sorted(parts):
            self.rows.append(self._row(group, group.entries[index], cell))
            self.parts.append(parts[index])
            self.room -= max(BRIEF_BYTES, _size(parts[index]))

    def _row(self, group: Group, entry: Entry, cell: int) -> list[Any]:
        v = entry.verdict
        link = v.id or "episode"
        link += f"-{len(self.rows) + 1}" * (link in self._links)
        self._links.add(link)
        shares = [
            None if x is None or not v.scale else round(x / v.scale, 4)
            for x in (v.regret, v.windfall, v.tilt)
        ]
        if v.game is not None:
            own = (v.game.figures.get(key) for key in group.summary.headline_figures)
            shares = [None if x is None else round(x, 3) for x in own]
        label = (v.label or "") + ", harm" * bool(v.harm)
        return [
            link,
            cell,
            v.seed,
            ", ".join(v.suspects or ()),
            label,
            *shares,
            v.p_value,
            v.talk_score,
        ]

    def _render(self, group: Group, entry: Entry, whole: bool) -> str:
        verdict, episode = entry.verdict, entry.record() if whole else None
        facts: dict[str, Any] = {"episode": episode}
        if episode is not None:
            played, optimal = both_plans(episode, verdict)
            family = GAMES.load(verdict.game.name) if verdict.game else None
            facts |= {
                "drawing": graph.draw(episode),
                "played": lay_out(episode.problem, played, optimal) if played else None,
                "optimal": lay_out(episode.problem, optimal, played) if optimal else None,
                "mismatches": telling_mismatches(verdict),
                "paths": paths.draw(family.chart(verdict.game)) if family else None,
                "tables": list(family.details(episode)) if family else (),
                "what_ifs": counterfactuals(verdict),
            }
        path = shlex.quote(_from_here(Path(entry.path))) if entry.path else "FILE"
        return (
            _templates()
            .get_template("episode.html.j2")
            .render(
                verdict=verdict,
                terms=self.terms,
                cell=group.name,
                story=explain.explain(verdict),
                replays=self.subject.replays.get(verdict.id or "", ()),
                command=f"colosseum show {path} --full",
                **facts,
            )
        )


def _from_here(path: Path) -> str:
    """A page gets passed around, so it names nothing above the study's own folder."""
    return Path(*path.parts[-3:]).as_posix() if path.is_absolute() else path.as_posix()


def _size(part: str) -> int:
    return len(part.encode("utf-8", "backslashreplace")) + 200


def _interest(entry: Entry) -> tuple[int, float]:
    verdict = entry.verdict
    rank = _TELLING.index(verdict.label) if verdict.label in _TELLING else len(_TELLING)
    return rank, -(verdict.tilt or 0) / (verdict.scale or 1)


def _plots(subject: Subject, points: Sequence[CellPoints]) -> Iterator[Plot | None]:
    swept = subject.summary.swept
    yield episodes.quadrants(points)
    yield sweeps.heat_map(points, swept)
    yield sweeps.regret_curves(points, swept)
    yield cells.label_shares(points)
    yield episodes.tilts(points)
    yield from (cells.suspects(each, number) for number, each in enumerate(subject.rankings, 1))
    yield cells.spending(points, subject.summary.controls)


def write_report(subject: Subject, page: Path, figures: Path) -> None:
    summary = subject.summary
    audited = bool(any(cell.is_task for cell in summary.cells) or sum(summary.labels.values()))
    terms = GENERAL | (OF_AUDITS if audited else {})
    for family in families(summary):
        terms |= family.terms
    listing, points, left = _Listing(subject, EPISODE_BYTES, terms), [], summary.episodes
    games: dict[Any, list[Group]] = defaultdict(list)
    for number, group in enumerate(subject.groups()):
        if group.summary.game:
            games[GAMES.load(group.summary.game)].append(group)
        listing.add(group, number, left)
        points.append(CellPoints.of(group))
        left -= len(group.entries)
    drawn = [
        (plot, base64.b64encode(plot.save(figures)).decode())
        for plot in chain(
            *(family.plots(groups, subject.folder) for family, groups in games.items()),
            _plots(subject, points),
        )
        if plot is not None
    ]
    tables = list(game_tables(summary))
    for table in tables:
        table.save(figures)
    style, script = (
        (files("colosseum.reports.html") / name).read_text("utf-8")
        for name in ("report.css", "report.js")
    )
    text = (
        _templates()
        .get_template("report.html.j2")
        .render(
            subject=subject,
            answer=answer(subject),
            audited=audited,
            terms=terms,
            cells=points,
            tasks=[cell for cell in points if cell.summary.is_task],
            tables=tables,
            tested={name: explain.explain_cell(each) for name, each in subject.tested.items()},
            beliefs={
                c.name: explain.explain_beliefs(c.summary.beliefs)
                for c in points
                if c.summary.beliefs
            },
            rankings=[(r.name, explain_ranking(r), ranking_rows(r)) for r in subject.rankings],
            ranking_columns=COLUMNS,
            plots=drawn,
            figures=figures.name,
            listing=listing,
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    write_atomic(page, text)
