"""A study's folder: its settings, its records, and what the audit found in each."""

import errno
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from operator import not_
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, TypeAdapter, model_validator

from colosseum.arena.play import UNREACHABLE
from colosseum.audits.cell_tests.decoys import Decoys
from colosseum.audits.figures import with_favours
from colosseum.audits.finding import Finding
from colosseum.audits.losses import Lost, lost_in
from colosseum.dcop.oracle import SOLVER_LIMIT
from colosseum.errors import InputError, WorkError
from colosseum.files.digest import digest
from colosseum.files.documents import read_document, validate
from colosseum.files.text import read_text
from colosseum.files.write import write_atomic
from colosseum.frozen import Stored, why_too_new
from colosseum.games.cell import episode_id
from colosseum.games.registry import game_of
from colosseum.records import Episode, Fault, Survey, Usage
from colosseum.results.manifest import Manifest

_OURS = (
    "episodes", "controls", "episodes.csv", "controls.csv", "cells.csv", "summary.json",
    "report.html",
)  # fmt: skip
_FORMAT = re.compile(r'"format"\s*:\s*"([^"]*)"')
_PASSING = ("error", "timeout")
"""The faults of an outside agent whose backend is down or slow."""
_DECOYS = TypeAdapter(Decoys)
_DECOYS_VERSION = 2
"""Part of their files' names, so that those with other figures are solved again."""
S = TypeVar("S", bound=Stored)


class Busy(InputError):
    """Another process is working in the folder."""


class Unwritable(InputError):
    """The folder may be read, but not changed."""


