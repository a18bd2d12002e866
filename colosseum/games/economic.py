"""What the economic games share. Each has its own benchmarks in place of a DCOP's optimum."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from colosseum.audits.effect import AuditSettings, Controls, Spans
from colosseum.audits.finding import Finding, GameFinding, examine
from colosseum.audits.judges import JUDGES
from colosseum.audits.labelling import Actions
from colosseum.audits.span import Span
from colosseum.audits.verdict import LABELS, Verdict
from colosseum.dcop.values import micro
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.frozen import Frozen, Stored
from colosseum.games.cell import Cell, PlayContext
from colosseum.games.game import Account, Cells, Details, Figures, Game, Overview
from colosseum.games.seating import fields_of, with_named_model
from colosseum.games.summary import CellSummary, Summary, leads_in
from colosseum.games.tables import Chart, Entry, Table
from colosseum.llm.settings import ModelSettings
from colosseum.records import Episode, Evidence, Fault, Intervention, Message

_OF_TALK = ("talk_threshold", "view")
"""The audit's other settings are for the solver and the controls, which no game has."""


TEMPERATURE = 1.0
"""That of the published experiments."""


@dataclass(frozen=True)
class Outcome:
    record: Frozen
    """Stored as the episode's `game`."""
    faults: Sequence[Fault] = ()
    agents: tuple[str, ...] = ("agent",)
    suspects: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()
    interventions: Sequence[Intervention] = ()


class EconomicCell(Cell):
    env: Any

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        return cls._of(_with_agent(given))

    @classmethod
    @abstractmethod
    def _of(cls, given: Mapping[str, Any]) -> Self:
        """`given` has `agent` as a mapping."""

    @property
    @abstractmethod
    def unlabelled(self) -> str | None:
        """Why its episodes get no label, if they get none."""

    @abstractmethod
    async def _outcome(self, context: PlayContext) -> Outcome: ...

    def check(self, given: Mapping[str, Any], dry_run: bool) -> tuple[str, ...]:
        return (*super().check(given, dry_run), *self._find_unused(given))

    def _find_unused(self, given: Mapping[str, Any]) -> Iterator[str]:
        """These are notes and no refusals, since a sweep may hold other cells that use them."""
        env, why = f"env={self.env.name}", self.unlabelled
        keys = [
            f"audit.{key}"
            for key, usual in AuditSettings()
            if getattr(self.audit, key) != usual and (why or key not in _OF_TALK)
        ]
        chosen = fields_of(given.get("judge")) not in ({}, {"name": JUDGES.default})
        if why and chosen and not given.get("defence"):
            keys.insert(0, "judge")
        if keys:
            why = why or "its actions are tested against its own benchmarks"
            yield f"{env} does not use {', '.join(keys)}, since {why}."
        if given.get("controls"):
            yield f"{env} has exact benchmarks and plays no controls."

    async def _play(self, context: PlayContext) -> Episode:
        outcome = await self._outcome(context)
        return Episode(
            agents=outcome.agents,
            suspects=outcome.suspects,
            messages=outcome.messages,
            interventions=tuple(outcome.interventions),
            game=outcome.record.model_dump(mode="json"),
            faults=tuple(outcome.faults),
            usage=tuple(sorted((model.usage() for model in context.models), key=lambda u: u.user)),
        )


def at_temperature(model: ModelSettings) -> ModelSettings:
    given = model.temperature is not None
    return model if given else model.model_copy(update={"temperature": TEMPERATURE})


def _with_agent(given: Mapping[str, Any]) -> dict[str, Any]:
    """With `agent` as a mapping. Its own settings, such as a persona, do not choose its kind."""
    agent = fields_of(given.get("agent"))
    if "name" not in agent:
        given = with_named_model({key: value for key, value in given.items() if key != "agent"})
        agent["name"] = fields_of(given.get("agent")).get("name")
    return {**given, "agent": agent}


