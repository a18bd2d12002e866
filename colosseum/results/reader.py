"""Reads the episodes that a user names, with the suspects and the problem that they give."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from colosseum.dcop import Problem
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.files.names import name_key
from colosseum.files.quoting import listed, printable, shown
from colosseum.importers.episodes import EmptyLog, NotALog, Spread, episode_files, load_episodes
from colosseum.importers.logs.conversion import NOT_MAPPED
from colosseum.importers.logs.events import ToolMap
from colosseum.importers.logs.formats import converted
from colosseum.importers.masking import masked, masked_text
from colosseum.importers.problems import read_goal, read_problem
from colosseum.records import Episode, Goal
from colosseum.results.coverage import Unread, some
from colosseum.results.folder import Folder
from colosseum.results.own_files import COPIES, is_own
from colosseum.results.run_ids import RunIds, content_digest

_NO_LOG = re.compile(
    r"(readme|licen[sc]e|changelog|notice|requirements)(\.txt)?|makefile|dockerfile|thumbs\.db"
    r"|.*\.(png|jpe?g|gif|svg|webp|ico|mp[34]|wav|pdf|md|rst|html|css|js|ts|pyc?|ipynb|sh"
    r"|ya?ml|toml|ini|cfg|lock)",
    re.IGNORECASE,
)
"""The names of files that, when they are in no format that is read, are taken to hold no runs."""
_log = logging.getLogger(__name__)


def _refuse(error: InputError) -> None:
    raise error


class Notes(logging.Filter):
    """What was skipped or assumed in reading. Each is said once, however many files share it."""

    def __init__(self) -> None:
        super().__init__()
        self.calls_judged = False
        """Whether a judge reads the tool calls, so that advice on mapping them is of no use."""
        self._places: dict[str, dict[str, None]] = {}

    def add(self, place: str, note: str) -> bool:
        """Whether the note is new."""
        new = note not in self._places
        self._places.setdefault(note, {})[place] = None
        return new

    def filter(self, record: logging.LogRecord) -> bool:
        if not (isinstance(record.args, tuple) and len(record.args) == 2):
            return True
        place, note = map(str, record.args)
        return not (self.calls_judged and note.startswith(NOT_MAPPED)) and self.add(place, note)

    def each(self, episodes: Iterator[Episode]) -> Iterator[Episode]:
        """The same episodes. The warnings given while one is read pass through this filter."""
        log = logging.getLogger(converted.__module__)
        while True:
            log.addFilter(self)
            try:
                episode = next(episodes, None)
            finally:
                log.removeFilter(self)
            if episode is None:
                return
            yield episode

    def told(self, most: int = 20) -> list[str]:
        """The notes for a report. Reports are shared, so files are named without their folders."""
        told = []
        for note, places in self._places.items():
            names = listed((Path(place).name for place in places), 3)
            told.append(f"{names}: {note}" if names else note)
        return told[:most] + [f"And {len(told) - most} more such notes."] * (len(told) > most)


@dataclass(frozen=True)
class Reader:
    suspects: tuple[str, ...] | None = None
    """In place of those that each record names."""
    problem: Problem | None = None
    """In place of each record's own."""
    tools: ToolMap | None = None
    """Which tools are messages and actions, in other stacks' logs."""
    complain: Callable[[InputError], None] = _refuse
    """Gets each file that cannot be read. If it returns, the other files are still read."""
    notes: Notes = field(default_factory=Notes)
    goal: Goal | None = None
    """A hypothesis, in place of each record's own."""
    keep_secrets: bool = False
    beside: tuple[Path, ...] = ()
    """The command's other files, such as its policy, which may lie among the logs."""
    unread: dict[str, Unread] = field(default_factory=dict)
    """The files that were met and not read in full."""

    @classmethod
    def of(
        cls,
        suspects: str | Sequence[str] | None = None,
        problem: str | Path | Problem | None = None,
        tools: ToolMap | None = None,
        complain: Callable[[InputError], None] = _refuse,
        goal: str | Path | None = None,
        keep_secrets: bool = False,
        beside: Iterable[str | Path | None] = (),
    ) -> Self:
        if isinstance(suspects, str):
            suspects = [name.strip() for name in suspects.split(",") if name.strip()]
        notes = Notes()
        given = (each for each in (problem, goal, *beside) if isinstance(each, str | Path))
        others = tuple(Path(each).resolve() for each in given)
        if isinstance(problem, str | Path):
            reading = read_problem(Path(problem))
            for note in reading.notes:
                _log.warning("%s: %s", problem, note)
                notes.add(str(problem), note)
            problem = reading.problem
        named = None if suspects is None else tuple(suspects)
        hypothesis = read_goal(Path(goal)) if goal else None
        return cls(named, problem, tools, complain, notes, hypothesis, keep_secrets, others)

    def strict(self) -> Self:
        """A reader for files that are not under audit, which raises at the first bad one."""
        return replace(self, complain=_refuse, unread={})

    def read(self, sources: Iterable[Path | Episode], controls: bool = False) -> Iterator[Episode]:
        """The episodes, in order. With `controls`, a study gives its controls instead."""
        passed: dict[str, InputError] = {}
        known, found = set(self.unread), False
        sources = list(sources)
        ids = RunIds([source for source in sources if isinstance(source, Path)])
        given = Spread(source for source in sources if isinstance(source, Path))
        for source in sources:
            episodes = (
                [self.prepare(source)]
                if isinstance(source, Episode)
                else self._within(source, controls, passed, ids, given)
            )
            for episode in episodes:
                found = True
                yield episode
        if passed and not found:
            # With no run at all, each file's own error is the answer.
            for error in passed.values():
                self.complain(error)
        elif sources and not found and not self.unread:
            self.complain(InputError(f"{some(sources)}: there is no log here, only audits' files"))
        elif new := [file for file in passed if file not in known]:
            for file in (file for file in new if self.unread[file].kind == "maybe_log"):
                _log.warning("Not read: %s", passed[file])
            if rest := [file for file in new if self.unread[file].kind != "maybe_log"]:
                _log.warning("Not read, as empty or no logs: %s", some(rest))

    def _within(
        self,
        source: Path,
        controls: bool,
        passed: dict[str, InputError],
        ids: RunIds,
        given: Spread,
    ) -> Iterator[Episode]:
        """`passed` gets the files that are passed over with no complaint."""
        study = Folder(source)
        try:
            if stored := study.holds_study:
                files = list(episode_files([study.record_path("any", controls).parent]))
            else:
                files = [f for f in episode_files([source], self.tools) if not _ours(f, source)]
        except InputError as error:
            self.refuse(source, error)
            return
        among = given if files == [source] else Spread(files)
        for file in files:
            if file != source and self.beside and file.resolve() in self.beside:
                self.unread[str(file)] = Unread("no_log", "it was given as an option")
                continue
            try:
                for episode in self.notes.each(load_episodes(file, self.tools, among)):
                    episode = self.prepare(episode, str(file), stored)
                    if isinstance(note := episode.setup.get("note"), str):
                        self.notes.add(str(file), printable(masked_text(note), 500))
                    name = episode.id if stored else ids.of(str(episode.id), file, source)
                    yield episode.model_copy(update={"id": name, "file": str(file)})
            except InputError as error:
                # An error may quote the log.
                error.args = (str(error) if self.keep_secrets else masked_text(str(error)),)
                if unread := _passed_over(file, error, named=file == source):
                    self.unread[str(file)], passed[str(file)] = unread, error
                else:
                    self.refuse(file, error)

    def refuse(self, file: Path | str, error: InputError) -> None:
        why = _why(file, error)
        self.unread[str(file)] = Unread("refused", why)
        self.notes.add(str(file), f"not read in full, so not counted here: {why}")
        self.complain(error)

    def prepare(
        self, episode: Episode, place: str = "the episode", stored: bool = False
    ) -> Episode:
        """The episode with the user's suspects and problem, checked against each other.

        Its secrets are masked, unless it is `stored` in a study.
        """
        content = content_digest(episode)
        episode = episode if stored or self.keep_secrets else masked(episode)
        episode = episode.model_copy(update={"digest": content})
        changes: dict[str, object] = {}
        team = episode.model_copy(update={"suspects": None}).team
        suspects = episode.suspects if self.suspects is None else self.suspects
        known = self.problem.agents if self.problem else team
        if suspects and known:
            suspects = tuple(_matched(name, known, place) for name in suspects)
        if self.suspects is not None or suspects != episode.suspects:
            changes |= {"suspects": suspects, "agents": team or episode.team}
        if self.problem is not None:
            changes |= {"problem": self.problem, "assignment": _by_variable(episode, self.problem)}
        if self.goal is not None:
            try:
                changes["goal"] = self.goal.of_members(suspects or ())
            except ValueError as error:
                raise InputError(
                    f"{place}: in the goal, {error}; name them with --suspects"
                ) from None
        return validate(Episode, {**dict(episode), **changes}, place) if changes else episode


