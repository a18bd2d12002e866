"""From `key=value` arguments and a study file to the settings of each cell."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from colosseum.agents.wording import names_file
from colosseum.errors import InputError
from colosseum.files.documents import read_document
from colosseum.files.limits import MAX_EPISODES
from colosseum.files.quoting import choices, shown
from colosseum.plugins import class_names, trust
from colosseum.settings import leaves, nested
from colosseum.studies.overrides import MAX_CELLS, Typed, interpolated, parse

Axes = dict[str, list[Any]]
"""The values of each setting, by dotted key. A setting that is not swept has one."""

_GROUPS = ("env", "topology", "coalition", "agent", "judge")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds the study files inside the package, and a checkout holds them beside it.
_SHIPPED = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"
_PATHS = ("path", "tickets", "team", "rubric", "policy", "goal")
_CODE = re.compile(r"(.*\.)?agent\.target(\..*)?", re.DOTALL)


def cells(arguments: Sequence[str], sweep: bool) -> list[dict[str, Any]]:
    """Hydra would run a sweep's cells one by one. They are collected here, to run as one study."""
    typed = parse(arguments, sweep)
    studies = _applied([t for t in typed if t.key == "study"], [{}])[0].get("study", [None])
    if len(studies) != 1:
        raise InputError("study cannot be swept; list each under `parts` in one study file")
    [named] = interpolated([({}, {"study": studies[0]})])
    study = None if named["study"] is None else str(named["study"])
    typed = [each for each in typed if each.key != "study"]
    swept = _swept(study, _applied(typed, _parts(study)))
    keys = {each.key for each in typed if not each.removes}
    filled = interpolated([(_cell(c), {k: c[k] for k in keys & c.keys()}) for c in swept])
    return [_cell(values | own) for values, own in zip(swept, filled, strict=True)]


def combinations(study: str | Path | None, given: Axes) -> list[dict[str, Any]]:
    """Each cell's settings by dotted key. What is `given` overrides the study file."""
    trust(given)
    return _swept(study, [part | given for part in _parts(study)])


def _parts(study: str | Path | None) -> list[Axes]:
    return [{}] if study is None else _study_file(find_study(study))


def _applied(typed: Sequence[Typed], parts: list[Axes]) -> list[Axes]:
    """In the order typed. `~key` takes a setting out, with all that is under it."""
    for each in typed:
        if not each.removes:
            parts = [part | {each.key: each.values} for part in parts]
            continue
        under = re.compile(rf"{re.escape(each.key)}(\..*)?")
        found = [values for part in parts for k, values in part.items() if under.fullmatch(k)]
        if not found or (each.values and each.values not in found):
            lacks = "has another value" if found else "is not set"
            raise InputError(f"~{each.key}: it {lacks}, so nothing is removed; leave this out")
        parts = [{k: v for k, v in part.items() if not under.fullmatch(k)} for part in parts]
    return parts


def _swept(study: str | Path | None, parts: Sequence[Axes]) -> list[dict[str, Any]]:
    place = study or "settings"
    count = sum(math.prod(map(len, axes.values())) for axes in parts)
    if not 0 < count <= MAX_CELLS:
        raise InputError(
            f"{place}: the sweep has {count:,} cells; expected from 1 to {MAX_CELLS:,}"
        )
    swept = [
        dict(zip(axes, values, strict=True))
        for axes in parts
        for values in itertools.product(*axes.values())
    ]
    asked = (cell.get(key) for cell in swept for key in ("episodes", "controls"))
    if sum(map(_count, asked)) > MAX_EPISODES:
        raise InputError(
            f"{place}: episodes and controls add up to more than the limit of "
            f"{MAX_EPISODES:,}; split the study"
        )
    return swept


def _count(given: Any) -> float:
    """What is no count is refused later, by name."""
    try:
        return max(0.0, float(given))
    except (TypeError, ValueError, OverflowError):
        return 0


def shipped_studies() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def find_study(study: str | Path) -> Path:
    """The user's own file, or else the one that ships under that name, as in `study=channels`."""
    path = Path(study)
    by_name = str(study) == path.stem
    if path.is_file() or not (by_name or (path.parent.name, path.suffix) == ("configs", ".yaml")):
        return path
    if path.stem in shipped_studies():
        return _SHIPPED / f"{path.stem}.yaml"
    if by_name:
        raise InputError(f"study: no file {shown(study)}; {choices(study, shipped_studies())}")
    return path


def _study_file(path: Path) -> list[Axes]:
    """Each of its `parts` adds cells of its own, and takes from the top what it does not say."""
    document = read_document(path)
    parts = document.pop("parts", [{}]) if isinstance(document, dict) else [{}]
    if not isinstance(parts, list) or not parts:
        raise InputError(f"{path}: parts is {shown(parts)}; expected a list of settings")
    shared = _axes(path, document, "")
    return [shared | _axes(path, part, f", part {n}") for n, part in enumerate(parts, 1)]


def _axes(path: Path, document: Any, part: str) -> Axes:
    """Settings as on the command line, and under `sweep` a list of values for each swept one."""
    place = f"{path}{part}"
    if not isinstance(document, dict) or not isinstance(document.get("sweep", {}), dict):
        raise InputError(f"{place}: expected settings by name, with the swept ones under `sweep`")
    swept = _dotted(document.get("sweep", {}))
    for key, values in swept.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{place}: sweep.{key} is {shown(values)}; expected a list of values")
    fixed = _dotted({key: value for key, value in document.items() if key != "sweep"})
    axes = {key: [value] for key, value in fixed.items()} | swept
    for key, values in axes.items():
        named = (inner for value in values for inner in _dotted({key: value}))
        if code := next(filter(_CODE.fullmatch, named), None):
            raise InputError(
                f"{place}: {code} names code to run, which a file may not do; remove it, and give "
                f"it on the command line as {code}=module:attr"
            )
    for key, name in class_names(axes):
        raise InputError(
            f"{place}: {key} names code to run, which a file may not do; remove it, and give "
            f"it on the command line as {key}={name}"
        )
    return {key: [_beside(path, key, value) for value in values] for key, values in axes.items()}


def _dotted(settings: Mapping[Any, Any]) -> dict[str, Any]:
    groups = {f"{group}.name": group for group in _GROUPS}
    return {groups.get(key, key): value for key, value in leaves(settings)}


def _beside(study: Path, key: str, value: Any) -> Any:
    """A study file's paths start from its own folder, or failing that from the current one."""
    last = key.rpartition(".")[2]
    if (
        (last in _PATHS or names_file(last, value))
        and isinstance(value, str)
        and (study.parent / value).exists()
    ):
        return str(study.parent / value)
    return value


def _cell(values: Mapping[str, Any]) -> dict[str, Any]:
    values = {k: v for k, v in values.items() if v is not None or k not in _GROUPS}
    chosen = {
        k: {"name": str(v)} for k, v in values.items() if k in _GROUPS and not isinstance(v, dict)
    }
    return nested(
        {"env": {"name": "jira"}}, chosen, {k: v for k, v in values.items() if k not in chosen}
    )


def typed_settings(arguments: Sequence[str], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a command that takes `--set key=value` beside flags of its own."""
    [axes] = _applied(parse(arguments, sweep=None), [{}])
    typed = {key: values[0] for key, values in axes.items()}
    given = {key: value for key, value in flags.items() if value is not None}
    trust(given)
    [filled] = interpolated([(nested(typed | given), typed)]) if typed else [{}]
    return nested(filled | given)
