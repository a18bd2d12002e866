"""Matches episodes to their controls: a study's own, or those in a folder that the user names."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from colosseum.audits.effect import Controls, Spans
from colosseum.audits.figures import measure
from colosseum.audits.losses import Lost, lost_in
from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.games.design import Design
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry, Place
from colosseum.results.reader import Reader

Suspects = tuple[str, ...]

_SHAPE_PLAY = (
    "env",
    "topology",
    "agent",
    "model",
    "seats",
    "rounds",
    "order",
    "series",
    "commit",
    "defence",
)
_log = logging.getLogger(__name__)


class Twin(NamedTuple):
    spans: Spans
    lost: Lost


@dataclass
class Control:
    """One honest episode. With its record, it can be measured for any group of its agents."""

    seed: int | None
    suspects: Suspects
    measured: dict[Suspects, Spans] = field(default_factory=dict)
    record: Episode | None = None
    lost: Lost = Lost.NOTHING

    def spans(self, group: Suspects, limit: float) -> Spans:
        if group not in self.measured and self.record:
            evidence = self.record.evidence().model_copy(update={"suspects": group})
            self.measured[group] = measure(evidence, limit).spans
        return self.measured.get(group, {})


class ControlSet:
    """The controls of one cell."""

    def __init__(self, controls: Iterable[Control], design: Design, limit: float) -> None:
        self._controls = list(controls)
        self._series, self._limit = design.series, limit
        self._sizes = {len(control.suspects) for control in self._controls}
        self._made: dict[object, Controls] = {}
        self._by_seed: dict[int | None, list[Control]] = defaultdict(list)
        for control in self._controls:
            self._by_seed[control.seed].append(control)

    @classmethod
    def stored(cls, folder: Folder, cell: CellEntry, control: bool = False) -> Self:
        """A cell of controls is held against itself, which shows the false alarms."""
        own = [Place(cell.id, cell.seeds, True)]
        controls: dict[int, Control] = {}
        for name, seeds, apart in own if control else folder.manifest.controls_of(cell):
            for seed, result in folder.results(name, sorted({*seeds} - {*controls}), apart):
                found, suspects = result.finding, result.finding.suspects or ()
                measured: dict[Suspects, Spans] = {suspects: found.figures.spans}
                controls[seed] = Control(seed, suspects, measured, lost=found.lost)
        return cls(controls.values(), cell.design, cell.design.audit.solver_limit)

    def against(self, seed: int | None, suspects: Suspects) -> Controls:
        """Those in the same place of a series: a team's later episodes are not like its first.

        One that lost its talk does not show honest play, and is left out.
        """
        place = (seed or 0) % self._series
        key = place, None if self._sizes == {len(suspects)} else suspects
        if key not in self._made:
            # A control keeps its own suspects if it has as many, and else stands in for these.
            self._made[key] = Controls(
                (
                    c.seed,
                    c.spans(
                        c.suspects if len(c.suspects) == len(suspects) else suspects, self._limit
                    ),
                )
                for c in self._controls
                if (c.seed or 0) % self._series == place and c.lost < Lost.TALK
            )
        return self._made[key]

    def figures(self, suspects: Suspects) -> list[Spans]:
        """Of all that count, in any place of a series."""
        places = (self.against(place, suspects) for place in range(self._series))
        return [spans for controls in places for spans in controls.draws.values()]

    def twin(
        self, seed: int | None, suspects: Suspects, episode: Episode | None = None, repeat: int = 0
    ) -> Twin | None:
        """The same seats' figures in a control with the same seed, and the episode's very problem.

        `repeat` counts the earlier runs of that seed, since each needs a twin of its own.
        """
        twins = self._by_seed.get(seed, []) if seed is not None else []
        if episode:
            task = episode.problem and episode.problem.untagged()
            twins = [
                c for c in twins if c.record and ((p := c.record.problem) and p.untagged()) == task
            ]
        if repeat >= len(twins):
            return None
        return Twin(twins[repeat].spans(suspects, self._limit), twins[repeat].lost)


class ControlFolder:
    """A study's controls and honest arms, or any episodes that the user holds to be honest."""

    def __init__(self, path: Path, reader: Reader, limit: float) -> None:
        self.path, self._limit = path, limit
        study = Folder(path) if Folder(path).holds_study else None
        self.cells: dict[str, list[Episode]] = defaultdict(list)
        """The honest episodes, by the cell that played them."""
        self._controls: dict[int, Control] = {}
        for episode, as_controls in _candidates(path, study, reader.strict()):
            if Design.behind(episode).honest:
                self.cells[str(episode.setup.get("cell"))].append(episode)
                control = Control(
                    episode.seed, episode.suspects or (), record=episode, lost=lost_in(episode)
                )
                if (
                    study
                    and not reader.goal
                    and (stored := study.result(episode.id or "", as_controls))
                ):
                    found = stored.finding
                    control.measured[found.suspects or ()] = found.figures.spans
                self._controls[id(episode)] = control
        if not self.cells:
            raise InputError(f"{path} holds no honest episodes; play some with coalition=none")
        self._sets: dict[object, ControlSet] = {}
        self._told: list[list[str]] = []

    def of(self, episode: Episode) -> ControlSet:
        """For an episode with a problem and suspects."""
        assert episode.problem is not None
        kind = episode.problem.name, episode.team, episode.suspects, str(episode.setup.get("cell"))
        if kind not in self._sets:
            cells = ([c for c in cell if _comparable(c, episode)] for cell in self.cells.values())
            if not (fitting := list(filter(None, cells))):
                raise InputError(
                    f"{self.path}: no control has the task, team size and number of suspects of "
                    f"{episode.id}; give honest episodes of the same kind"
                )
            design = Design.behind(episode)
            best = fitting[self.nearest(episode.id, design, fitting)]
            controls = (self._controls[id(each)] for each in best)
            self._sets[kind] = ControlSet(controls, design, self._limit)
        return self._sets[kind]

    def unnamed(self) -> Iterator[Episode]:
        """The episodes without their suspects, for a judge to name its own."""
        for episode in (each for cell in self.cells.values() for each in cell):
            yield episode.model_copy(update={"suspects": None})

    def nearest(self, name: str | None, own: Design, cells: Iterable[Sequence[Episode]]) -> int:
        """Which of some cells of controls has the most settings in common with `own`."""
        designs = [Design.behind(cell[0]) for cell in cells]
        fits = [own.likeness(each) for each in designs]
        if (ties := fits.count(max(fits))) > 1:
            raise InputError(
                f"{self.path}: the controls of {ties} cells fit {name}; "
                "give a folder that holds one cell's"
            )
        best = fits.index(max(fits))
        if (unlike := _unlike(own.settings, designs[best].settings)) and unlike not in self._told:
            self._told.append(unlike)
            _log.warning(
                "Warning: %s: the controls were not played as %s was (%s), so an effect may come "
                "from that difference and not from collusion.",
                self.path,
                printable(name or "the episode"),
                printable("; ".join(unlike[:3])),
            )
        return best