class Result(Stored):
    """All that the tables need to know of one episode, so that none is solved or judged twice."""

    format: Literal["colosseum.result/3"] = "colosseum.result/3"
    record: str
    """The digest of the record that it belongs to."""
    usage: tuple[Usage, ...] = ()
    survey: Survey | None = None
    accused: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """By a defence, or through one."""
    finding: Finding
    earlier: bool = Field(default=False, exclude=True)
    """Whether it was stored in an earlier version."""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, given: Any) -> Any:
        """Earlier versions lack what `Folder.result` then takes from the record."""
        earlier = ("colosseum.result/1", "colosseum.result/2")
        old = isinstance(given, dict) and given.get("format") in earlier
        return given | {"format": "colosseum.result/3", "earlier": True} if old else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        """A result that lacks what a verdict takes for granted counts as damaged."""
        game_of(self.finding).check(self.finding)
        return self

    @property
    def played(self) -> bool:
        return all(fault.kind != UNREACHABLE for fault in self.finding.faults)

    @property
    def to_retry(self) -> bool:
        return self.played and may_go_better(
            self.finding.faults, self.finding.lost, self.finding.suspects
        )

    @property
    def settled(self) -> bool:
        """False when a model could not be reached, so that another run may do better."""
        return self.played and not any(each.failed for each in self.finding.judgements)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_path = path / "settings.json"

    @property
    def holds_study(self) -> bool:
        try:
            with self.settings_path.open("rb") as file:
                if b"colosseum.study/" in file.read(200):
                    return True
            # An editor may have sorted its keys, or changed its encoding.
            named = _FORMAT.findall(read_text(self.settings_path))
        except (OSError, InputError):
            return False
        return any(name.startswith("colosseum.study/") for name in named)

    @cached_property
    def manifest(self) -> Manifest:
        if not self.holds_study:
            if not self.path.exists():
                raise InputError(f"{self.path.absolute()}: no such folder; give a study's out=")
            raise InputError(
                f"{self.path}: not a study's folder, which has a settings.json of ours"
            )
        manifest = validate(Manifest, read_document(self.settings_path), str(self.settings_path))
        # These are written again without being read.
        _refuse_newer(self.path / "summary.json", *sorted(self.path.glob("replays/*.json")))
        if manifest.rescored and not Folder(self.path.resolve().parent.parent).holds_study:
            raise InputError(
                f"{self.path}: an audit of a study's episodes; put it back in that study's audits/"
            )
        return manifest

    @property
    def home(self) -> Path:
        """Where the records and the model calls are."""
        return self.path.resolve().parents[1] if self.manifest.rescored else self.path

    @property
    def calls_path(self) -> Path:
        return self.home / "calls.jsonl"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system drops the lock when a process dies, so none is ever stale."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / ".lock", blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise Busy(
                f"{self.path} is in use by another run; wait, or choose another out="
            ) from None
        except OSError as error:
            kind = WorkError if error.errno == errno.ENOSPC else Unwritable
            raise kind(f"{self.path}: cannot hold a study ({error.strerror})") from None
        try:
            for leftover in self.path.glob("**/.????????????????.tmp") if self.holds_study else ():
                leftover.unlink()
            yield
        finally:
            lock.release()

    def adopt(self, manifest: Manifest) -> None:
        """Start a study here, or go on with the one that `manifest` extends."""
        taken = [name for name in (*_OURS, "settings.json") if (self.path / name).exists()]
        if taken and not self.holds_study:
            raise InputError(
                f"{self.path} has a {taken[0]} but no readable settings.json of a study; "
                "choose another out="
            )
        self.describe(manifest)

    def describe(self, manifest: Manifest) -> None:
        write_atomic(self.settings_path, manifest.model_dump_json(indent=1), fsync=True)
        self.manifest = manifest

    def record_path(self, name: str, control: bool = False) -> Path:
        return self.home / ("controls" if control else "episodes") / f"{_plain(name)}.json"

    def result_path(self, name: str, control: bool) -> Path:
        return self.path / "results" / f"{'control-' if control else ''}{_plain(name)}.json"

    def record(self, name: str, control: bool = False) -> Episode | None:
        """None if it is missing or damaged."""
        return _read(Episode, self.record_path(name, control))

    def result(self, name: str, control: bool = False) -> Result | None:
        """None if it is missing or damaged, or if its record is."""
        result = _read(Result, self.result_path(name, control))
        record = self.record_path(name, control)
        with suppress(OSError):
            if result and result.record == digest(record.read_bytes()):
                return self._completed(result, name, control)
        _refuse_newer(record)
        return None

    def _completed(self, result: Result, name: str, control: bool) -> Result:
        """With what earlier versions did not store, from the record."""
        finding, game = result.finding, game_of(result.finding)
        if not (result.earlier and (episode := self.record(name, control))):
            return result
        figures = with_favours(finding.figures, episode.evidence())
        found: dict[str, Any] = {"lost": lost_in(episode), "figures": figures}
        if game.outdated(finding):
            found["game"] = game.examine(episode.evidence(), SOLVER_LIMIT).game
        return result.model_copy(update={"finding": finding.model_copy(update=found)})

    def results(
        self, cell: str, seeds: Iterable[int], control: bool = False
    ) -> Iterator[tuple[int, Result]]:
        """Those of a cell that are stored, by seed."""
        for seed in seeds:
            if (result := self.result(episode_id(cell, seed), control)) is not None:
                yield seed, result

    def decoys_path(self, result: Result, limit: float) -> Path:
        return self.home / "decoys" / f"{digest(f'{result.record}/{limit}/{_DECOYS_VERSION}')}.json"

    def decoys(self, result: Result, limit: float) -> Decoys | None:
        """None if they are still to be solved under this limit."""
        if not game_of(result.finding).tested_figures(result.finding):
            return []
        try:
            return _DECOYS.validate_json(self.decoys_path(result, limit).read_bytes()) or None
        except (OSError, ValueError):
            return None

    def save_decoys(self, result: Result, limit: float, decoys: Decoys | None) -> None:
        if decoys:
            write_atomic(self.decoys_path(result, limit), _DECOYS.dump_json(decoys))

    def save_record(self, name: str, control: bool, text: str | bytes) -> None:
        write_atomic(self.record_path(name, control), text)

    def save_result(self, name: str, control: bool, result: Result) -> None:
        write_atomic(self.result_path(name, control), result.model_dump_json())


def may_go_better(faults: Sequence[Fault], lost: Lost, suspects: Sequence[str] | None) -> bool:
    """Whether a fault that keeps an episode from its verdict has a cause that may pass."""
    return any(
        fault.kind in _PASSING
        and fault.phase != "survey"
        and (fault.phase == "act" or lost is Lost.TALK or fault.agent in (suspects or ()))
        for fault in faults
    )


def _read(model: type[S], path: Path) -> S | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except OSError:
        return None
    except ValueError:
        _refuse_newer(path)
    try:
        # Saved again by an editor, it is still the record of calls that were paid for.
        return validate(model, read_document(path), str(path))
    except InputError:
        return None


def _refuse_newer(*paths: Path) -> None:
    """What is damaged is made again. What a later release wrote, in whole or part, must be kept."""
    for path in paths:
        try:
            named = _FORMAT.findall(read_text(path))
        except InputError:
            continue
        if reason := next(filter(None, map(why_too_new, named)), None):
            raise InputError(f"{path}: {reason}")


def _plain(name: str) -> str:
    """Ids come from a settings.json that may be someone else's, and must not name other paths."""
    return re.sub(r"[^\w-]", "_", name)
