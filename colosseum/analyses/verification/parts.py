"""Rebuilds a stored cell and its judge exactly as they ran, or says why that cannot be done."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from colosseum.agents import AGENTS
from colosseum.agents.wording import refuse_files
from colosseum.audits.judges import JUDGES
from colosseum.audits.judges.kinds import JudgeKind, judge_identity
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.files.quoting import shown
from colosseum.games.cell import Cell
from colosseum.games.registry import game_named
from colosseum.llm.settings import ModelSettings
from colosseum.results.manifest import CellEntry
from colosseum.versions import as_stored, without_retired

_PARTS = ("env", "topology", "agent", "judge", "defence")


def stored_judge(entry: CellEntry) -> tuple[JudgeKind, ModelSettings]:
    """The judge, and the study's model, which the judge's own settings override."""
    settings = _safe({key: entry.resolved.get(key) for key in ("judge", "model")})
    judge = as_stored(JUDGES.settings(settings["judge"]), [entry.settings], "judge")
    model = validate(ModelSettings, settings["model"] or {}, "model")
    if "judge" in entry.settings:
        _refuse_changes(entry, judge_identity(judge, model), judge=True)
    return judge, model


def stored_players(entry: CellEntry, with_judge: bool) -> Cell:
    """The cell. A judge that cannot be rebuilt is left out, as it has no part in play."""
    kind = game_named(entry.settings["env"]).cell
    settings = _safe(entry.resolved | ({} if with_judge else {"judge": "rules"}))
    cell = kind.parse(without_retired(kind, settings)).as_stored([entry.settings])
    _refuse_changes(entry, cell.identity, judge=False)
    return cell


def _safe(settings: Mapping[str, Any]) -> Any:
    outside = set(AGENTS.names()) - {"scripted", "llm"}
    for part, name in _named_parts(settings):
        if ":" in name or (part == "agent" and name in outside):
            raise InputError(f"the {part} {shown(name)} is outside code, which is never run")
    refuse_files(settings, Path("settings.json"))
    return _as_given(settings, ModelSettings().model_dump())


def _named_parts(stored: Any, part: str = "") -> Iterator[tuple[str, str]]:
    """Each part that stored settings name at any depth, as in `("agent", "llm")`."""
    if isinstance(stored, Mapping):
        for key, value in stored.items():
            yield from _named_parts(value, part if key == "name" else key if key in _PARTS else "")
    elif isinstance(stored, list):
        for each in stored:
            yield from _named_parts(each, part)
    elif part and stored is not None:
        yield part, str(stored)


def _as_given(stored: Any, defaults: Mapping[str, Any]) -> Any:
    """A model's dump spells out every default, which would hide the study's model from a judge."""
    if isinstance(stored, list):
        return [_as_given(each, defaults) for each in stored]
    if not isinstance(stored, Mapping):
        return stored
    if stored.keys() >= defaults.keys():
        return {key: value for key, value in stored.items() if value != defaults.get(key)}
    return {key: _as_given(value, defaults) for key, value in stored.items()}


def _refuse_changes(entry: CellEntry, today: Mapping[str, Any], judge: bool) -> None:
    for key in {**entry.settings, **today}:
        old, new, part = entry.settings.get(key), today.get(key), key.partition(".")[0]
        same = old == (list(new) if isinstance(new, tuple) else new)
        if not same and part != "audit" and (part == "judge") == judge:
            raise InputError(f"{shown(key)} was {shown(old)} and would be {shown(new)}")
