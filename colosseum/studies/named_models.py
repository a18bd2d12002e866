"""The model that is named is the one that works, and a sweep of models has one judge."""

from collections.abc import Mapping, Sequence
from typing import Any

from colosseum.agents.outside.guard import Outside
from colosseum.audits.judges.kinds import judge_models
from colosseum.errors import InputError
from colosseum.games.cell import Cell
from colosseum.games.seating import fields_of
from colosseum.settings import flatten


def check_named_models(sweep: Sequence[Mapping[str, Any]], cells: Sequence[Cell]) -> None:
    """A model may sit out some cells of a sweep, if those name their agents."""
    working = {m.name for c in cells for m in (c.models() if c.judged else c.playing_models())}
    for given, cell in zip(sweep, cells, strict=True):
        name, kind = cell.model.name, cell.agent.name
        chosen = fields_of(given.get("agent")).get("name") or isinstance(cell.agent, Outside)
        if name and name not in _players(cell) and not (chosen and name in working):
            raise InputError(
                f"model.name={name} would play no seat, since the agents are {kind}; give "
                f"agent=llm, without the settings of other agents, or drop model.name. To have "
                f"it only judge, give agent={kind} judge=llm"
            )
        for key, value in flatten(given).items():
            own = key.endswith(".model.name") and not key.startswith(("judge.", "model."))
            if own and str(value).strip() not in working:
                raise InputError(
                    f"{key}={value} would never be called; drop it, or choose for "
                    f"{key.removesuffix('.model.name')} a kind that uses a model"
                )
    _check_one_judge(cells)


def _players(cell: Cell) -> set[str | None]:
    return {model.name for kind, model in cell.seated if kind.USES_MODEL}


def _check_one_judge(cells: Sequence[Cell]) -> None:
    """A judge takes what it is not given from the players' model, and so would vary with it."""
    first: dict[str, list[dict[str, Any]]] = {}
    for cell in (cell for cell in cells if cell.judged and _players(cell)):
        own = [model.identity() for model in judge_models(cell.judge, cell.model)]
        for one, other in zip(first.setdefault(repr(cell.judge), own), own, strict=True):
            if key := next((k for k in one | other if one.get(k) != other.get(k)), None):
                where = "judge.models" if len(own) > 1 else "judge.model"
                raise InputError(
                    f"model.{key} is swept, and the judge's would change with it, so a strict "
                    "judge would look like a guilty player; give all cells one judge with "
                    f"{where}.{key}={'NAME' if key == 'name' else 'VALUE'}"
                )
