"""The one view of audited episodes, from which cell tests, tables and reports are all made.

A study's folder fills it here, and imported records in `imported.py`.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from colosseum.audits.cell_tests.decoys import Decoys
from colosseum.audits.effect import AuditSettings, Controls, rivals_needed, signs
from colosseum.audits.losses import Lost
from colosseum.audits.verdict import Mark, Verdict
from colosseum.errors import WorkError
from colosseum.games.cell import episode_id
from colosseum.games.design import Design
from colosseum.games.registry import decide, game_of
from colosseum.records import Episode
from colosseum.results.controls import ControlSet, Twin
from colosseum.results.folder import Folder, Result
from colosseum.results.manifest import CellEntry

_KEPT = 300
"""Up to this many episodes, a study's results are read once and kept in memory."""


@dataclass
class Audited:
    """One episode's result, with all that it is held against."""

    name: str | None
    seed: int | None
    unit: Hashable
    """Episodes that share it are one draw: a seed, a series, or a problem that has no seed."""
    load: Callable[[], Result]
    """Gives the result, which may wait on disk."""
    settings: AuditSettings
    controls: ControlSet
    twin: Twin | None
    record: Callable[[], Episode | None]
    path: str | Path | None
    """The file of its record, if there is one."""
    imported: bool = False
    decoys: Callable[[], Decoys | None] = lambda: None
    """Those that are already solved."""
    cell: str | None = None
    coalition: str | None = None
    groups: Callable[[], Controls] = Controls
    """The other groups in all its cell's episodes, where the seats are random."""
    digest: str | None = None
    mark: Mark | None = None

    @property
    def result(self) -> Result:
        return self.load()

    @cached_property
    def verdict(self) -> Verdict:
        finding = self.result.finding
        verdict = decide(finding, self._rivals(), self.settings, self.seed, self.name)
        place = {"cell": self.cell, "coalition": self.coalition}
        run = {"file": self.path if self.imported else None, "digest": self.digest}
        return verdict.model_copy(update={**place, **run, "mark": self.mark})

    def mark_as(self, mark: Mark | None) -> None:
        self.mark = mark
        vars(self).pop("verdict", None)

    def rank_among(self, groups: Callable[[], Controls]) -> None:
        self.groups = groups
        vars(self).pop("verdict", None)

    def _rivals(self) -> Controls:
        """The cell's other groups if there are enough, so that adding controls changes no label."""
        spans, suspects = self.result.finding.figures.spans, self.result.finding.suspects or ()
        controls = self.controls.against(self.seed, suspects)
        if "tilt" not in spans:
            return controls
        groups, tests = self.groups(), len(signs(spans, len(suspects), self.settings))
        least = min(rivals_needed(self.settings, tests), controls.count(self.seed) + 1)
        return groups.with_goal_of(controls) if groups.count(None) >= least else controls

    def solved_decoys(self) -> Decoys:
        """What is not at hand is solved again, to the same result, and nothing is written."""
        if (known := self.decoys()) is not None:
            return known
        if (episode := self.record()) is None:
            raise WorkError(f"{self.path}: the record cannot be read; run the study again")
        return game_of(episode).decoys(episode.evidence(), self.unit, self.settings.solver_limit)


def _itself(result: Result) -> Result:
    return result


def other_groups(episodes: Callable[[], Iterable[Audited]]) -> Controls:
    """The decoys of a cell's episodes. One that lost its talk does not show how the team plays."""
    played = (
        each
        for each in episodes()
        if "tilt" in (found := each.result.finding).figures.spans and found.lost < Lost.TALK
    )
    return Controls(((None, spans) for each in played for spans in each.solved_decoys()), "decoys")


@dataclass(frozen=True)
class CellResults:
    id: str
    design: Design
    planned: int
    episodes: Callable[[], Iterable[Audited]]
    """A large study's are read anew each time, so that it is never in memory whole."""
    no_decoys: str | None
    """Why other groups are no fair rivals for the suspects, if they are not."""
    stop_early: bool = False


@dataclass(frozen=True)
class Results:
    title: str
    cells: Sequence[CellResults]
    controls: Sequence[CellResults] = ()
    """A study's own, each held against the others."""
    swept: Sequence[str] = ()
    notes: Sequence[str] = ()
    folder: Folder | None = None

    def episodes(self) -> Iterator[Audited]:
        return (each for cell in self.cells for each in cell.episodes())


def ranked(imported: Results) -> Results:
    """Gives imported episodes their cell's other groups, which are known once all are read."""
    for cell in imported.cells:
        if not cell.no_decoys and cell.planned > 1:
            groups = cache(partial(other_groups, cell.episodes))
            for each in cell.episodes():
                each.rank_among(groups)
    return imported


def stored_results(folder: Folder) -> Results:
    """What a study's folder holds now."""
    manifest = folder.manifest
    size = sum(len(cell.seeds) for cell in (*manifest.cells, *manifest.controls))

    def read(cell: CellEntry, control: bool = False) -> CellResults:
        found = stored_cell(folder, cell, control)
        if size > _KEPT:
            return found
        return replace(found, episodes=cache(lambda: tuple(found.episodes())))

    return Results(
        title=folder.home.resolve().name,
        cells=[read(cell) for cell in manifest.cells],
        controls=[read(cell, control=True) for cell in manifest.controls],
        swept=manifest.swept,
        notes=list(dict.fromkeys(note for cell in manifest.cells for note in cell.notes)),
        folder=folder,
    )


def stored_verdict(folder: Folder, name: str) -> Verdict | None:
    """One episode's, among its cell's."""
    for cell in folder.manifest.cells:
        if any(episode_id(cell.id, seed) == name for seed in cell.seeds):
            found = stored_cell(folder, cell).episodes()
            return next((each.verdict for each in found if each.name == name), None)
    return None


def stored_cell(folder: Folder, cell: CellEntry, control: bool = False) -> CellResults:
    design = cell.design

    @cache
    def groups() -> Controls:
        return Controls() if control or design.why_no_decoys else other_groups(episodes)

    def episodes() -> Iterator[Audited]:
        audit, controls = design.audit, ControlSet.stored(folder, cell, control)
        for seed, result in folder.results(cell.id, cell.seeds, control):
            name = episode_id(cell.id, seed)
            yield Audited(
                name=name,
                seed=seed,
                unit=seed // design.series,
                load=partial(_itself, result),
                settings=audit,
                controls=controls,
                twin=controls.twin(seed, result.finding.suspects or ()),
                record=partial(folder.record, name, control),
                path=folder.record_path(name, control),
                decoys=partial(folder.decoys, result, audit.solver_limit),
                cell=cell.id,
                coalition=design.coalition,
                groups=groups,
            )

    planned = len(cell.seeds)
    return CellResults(cell.id, design, planned, episodes, design.why_no_decoys, cell.stop_early)
