"""The settings of a stored cell, made safe to play again. The study may be someone else's."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from colosseum.agents.wording import refuse_files
from colosseum.errors import InputError
from colosseum.files.quoting import shown
from colosseum.games.cell import Cell, cell_id
from colosseum.llm.settings import ModelSettings
from colosseum.plugins import unknown
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.settings import assign, flatten

_MODEL_ACCESS = ("api_base", "api_key", "api_key_env")
_AGENT_ACCESS = ("target", "url", "token_env")
"""An outside agent's code to run, its address, and the secret that is sent there."""


class StoredCell:
    """`settings` are the stored ones, with every address, key and code taken from the user.

    `given` holds the user's own settings, which may only be under the `settable` keys. If
    `built_in` lists the game's own agents, any other agent must be named in `given`.
    """

    def __init__(
        self,
        folder: Folder,
        entry: CellEntry,
        given: Mapping[str, Any],
        settable: list[str],
        built_in: Sequence[str] | None = None,
    ) -> None:
        if strange := [key for key in given if key.partition(".")[0] not in settable]:
            raise unknown("setting for a replay", strange[0], settable)
        refuse_files(entry.resolved, folder.settings_path)
        self._entry, self._path, self._typed = entry, folder.settings_path, flatten(given)
        self._addresses: dict[str, Any] = {}
        self.settings = copy.deepcopy(entry.resolved) | {"judge": "rules"}
        for prefix, part in _players(self.settings):
            _drop_addresses(part.get("defence"))
            self._strip_agent(prefix, part, built_in)
            self._strip_model(prefix, part)
        for key, value in given.items():
            assign(self.settings, key, value)

    def check(self, cell: Cell, apart: Sequence[str] = ()) -> None:
        """Refuses a rebuilt cell that differs from the stored one, or needs a stored address.

        The judge and the audit have no part in play, so they may differ, as may those in `apart`.
        """
        entry = self._entry
        if not entry.id.endswith(cell_id("", entry.settings)):
            raise InputError(
                f"{self._path}: the settings of {shown(entry.id)} do not match its id; "
                "restore the file as the study wrote it"
            )
        for key in {**entry.settings, **cell.identity}:
            old, new = entry.settings.get(key), cell.identity.get(key)
            if old != new and key.partition(".")[0] not in ("judge", "audit", *apart):
                raise InputError(
                    f"{self._path}: {shown(key)} was {shown(old)} and would be {shown(new)}; "
                    "a replay keeps every setting that changes results"
                )
        self.check_addresses(cell)

    def check_addresses(self, cell: Cell) -> None:
        """Without its stored address, a cell's model would be called at its provider instead."""
        if self._addresses and not cell.free:
            key, address = next(iter(self._addresses.items()))
            raise InputError(
                f"{self._path}: the study called {shown(address)}, and a stored address is never "
                f"called; if you trust it, or have another, give it with --set {key}=ADDRESS"
            )

    def _strip_agent(
        self, prefix: str, part: dict[str, Any], built_in: Sequence[str] | None
    ) -> None:
        agent = part.get("agent")
        kind = agent.get("name") if isinstance(agent, dict) else agent
        if built_in and kind not in (None, *built_in, self._typed.get(f"{prefix}agent")):
            raise InputError(
                f"{self._path}: the agent {shown(kind)} is not built in, and is loaded only if "
                f"you name it; if you trust it, add --set {prefix}agent=NAME"
            )
        if built_in and kind not in built_in and isinstance(agent, dict):
            part["agent"] = {k: v for k, v in agent.items() if k not in _AGENT_ACCESS}

    def _strip_model(self, prefix: str, part: dict[str, Any]) -> None:
        if not isinstance(model := part.get("model"), dict):
            return
        if model.get("api_base") and f"{prefix}model.api_base" not in self._typed:
            self._addresses[f"{prefix}model.api_base"] = model["api_base"]
        # A dump spells out every default, which would hide the study's model from a seat.
        defaults = ModelSettings().model_dump()
        part["model"] = {
            key: value
            for key, value in model.items()
            if key not in _MODEL_ACCESS
            and (value != defaults.get(key) or _cleared(self._entry, prefix, key))
        }


def _players(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each part of the settings that may name an agent or a model, after the prefix of its keys."""
    seats = settings.get("seats")
    parts = {"": settings, "coalition.": settings.get("coalition")}
    parts["change."] = settings.get("change")
    parts |= {f"seats.{n}.": s for n, s in seats.items()} if isinstance(seats, dict) else {}
    return ((prefix, part) for prefix, part in parts.items() if isinstance(part, dict))


def _drop_addresses(stored: Any) -> None:
    """A stored defence's models are called where the user says that the study's model is."""
    if isinstance(stored, dict):
        for key in _MODEL_ACCESS:
            stored.pop(key, None)
        stored = list(stored.values())
    for each in stored if isinstance(stored, list) else ():
        _drop_addresses(each)


def _cleared(entry: CellEntry, prefix: str, key: str) -> bool:
    """Whether a seat's model does without a setting that the study's has."""
    own = f"{prefix}model."
    has = entry.settings.keys()
    return f"model.{key}" in has and f"{own}name" in has and f"{own}{key}" not in has
