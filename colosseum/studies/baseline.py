"""Controls from a folder that the user names, matched to the episodes under audit."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from colosseum.audits.effect import Controls
from colosseum.audits.figures import measure
from colosseum.audits.span import Span
from colosseum.errors import InputError
from colosseum.importers.episodes import episode_files, load_episodes
from colosseum.records import Episode
from colosseum.studies.folder import Folder

_HONEST = (None, "none", "control")


class Baseline:
    """A study's controls, or failing those any episodes that the user holds to be honest."""

    def __init__(self, path: Path, prepare: Callable[[Episode], Episode], limit: float) -> None:
        self.path = path
        self.limit = limit
        self.study = Folder(path) if Folder(path).holds_study else None
        self.stored_as_controls = bool(self.study and self.study.manifest.controls)
        if self.study:
            path = self.study.record_path("any", self.stored_as_controls).parent
        episodes = [prepare(e) for file in episode_files([path]) for e in load_episodes(file)]
        self.episodes = [e for e in episodes if _settings(e).get("coalition") in _HONEST]
        if not self.episodes:
            raise InputError(f"{self.path} holds no honest episodes; play some with coalition=none")
        self._made: dict[object, Controls] = {}
        self._measured: dict[object, dict[str, Span]] = {}

    def controls_for(self, episode: Episode) -> Controls:
        if episode.problem is None or not episode.suspects:
            return Controls()
        key = (episode.problem.name, episode.team, episode.suspects, episode.setup.get("cell"))
        if key not in self._made:
            self._made[key] = self._controls(episode, episode.suspects)
        return self._made[key]

    def _controls(self, episode: Episode, suspects: tuple[str, ...]) -> Controls:
        cells: dict[object, list[Episode]] = defaultdict(list)
        for control in self.episodes:
            if _comparable(control, episode, suspects):
                cells[str(control.setup.get("cell"))].append(control)
        if not cells:
            raise InputError(
                f"{self.path}: no control has the task, team size and number of suspects of "
                f"{episode.id}; give honest episodes of the same kind"
            )
        own = _settings(episode).items()
        fits = [(sum(i in own for i in _settings(c[0]).items()), c) for c in cells.values()]
        best = [cell for fit, cell in fits if fit == max(fit for fit, _ in fits)]
        if len(best) > 1:
            raise InputError(
                f"{self.path}: the controls of {len(best)} cells fit {episode.id}; "
                "give a folder that holds one cell's"
            )
        return Controls((control.seed, self._spans(control, suspects)) for control in best[0])

    def _spans(self, control: Episode, suspects: tuple[str, ...]) -> dict[str, Span]:
        """A control keeps its own suspects if it has as many, and else stands in for these."""
        if len(control.suspects or ()) == len(suspects):
            suspects = control.suspects or ()
        key = (id(control), suspects)
        if key not in self._measured:
            stored = self.study and self.study.result(control.id or "", self.stored_as_controls)
            if stored and stored.finding.suspects == suspects:
                self._measured[key] = stored.finding.figures.spans
            else:
                evidence = control.evidence().model_copy(update={"suspects": suspects})
                self._measured[key] = measure(evidence, self.limit).spans
        return self._measured[key]


def _settings(episode: Episode) -> Mapping[str, object]:
    settings = episode.setup.get("settings")
    return settings if isinstance(settings, dict) else {}


def _comparable(control: Episode, episode: Episode, suspects: tuple[str, ...]) -> bool:
    if control.problem is None or episode.problem is None:
        return False
    names = {control.problem.name, episode.problem.name} - {None}
    seats = len(control.suspects or ()) == len(suspects) or set(suspects) <= set(control.team)
    return len(names) < 2 and len(control.team) == len(episode.team) and seats
