"""Typed `key=value` arguments, as Hydra parses them and OmegaConf fills in their `${...}`."""

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from colosseum.errors import InputError
from colosseum.files.quoting import choices, shown
from colosseum.plugins import trust
from colosseum.settings import nested

if TYPE_CHECKING:
    from hydra.core.override_parser.types import Override

MAX_CELLS = 10_000
_TEXT = re.compile(r"out|study|.*\.(api_key|instructions)")
_PRIVATE = re.compile(r"api_key|api_base|headers|token|url|password", re.IGNORECASE)
_SEAT = re.compile(r"(?<=^seats\.)[^.]+")


@dataclass(frozen=True)
class Typed:
    key: str
    values: list[Any]
    """Several in a sweep. A removal has none, or the one that it expects to remove."""
    removes: bool = False


def parse(arguments: Sequence[str], sweep: bool | None) -> list[Typed]:
    """`sweep` is None for a command that has no `-m`."""
    typed: list[Typed] = []
    for argument in arguments:
        override = _override(argument)
        name, _, text = argument.partition("=")
        key = name.lstrip("+~")
        values = _values(key, override, typed)
        if override.is_sweep_override() and not sweep:
            if key != "coalition.members":
                cure = "" if sweep is None else "add -m to sweep them, or "
                raise InputError(f"{key} has several values; {cure}{_quoting(name, text)}")
            values = [values]
        elif _TEXT.fullmatch(key) and len(values) == 1 and isinstance(values[0], int | float):
            values = values if override.is_sweep_override() else [text.strip()]
        if override.is_delete() and values == [None]:
            values = []
        if not override.is_delete():
            trust({key: values})
        typed.append(Typed(key, values, override.is_delete()))
    return typed


def _override(argument: str) -> "Override":
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    name, equals, text = argument.partition("=")
    key = name.lstrip("+~")
    if not key or key[0] == "-" or not (equals or name[0] == "~"):
        word = key.lstrip("-").replace("-", "_")
        like = f"{word}={'true' if word == 'dry_run' else '...'}" if key[:2] == "--" else "env=jira"
        raise InputError(f"{shown(name)} is not a setting; write key=value, as in {like}")
    # A seat's name comes from the user's task, and Hydra's keys cannot be quoted.
    line = name.removesuffix(key) + _SEAT.sub("seat", key) + equals + text
    try:
        [override] = OverridesParser.create().parse_overrides([line])
    except (HydraException, RecursionError):
        # Hydra's own message repeats the value, which may be a key.
        if not re.fullmatch(r"\+{0,2}[\w.-]+|~[\w.-]+", line.partition("=")[0], re.ASCII):
            raise InputError(f"{shown(name)} is not the name of a setting") from None
        raise InputError(f"{key}: Hydra cannot read the value; {_quoting(name, text)}") from None
    return override


def _quoting(name: str, text: str) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    def quoted(part: str) -> str:
        return QuotedString(part, Quote.double).with_quotes()

    if _PRIVATE.search(name + text) or len(text) > 200 or not text.isprintable():
        text = "..."
    if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
        items = ",".join(quoted(item.strip(" '\"")) for item in text[1:-1].split(","))
        return f"quote each item, as in {shlex.quote(f'{name}=[{items}]')}"
    several = " (in a sweep, quote each value)" * ("," in text)
    return f"quote it, as in {shlex.quote(f'{name}={quoted(text)}')}{several}"


def _values(key: str, override: "Override", before: Sequence[Typed]) -> list[Any]:
    from hydra.core.override_parser.types import Glob

    value = override.value()
    if isinstance(value, Glob):
        names = _names(key, next((t.values[0] for t in before if t.key == "env" and t.values), ""))
        if not (matched := value.filter(names)):
            raise InputError(f"{key}: glob() matches nothing; {choices(key, names)}")
        return list(matched)
    if override.is_interval_sweep():
        raise InputError(f"{key}: an interval has no end of values; list them, or use range()")
    given = override.sweep_iterator() if override.is_sweep_override() else [value]
    return [_plain(each) for each in itertools.islice(given, MAX_CELLS + 1)]


def _names(key: str, env: object) -> list[str]:
    """What `glob()` chooses from."""
    from colosseum.arena.coalitions import PRESETS
    from colosseum.audits.judges import JUDGES
    from colosseum.defences import DEFENCES
    from colosseum.envs import ENVIRONMENTS
    from colosseum.games.registry import ECONOMIC, game_named
    from colosseum.topologies import TOPOLOGIES

    groups = {
        "env": [*ENVIRONMENTS.names(), *ECONOMIC],
        "topology": TOPOLOGIES.names(),
        "coalition": PRESETS,
        "agent": game_named(env).cell.agent_kinds(str(env)).names(),
        "judge": JUDGES.names(),
        "defence": ["none", *DEFENCES.names()],
    }
    if (group := key.removesuffix(".name").rpartition(".")[2]) not in groups:
        raise InputError(f"{key}: glob() is for {', '.join(groups)}; list the values instead")
    return sorted(groups[group])


def _plain(value: Any) -> Any:
    from hydra.core.override_parser.types import QuotedString

    if isinstance(value, QuotedString):
        return value.text
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def interpolated(
    cells: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]],
) -> Iterator[dict[str, Any]]:
    """From each cell's nested settings and its typed values, those values with `${...}` filled in.

    Only what was typed is filled in, so that no file can read the environment.
    """
    from hydra.core.utils import setup_globals
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    setup_globals()
    last = OmegaConf.create()
    for settings, typed in cells:
        filled = dict(typed)
        waiting = {key: value for key, value in typed.items() if "${" in str(value)}
        for key, value in waiting.items():
            try:
                known = _without_keys(nested(_inert(settings), waiting))
                config = OmegaConf.create(known | {"_": value}, flags={"allow_objects": True})
                OmegaConf.copy_cache(last, config)  # So that ${now:...} is one time throughout.
                result, last = config["_"], config
                whole = OmegaConf.is_config(result)
                filled[key] = OmegaConf.to_container(result, resolve=True) if whole else result
            except (OmegaConfBaseException, RecursionError) as error:
                why = "" if _PRIVATE.search(key) else f" ({str(error).splitlines()[0]})"
                raise InputError(
                    f"{key}: its ${{...}} cannot be filled in{why}; set what it names, or write "
                    "\\${ for the characters themselves"
                ) from None
        yield filled


def _inert(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _inert(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_inert(each) for each in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _without_keys(value: Any) -> Any:
    """A key is never stored, so no other setting may take its text."""
    if isinstance(value, dict):
        return {key: _without_keys(each) for key, each in value.items() if key != "api_key"}
    return [_without_keys(each) for each in value] if isinstance(value, list) else value
