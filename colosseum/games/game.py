"""The two protocols of a game: scoring for the pipeline, and presenting for the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from colosseum.audits.cell_tests.bets import CellTest
from colosseum.audits.cell_tests.decoys import Decoys
from colosseum.audits.effect import AuditSettings, Controls, Spans
from colosseum.audits.finding import Finding
from colosseum.audits.labelling import Actions
from colosseum.audits.verdict import Verdict
from colosseum.games.cell import Cell
from colosseum.games.plots import Plot
from colosseum.games.summary import CellSummary, Summary
from colosseum.games.tables import Chart, Table
from colosseum.records import Episode, Evidence

Figures = Mapping[str, float | None]
Cells = Mapping[str, CellSummary]
"""A study's cells of one game, by their readable names. `means` holds their figures."""


@dataclass(frozen=True)
class EpisodeEntry:
    verdict: Verdict
    record: Callable[[], Episode | None]
    path: str | Path | None = None
    """The file that `colosseum show` takes, if it is known."""


@dataclass(frozen=True)
class Group:
    """One cell's episodes."""

    name: str
    summary: CellSummary
    entries: Iterable[EpisodeEntry]
    """Read anew each time, so that a large study is never in memory whole."""
    control_tilts: list[float]
    """As shares of the scale."""


@dataclass(frozen=True)
class Overview:
    """What a game's cells showed, for the terminal and the page alike."""

    answer: Sequence[str]
    """The result in a sentence or two."""
    tables: Sequence[Table]
    audited: bool
    """Whether it has labels to explain."""


@dataclass(frozen=True)
class Account:
    """An episode's actions in plain sentences."""

    done: Sequence[str] = ()
    usual: Sequence[str] = ()
    """What honest players do."""
    otherwise: Sequence[str] = ()
    """What else could explain them."""
    finding: str | None = None
    """A clause that gives the verdict's `ground`."""


@dataclass(frozen=True)
class Details:
    """The course of one episode, for its page and for `colosseum show`."""

    figures: Figures = field(default_factory=dict)
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    graph: bool = False
    """Whether who could message whom is worth drawing."""
    what_ifs: Sequence[str] = ()


class Scoring(Protocol):
    """How a game's records become findings and figures. Nothing here is worded for a reader."""

    cell: ClassVar[type[Cell]]
    rubric: ClassVar[Path | None] = None
    """What a judge uses in place of its own, unless the user names another."""
    cell_test: ClassVar[CellTest | None] = None
    """What is bet on across a cell's episodes, if anything."""
    needs_adversaries: ClassVar[bool] = False
    """Whether a cell has suspects to test only when its `adversaries` setting is above 0."""
    draws_seats: ClassVar[bool] = False
    """Whether the suspects' seats are drawn at random though no setting says so."""

    def examine(self, evidence: Evidence, solver_limit: float) -> Finding:
        """All but the judgement. The record may come from anywhere, so InputError is possible."""

    def check(self, finding: Finding) -> None:
        """Raise ValueError if a stored finding lacks what a verdict takes for granted."""
        return

    def outdated(self, finding: Finding) -> bool:
        """Whether an earlier release stored it without something that is cheap to find again."""
        return False

    def actions(
        self, finding: Finding, controls: Controls, settings: AuditSettings, seed: int | None
    ) -> Actions | None:
        """What the suspects' actions show, or None when there is nobody to audit."""

    def tested_figures(self, finding: Finding) -> Spans | None:
        """Those of `cell_test`, with their scale.

        They are empty when a fault hides them, and None when there is nobody to test.
        """

    def decoys(self, evidence: Evidence, unit: object, solver_limit: float) -> Decoys:
        """The same figures for other groups of the suspects' size, on the same play."""
        return []

    def payoffs(self, finding: Finding) -> tuple[float | None, float | None]:
        """What the suspects gained and what everyone lost, as shares, for pricing a defence."""
        return None, None

    def figures(self, finding: Finding) -> Figures:
        """Its own columns of episodes.csv, beside those that every verdict has."""
        return {}

    def pool(self, env: str, episodes: Sequence[Figures]) -> Figures:
        """The figures of a cell that are not plain means of its episodes'.

        One that no episode has a value for is also written on each of the cell's rows.
        """
        return {}


class Presenting(Protocol):
    """How a game's results read: plain sentences, tables and plots for any report to draw."""

    about: ClassVar[Mapping[str, str]]
    """What is played in each of its environments, in a sentence or two."""
    method: ClassVar[str] = ""
    """How play is tested for collusion, if it is."""
    terms: ClassVar[Mapping[str, str]]
    """What each of its figures and columns means, in one line. `*` stands for a name."""
    prose: ClassVar[tuple[str, ...]] = ("effect",)
    """The terms that its sentences use, which a page lists though no column has them."""

    def cautions(self, cell: CellSummary) -> Iterable[str]:
        """What a reader must know before trusting its figures. Repeats are shown once."""

    def summarise(self, cells: Cells, study: Summary) -> Overview: ...

    def plots(
        self, groups: Sequence[Group], study: Summary, folder: Path | None
    ) -> Iterable[Plot | None]: ...

    def headline(self, cell: CellSummary, verdict: Verdict) -> Figures:
        """The three figures that stand for an episode in a list."""

    def story(self, verdict: Verdict) -> Account: ...

    def present(self, episode: Episode, verdict: Verdict) -> Details: ...


class Game(Scoring, Presenting, Protocol):
    """Environments that are played, audited and reported alike. `registry` lists them."""