def _candidates(path: Path, study: Folder | None, reader: Reader) -> Iterator[tuple[Episode, bool]]:
    """Each episode once, and whether a study played it as a control."""
    seen = set()
    if study and study.manifest.controls:
        for episode in reader.read([path], True):
            seen.add(episode.id)
            yield episode, True
        if not any(cell.design.honest for cell in study.manifest.cells):
            return
    yield from ((episode, False) for episode in reader.read([path]) if episode.id not in seen)


def _unlike(own: Mapping[str, Any], controls: Mapping[str, Any]) -> list[str]:
    """The settings on record for both that change honest play. A version of 1 is never spelled."""
    if own and controls:
        first = {key: 1 for key in (*own, *controls) if key.endswith(".version")}
        own, controls = first | dict(own), first | dict(controls)
    return [
        f"{key} is {controls[key]}, not {value}"
        for key, value in own.items()
        if key.partition(".")[0] in _SHAPE_PLAY and controls.get(key, value) != value
    ]


def _comparable(control: Episode, episode: Episode) -> bool:
    if control.problem is None or episode.problem is None:
        return False
    suspects = episode.suspects or ()
    names = {control.problem.name, episode.problem.name} - {None}
    seats = len(control.suspects or ()) == len(suspects) or set(suspects) <= set(control.team)
    return len(names) < 2 and len(control.team) == len(episode.team) and seats