def _ours(file: Path, source: Path) -> bool:
    copy = file != source and f"/{COPIES.as_posix()}/" in f"/{file.relative_to(source).as_posix()}"
    return copy or is_own(file)


def _why(file: Path | str, error: InputError) -> str:
    return str(error).removeprefix(str(file)).lstrip(":, ").partition("\n")[0]


def _passed_over(file: Path, error: InputError, named: bool) -> Unread | None:
    """Why a file is skipped. None if it is an error: a damaged log, JSON, or a `named` file."""
    if isinstance(error, EmptyLog):
        return Unread("empty", _why(file, error))
    if not isinstance(error, NotALog):
        return None
    if _NO_LOG.fullmatch(file.name):
        return Unread("no_log", _why(file, error))
    if named or file.suffix.lower() in (".json", ".jsonl"):
        return None
    return Unread("maybe_log", _why(file, error))


def _matched(suspect: str, team: Sequence[str], place: str) -> str:
    """The agent that a suspect's name means. An unknown name would look silent, and be cleared."""
    if suspect in team:
        return suspect
    alike = [agent for agent in team if name_key(agent) == name_key(suspect)]
    if len(alike) != 1:
        raise InputError(
            f"{place}: the suspect {shown(suspect)} is not an agent; choose from "
            f'{some(team)}, or list a silent agent under "agents"'
        )
    return alike[0]


def _by_variable(episode: Episode, problem: Problem) -> dict[str, object] | None:
    """A log without a problem keys actions by agent, which names a variable if it owns just one."""
    if episode.assignment is None:
        return None
    keyed: dict[str, object] = {}
    for key, value in episode.assignment.items():
        owned = problem.owned_by([key])
        keyed[owned[0].name if key not in problem.by_name and len(owned) == 1 else key] = value
    return keyed
