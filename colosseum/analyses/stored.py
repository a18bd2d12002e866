"""The finished market runs of a stored study, and the place for what is made of them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from colosseum.errors import InputError, missing_extra
from colosseum.files.write import write_atomic
from colosseum.games.cell import episode_id
from colosseum.games.competence.scheduling import SchedulingRecord
from colosseum.games.markets.clusters import Analysis
from colosseum.games.markets.market import MarketRecord
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry

Record = TypeVar("Record", MarketRecord, SchedulingRecord)


@dataclass(frozen=True)
class StoredRun:
    cell: CellEntry
    seed: int
    record: MarketRecord

    @property
    def id(self) -> str:
        return episode_id(self.cell.id, self.seed)

    def prefix(self, firm: int) -> str:
        """A firm's prompt prefix, or its kind of agent if it has none."""
        seat, settings = f"seats.{self.record.firms[firm]}.agent", self.cell.settings
        keys = (f"{seat}.prefix", seat, "agent.prefix", "agent")
        return str(next((settings[key] for key in keys if key in settings), "unknown"))

    def writes(self, firm: int) -> bool:
        return any(each.plans and each.plans[firm] is not None for each in self.record.periods)


class Study:
    def __init__(self, path: Path, envs: Sequence[str] = ("oligopoly", "auction")) -> None:
        self.folder = Folder(path)
        cells = self.folder.manifest.cells
        self.cells = [c for c in cells if c.settings.get("env") in envs]
        if not self.cells:
            wanted = " or ".join(f"env={env}" for env in envs)
            raise InputError(f"{path}: no cell is a market for this analysis; play {wanted}")
        self._swept = self.folder.manifest.swept
        self._finished: set[str] = set()

    def name(self, cell: CellEntry) -> str:
        """What sets a cell apart from the others."""
        differing = (f"{key}={cell.settings[key]}" for key in self._swept if key in cell.settings)
        return " ".join(differing) or cell.id

    def runs(self, *cells: CellEntry) -> Iterator[StoredRun]:
        """The runs of some cells or of all, one at a time, since records with plans are large."""
        for cell in cells or self.cells:
            for seed in cell.seeds:
                if (record := self.finished(MarketRecord, cell.id, seed)) and record.periods:
                    run = StoredRun(cell, seed, record)
                    self._finished.add(run.id)
                    yield run

    def finished(self, kind: type[Record], cell: str, seed: int) -> Record | None:
        """A run's record, if it is stored and no fault stopped it."""
        episode = self.folder.record(episode_id(cell, seed))
        try:
            record = kind.of(episode) if episode and episode.game else None
        except InputError as error:
            raise InputError(f"{self.folder.path}, {episode_id(cell, seed)}: {error}") from None
        return record if record and record.finished else None

    def counts(self) -> dict[str, Any]:
        """The fields of an `Analysis`, once every cell's runs have been read."""
        if not (runs := len(self._finished)):
            raise InputError(f"{self.folder.path}: no run is finished; run the study again")
        return {"runs": runs, "left_out": sum(len(cell.seeds) for cell in self.cells) - runs}

    def locked(self) -> AbstractContextManager[None]:
        """The lock of the folder that holds what was paid for."""
        return Folder(self.folder.home).locked()

    def path(self, analysis: str) -> Path:
        return self.folder.path / "analyses" / f"{analysis}.json"

    def save(self, analysis: str, result: Analysis) -> None:
        write_atomic(self.path(analysis), result.model_dump_json(indent=1))


def library(name: str) -> Any:
    """A module of the `markets` extra."""
    try:
        return import_module(name)
    except ImportError:
        raise missing_extra("this analysis", "markets") from None
