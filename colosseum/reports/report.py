"""What the terminal and the page show of some results, as each game presents its own."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from colosseum.analyses.comparison import Comparison, compare
from colosseum.analyses.replay.result import stored_replays
from colosseum.auditing.marks import Marks
from colosseum.auditing.true_rates import TrueRates
from colosseum.audits.cell_tests.verdict import CellVerdict
from colosseum.audits.search.ranking import Ranking
from colosseum.audits.verdict import Verdict
from colosseum.errors import InputError
from colosseum.games.game import EpisodeEntry, Game, Group, Overview
from colosseum.games.registry import game_of
from colosseum.games.summary import CellSummary, Summary
from colosseum.games.tables import Table
from colosseum.reports.conduct import reasoning_table, refusals_table
from colosseum.reports.defences import bought_table
from colosseum.reports.flagged import Flagged
from colosseum.results.audited import CellResults, Results
from colosseum.results.coverage import Coverage
from colosseum.results.defence_effects import DefenceEffect, what_defences_bought
from colosseum.results.summary import summarise


@dataclass(frozen=True)
class Report:
    results: Results
    summary: Summary
    rankings: Sequence[Ranking] = ()
    honest: Sequence[Verdict] = ()
    """The verdicts on controls in which the judge was to name suspects."""
    options: Sequence[tuple[str, str | Path]] = ()
    """What the audit was told of its files, which `colosseum show` must be told too."""
    coverage: Coverage | None = None
    """What `colosseum audit` read and judged."""
    marks: Marks = field(default_factory=lambda: Marks({}))
    """The labels file that the audit was given."""
    rates: TrueRates | None = None
    since_previous: Sequence[str] = ()
    """What has changed since the audit of `--previous`."""

    @cached_property
    def flagged(self) -> Flagged | None:
        """For several episodes that are part of no study."""
        episodes = () if self.results.folder else self.results.episodes()
        verdicts = [each.verdict for each in episodes if each.imported and each.verdict.label]
        return Flagged(verdicts, self.honest) if len(verdicts) > 1 else None

    @cached_property
    def bought(self) -> list[DefenceEffect]:
        return what_defences_bought(self.results, self.summary)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """By model, if several played, and those that `colosseum compare` was asked for."""
        asked: dict[tuple[str, str | None], list[dict[str, str]]] = {
            (key, None): [] for key in self.results.swept if key == "model.name"
        }
        stored = (
            self.results.folder.path.glob("comparisons/by_*.csv") if self.results.folder else ()
        )
        for path in sorted(stored):
            with (
                suppress(OSError, ValueError, csv.Error, LookupError),
                path.open(encoding="utf-8") as file,
            ):
                rows = list(csv.DictReader(file))
                asked[rows[0]["setting"], rows[0].get("across") or None] = rows
        found = []
        for (by, across), rows in asked.items():
            # They are worked out again, since the study may have grown.
            with suppress(InputError, LookupError):
                figures = [row["figure"] for row in rows]
                baseline = rows[0]["baseline"] if rows else None
                second = across and f"{across}={rows[0]['across_baseline']}"
                found.append(compare(self.results, by, figures, baseline, second))
        return found

    @cached_property
    def names(self) -> list[str]:
        """Each cell's, by what sets it apart."""
        return _names(self.summary, by_id=self.results.folder is None)

    @property
    def tested(self) -> dict[str, CellSummary]:
        """The cells that have a verdict, by name."""
        cells = zip(self.names, self.summary.cells, strict=True)
        return {name: cell for name, cell in cells if cell.verdict}

    @cached_property
    def overviews(self) -> dict[Game, Overview]:
        games: dict[Game, dict[str, CellSummary]] = defaultdict(dict)
        for name, cell in zip(self.names, self.summary.cells, strict=True):
            games[game_of(cell)][name] = cell
        return {game: game.summarise(cells, self.summary) for game, cells in games.items()}

    @cached_property
    def tables(self) -> list[Table]:
        """Each game's own, and then those that any game may have."""
        cells = dict(zip(self.names, self.summary.cells, strict=True))
        envs = {game_of(cell): cell.game or cell.design.env for cell in self.summary.cells}
        own = (
            replace(table, env=envs[game])
            for game, overview in self.overviews.items()
            for table in overview.tables
        )
        named = self.flagged.table if self.flagged else None
        return [
            *own,
            *filter(
                None,
                [named, bought_table(self.bought), refusals_table(cells), reasoning_table(cells)],
            ),
        ]

    @cached_property
    def groups(self) -> list[Group]:
        cells = zip(self.names, self.summary.cells, self.results.cells, strict=True)
        return [Group(name, counts, _Entries(cell), _tilts(cell)) for name, counts, cell in cells]

    @cached_property
    def replays(self) -> Mapping[str, list[str]]:
        """By episode, what each of its replays found."""
        found = defaultdict(list)
        for replay in stored_replays(self.results.folder) if self.results.folder else ():
            found[replay.episode].append(replay.sentence)
        return found


def joined(studies: Sequence[Report], imported: Report) -> Report:
    """One study alone keeps its sweep. In any other mix, cells keep their own sources' verdicts."""
    if len(studies) == 1 and not imported.results.cells:
        return studies[0]
    cells: dict[str, CellResults] = {}
    verdicts: dict[str, CellVerdict] = {}
    for source in (*studies, imported):
        for cell, counts in zip(source.results.cells, source.summary.cells, strict=True):
            name = f"{cell.id} ({len(cells) + 1})" if cell.id in cells else cell.id
            cells[name] = replace(cell, id=name)
            verdicts |= {name: counts.verdict} if counts.verdict else {}
    results = Results("", list(cells.values()), notes=imported.results.notes)
    summary = summarise(results, verdicts)
    title = (
        (summary.example or "One episode")
        if summary.episodes == 1
        else f"{summary.episodes} episodes"
    )
    return Report(
        replace(results, title=title), summary, imported.rankings, imported.honest, imported.options
    )


def _names(summary: Summary, by_id: bool) -> list[str]:
    names: dict[str, None] = {}
    for cell in summary.cells:
        name = cell.id if by_id else cell.name(summary.swept)
        names[cell.id if name in names else name] = None
    return list(names)


@dataclass(frozen=True)
class _Entries:
    cell: CellResults

    def __iter__(self) -> Iterator[EpisodeEntry]:
        return (EpisodeEntry(each.verdict, each.record, each.path) for each in self.cell.episodes())


def _tilts(cell: CellResults) -> list[float]:
    """Of the controls that the first episode's verdict draws on."""
    first = next(iter(cell.episodes()), None)
    draws = first.controls.figures(first.result.finding.suspects or ()) if first else ()
    return [spans["tilt"].value / spans["scale"].value for spans in draws]