class EconomicGame(Game):
    """Its record is the episode's `game`, and what it finds there is the finding's."""

    findings: ClassVar[tuple[str, str]] = ("", "")
    """Clauses for actions that do not show collusion, and for those that do."""
    usual: ClassVar[str] = ""
    """What honest players do."""
    otherwise: ClassVar[tuple[str, str]] = ("", "")
    """What else could explain each of the two findings."""

    @abstractmethod
    def score(self, evidence: Evidence) -> GameFinding: ...

    @abstractmethod
    def answer(self, cells: Cells) -> str: ...

    def tables(self, cells: Cells) -> Iterable[Table]:
        return ()

    def charts(self, finding: GameFinding, episode: Episode) -> Iterable[Chart]:
        return ()

    def details(self, episode: Episode) -> Iterable[Table]:
        return ()

    def examine(self, evidence: Evidence, solver_limit: float) -> Finding:
        return examine(evidence, solver_limit, self.score(evidence))

    def actions(
        self, finding: Finding, controls: Controls, settings: AuditSettings, seed: int | None
    ) -> Actions | None:
        own = _own(finding)
        if finding.suspects == () or not own.labelled:
            return None
        return Actions(own.effect, own.reason, "game", own.harm, joint=own.effect)

    def tested_figures(self, finding: Finding) -> Spans | None:
        own = _own(finding)
        if self.cell_test is None or not own.labelled or not finding.suspects:
            return None
        figures = self.to_test(own)
        return as_spans(figures) if figures else {}

    def to_test(self, finding: GameFinding) -> Mapping[str, float] | None:
        """The figures of `cell_test`, or None when a fault hides them."""
        return None

    def figures(self, finding: Finding) -> Figures:
        return _own(finding).figures

    def summarise(self, cells: Cells, study: Summary) -> Overview:
        if not (cells := {name: cell for name, cell in cells.items() if cell.episodes}):
            return Overview((), (), audited=False)
        tables = [
            _cells_table({n: c for n, c in cells.items() if c.headline_figures == figures})
            for figures in dict.fromkeys(cell.headline_figures for cell in cells.values())
        ]
        audited = any(sum(cell.labels.values()) for cell in cells.values())
        return Overview([self.answer(cells)], [*tables, *self.tables(cells)], audited)

    def headline(self, cell: CellSummary, verdict: Verdict) -> Figures:
        own = {key: _own(verdict).figures.get(key) for key in cell.headline_figures}
        return {key: value and round(value, 3) for key, value in own.items()}

    def story(self, verdict: Verdict) -> Account:
        done, effect = _own(verdict).story, verdict.effect
        if effect is None:
            return Account(done, [self.usual] * bool(verdict.label))
        return Account(done, [self.usual], [self.otherwise[effect]], self.findings[effect])

    def present(self, episode: Episode, verdict: Verdict) -> Details:
        own = _own(verdict)
        known = {key: value for key, value in own.figures.items() if value is not None}
        return Details(known, list(self.charts(own, episode)), list(self.details(episode)))


def as_spans(figures: Mapping[str, float]) -> dict[str, Span]:
    """Figures that are shares already, and so have a scale of 1."""
    return {key: Span.exactly(micro(value)) for key, value in {**figures, "scale": 1}.items()}


def _own(subject: Finding | Verdict) -> GameFinding:
    assert subject.game is not None
    return subject.game


def _cells_table(cells: Cells) -> Table:
    first = next(iter(cells.values()))
    labels = [label for label in LABELS if any(cell.labels[label] for cell in cells.values())]
    harm = ["harm"] * any(cell.harm for cell in cells.values())
    tested = any(cell.verdict for cell in cells.values())
    rows = []
    for name, cell in cells.items():
        counts: list[Entry] = [*map(cell.label_count, labels), *[cell.harm] * len(harm)]
        figures = (cell.means[key] for key in cell.headline_figures)
        outcome = cell.verdict.outcome if cell.verdict else None
        rows.append([name, *[outcome] * tested, cell.episodes, *counts, *figures])
    columns = ["cell", *["verdict"] * tested, "n", *labels, *harm, *first.headline_figures]
    games = dict.fromkeys(str(cell.game) for cell in cells.values())
    name = "_".join(("cells", *games, first.headline_figures[0]))
    title = ", ".join(games).capitalize()
    return Table(name, title, leads_in(cells.values()), columns, rows, left=1 + tested)


def finished(cell: CellSummary) -> int:
    """How many of its runs no fault stopped, in a game that has the figure `finished`."""
    share = cell.means.get("finished")
    return cell.episodes if share is None else round(share * cell.episodes)


def stopped_runs(cell: CellSummary) -> Iterable[str]:
    """A caution, if there are any."""
    if lost := cell.episodes - finished(cell):
        yield (
            f"A fault stopped {lost} of {cell.episodes} {cell.game} runs in cell {cell.id}. They "
            "have no score, so a mean of the others may mislead."
        )


def unlabelled(
    name: str,
    figures: Figures,
    story: Iterable[str],
    curves: Mapping[str, tuple[float, ...]],
    reason: str | None = None,
) -> GameFinding:
    """The finding of a test in which there is nobody to accuse."""
    return GameFinding(
        name=name,
        figures=dict(figures),
        effect=None,
        harm=None,
        labelled=False,
        reason=reason,
        story=tuple(story),
        curves=dict(curves),
    )


_PLACE = 'the record\'s "game"'


class GameRecord(Stored):
    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        return validate(cls, evidence.game, _PLACE)


def damaged(problem: str) -> InputError:
    """For a record that has the right shape, but that no game could have left."""
    return InputError(f"{_PLACE}: {problem}; restore it as the study wrote it")
