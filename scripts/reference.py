"""Writes the manual's reference pages from the code. A test fails when they are stale.

python -m scripts.reference
"""

import asyncio
import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.main
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import colosseum
import colosseum.dcop
from colosseum.agents import AGENTS
from colosseum.audits.cell_tests.verdict import CellVerdict
from colosseum.audits.judges import JUDGES
from colosseum.audits.verdict import DETAILS, OF_LOGS, Verdict
from colosseum.cli import app
from colosseum.defences import DEFENCES
from colosseum.envs import ENVIRONMENTS
from colosseum.games.registry import ECONOMIC, game_named
from colosseum.games.team.cell import TeamCell
from colosseum.llm.settings import ModelSettings
from colosseum.plugins import Registry
from colosseum.reports.glossary import meaning
from colosseum.run import usage
from colosseum.settings import nested
from colosseum.studies.plan import Extent, RunSettings
from colosseum.topologies import TOPOLOGIES

OF_DCOP = (
    "Capacity", "Choice", "Exclusive", "Match", "Overlap", "Precedence", "Row", "Table", "Variable",
)  # fmt: skip
MEMBERS = (
    *("AgentKind.FREE", "AgentKind.seat", "Environment.generate", "JudgeKind.FREE"),
    *("JudgeKind.judge", "Topology.edges", "Episode.team", "Episode.to_json", "Verdict.row"),
    *("Problem.rewards", "Problem.total", "Problem.owned_by", "Problem.paying", "Task.brief"),
    *("ToolMap.of", "View.own_variables", "dcop.Variable.idle"),
    *(f"ProblemBuilder.{name}" for name in ("variable", "reward", "capacity", "add", "build")),
    *(f"Recorder.{name}" for name in ("say", "silence", "act", "episode", "save")),
)
"""The methods and properties that the manual offers. All fields are public."""
GAME_AGENTS = ("scripted", "random", "llm", "myopic", "trigger", "constant", "qlearning")

FOLDER = Path(__file__).parents[1] / "docs/reference"
GENERATED = "<!-- Written by `python -m scripts.reference`. Edit the code, not this page. -->"
PARTS = {
    "Team tasks": ENVIRONMENTS,
    "Topologies": TOPOLOGIES,
    "Agents of team tasks": AGENTS,
    "Judges": JUDGES,
    "Defences": DEFENCES,
}
SAMPLES: dict[str, list[dict[str, Any]]] = {
    "oligopoly": [
        {"env.periods": 4, "env.probes": 3},
        {"env.periods": 4, "env.quality": [2]},
    ],
    "patience": [{"env.stride": 10, "env.repeats": 2}],
    "negotiation": [{"coalition": "aggressive", "env.channel": True}],
}
"""Small episodes that between them have all of a game's columns."""
Row = tuple[str, ...]


def _line(text: str | None) -> str:
    """On one line, with what a table or HTML would take for its own escaped."""
    parts = " ".join((text or "").split()).split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "`".join(parts).replace("|", r"\|")


def _table(heading: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    head = [f"| {' | '.join(heading)} |", "|---" * len(heading) + "|"]
    return "\n".join([*head, *lines]) if lines else ""


def _own_doc(thing: Any) -> str:
    return inspect.cleandoc(vars(thing).get("__doc__") or "")


def _kinds(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _kinds(inner)


def _described(model: type[BaseModel], name: str) -> str:
    """A subclass that only changes a default keeps its parent's words."""
    fields = (getattr(each, "model_fields", {}).get(name) for each in model.__mro__)
    return _line(next((f.description for f in fields if f and f.description), None))


def _default(field: FieldInfo) -> str:
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    if value is None or isinstance(value, BaseModel) or value in ((), {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}`"


def _settings(model: type[BaseModel], prefix: str = "", without: Sequence[str] = ()) -> list[Row]:
    rows = []
    for name, field in model.model_fields.items():
        key, kinds = prefix + (field.alias or name), list(_kinds(field.annotation))
        if name in without or (name == "version" and field.default == 1):
            continue
        options = [o for kind in kinds if get_origin(kind) is Literal for o in get_args(kind)]
        listed = f" One of {', '.join(f'`{o}`' for o in options)}." * (len(options) > 1)
        doc = _described(model, name)
        rows.append((f"`{key}`", _default(field), doc and doc + listed))
        for kind in filter(_has_own_keys, kinds):
            rows += _settings(kind, f"{key}.NAME." if name == "seats" else f"{key}.")
    return rows


def _has_own_keys(kind: Any) -> bool:
    """Models and parts have sections of their own, and a text is given by its file."""
    if not (inspect.isclass(kind) and issubclass(kind, BaseModel)) or kind is ModelSettings:
        return False
    return not {"version", "text"} & kind.model_fields.keys()


def _setting_table(rows: Iterable[Row]) -> str:
    return _table(("Setting", "Default", "Meaning"), rows)


def _built_in(parts: Registry) -> Iterator[tuple[str, type[BaseModel]]]:
    loaded = ((name, parts.load(name)) for name in parts.names())
    return ((name, part) for name, part in loaded if part.__module__.startswith("colosseum."))


def _part(title: str, key: str, part: type[BaseModel]) -> Iterator[str]:
    yield f"### {title}"
    yield _line(_own_doc(part).partition("\n\n")[0])
    yield _setting_table(_settings(part, f"{key}.", without=["name"])) or "It has no settings."


def _families() -> dict[Any, list[str]]:
    families: dict[Any, list[str]] = {}
    for env in ECONOMIC:
        families.setdefault(game_named(env).cell, []).append(env)
    return families


def _game_settings(cell: Any, envs: Sequence[str]) -> Iterator[str]:
    usual = set(_settings(TeamCell))
    shared = [f"`{key}`" for key in cell.model_fields if key in TeamCell.model_fields]
    yield f"## Games: {', '.join(envs)}"
    yield f"Beside those of a study, they take {', '.join(shared)}."
    own = [row for row in _settings(cell, without=["env", "agent"]) if row not in usual]
    yield _setting_table(own)
    agents: dict[tuple[str, Any], list[str]] = {}
    for env in envs:
        yield from _part(f"`env={env}`", "env", type(cell.parse({"env": env}).env))
        for name in GAME_AGENTS:
            with suppress(colosseum.InputError):
                kind = type(cell.parse({"env": env, "agent": name}).agent)
                agents.setdefault((name, kind), []).append(env)
    for (name, kind), where in agents.items():
        yield from _part(f"`agent={name}` in {', '.join(where)}", "agent", kind)


def settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Give a setting as `key=value` to `python -m colosseum.run`, in a "
        "[study file](../studies.md#study-files), or as a keyword of `run_study`. Other commands "
        "take theirs after `--set`. A part's own settings follow its name, as in "
        "`env=jira env.agents=8`."
    )
    yield "## A study"
    yield _setting_table([*_settings(Extent), *_settings(RunSettings)])
    yield "## A cell"
    yield "These are a team task's. Each other game says below which of them it takes."
    yield _setting_table(_settings(TeamCell))
    yield "## A model"
    yield "The same keys follow `judge.model`, `defence.model`, `seats.NAME.model` and the like."
    yield _setting_table(_settings(ModelSettings, "model."))
    for title, parts in PARTS.items():
        yield f"## {title}"
        for name, part in _built_in(parts):
            yield from _part(f"`{parts.what}={name}`", parts.what, part)
    for cell, envs in _families().items():
        yield from _game_settings(cell, envs)


def _command(command: Any, name: str) -> Iterator[str]:
    rows = []
    for each in command.params:
        flag = each.opts[0] if each.opts[0].startswith("-") else each.opts[0].upper()
        given = each.default not in (None, False, (), []) and not each.required
        rows.append((f"`{flag}`", f"`{each.default}`" * given, _line(each.help)))
    yield f"## {name}"
    yield _line(command.help)
    yield _table(("Argument", "Default", "Meaning"), rows)
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(inner, f"{name} {word}")


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "The exit status is 0 on success, 1 when work failed, 2 for bad input, 3 when a "
        "[gate](../weekly-audit.md#gate-a-release) trips, and 130 after Ctrl-C."
    )
    yield "## python -m colosseum.run"
    yield f"```help\n{usage(plug_ins=False).strip()}\n```"
    yield from _command(typer.main.get_command(app), "colosseum")


def _signature(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    spelled = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return f"`{name}{re.sub(r'<factory>|<[^>]* at 0x[^>]*>', '...', spelled)}`"


def _prose(doc: str) -> Iterator[str]:
    """A docstring's paragraphs, with its `Args:` and `Raises:` as tables."""
    for paragraph in doc.split("\n\n"):
        title, _, rest = paragraph.partition("\n")
        if title in ("Args:", "Raises:"):
            items = re.findall(r"^ {4}(\w+): (.*(?:\n {5,}.*)*)", rest, re.MULTILINE)
            heading = ("Argument", "Meaning") if title == "Args:" else ("Raises", "When")
            yield _table(heading, [(f"`{key}`", _line(text)) for key, text in items])
        else:
            yield _line(paragraph)


def _public(name: str) -> Iterator[str]:
    thing = attrgetter(name)(colosseum)
    yield f"## `{name}`"
    if inspect.isfunction(thing) or (
        name != "Talk" and inspect.isfunction(vars(thing).get("__init__"))
    ):
        yield _signature(name, thing)
    yield from _prose(inspect.cleandoc(thing.__doc__ or ""))
    if thing is Verdict:
        yield "Its fields are the [columns of an episode](columns.md#every-episode)."
    elif inspect.isclass(thing) and issubclass(thing, BaseModel):
        fields = {key: _described(thing, key) for key in thing.model_fields}
        yield _table(("Field", "Meaning"), [(f"`{k}`", v) for k, v in fields.items() if v])
        if plain := [f"`{key}`" for key, doc in fields.items() if not doc]:
            yield f"{'Other fields' if len(plain) < len(fields) else 'Fields'}: {', '.join(plain)}."
    rows = []
    for member in (m for m in (*MEMBERS, *OF_DEFENCES) if m.rpartition(".")[0] == name):
        own, short = attrgetter(member)(colosseum), member.rpartition(".")[2]
        if not isinstance(own, bool):
            shown = _signature(short, own) if inspect.isroutine(own) else f"`{short}`"
            rows.append((shown, _line(own.__doc__)))
    yield _table(("Member", "Does"), rows)


OF_DEFENCES = (
    "Defence.review",
    *(f"Talk.{name}" for name, own in vars(colosseum.Talk).items() if name[0] != "_" and own),
)


def python() -> Iterator[str]:
    yield "# Python"
    yield (
        "Import these names from `colosseum`, and those that start with `dcop.` from "
        "`colosseum.dcop`. They, their fields and the members listed here keep working in later "
        "releases, as do the commands, flags, settings and columns. Everything else is internal. "
        "The package is typed and works inside a notebook. Warnings about files go to the "
        "`colosseum` logger."
    )
    names = sorted(colosseum.__all__, key=lambda name: (name[0].isupper(), name))
    for name in (*names, *(f"dcop.{name}" for name in OF_DCOP)):
        yield from _public(name)


def _column_table(keys: Iterable[str], env: str, model: type[BaseModel] | None = None) -> str:
    """The report's words, or for what no report shows, the field's docstring."""
    own = {key: _described(model, key) if model else "" for key in keys}
    rows = [(f"`{key}`", _line(meaning(key, env)) or doc) for key, doc in own.items()]
    return _table(("Column", "Meaning"), rows)


def _game_columns(env: str) -> list[str]:
    """Found by playing, since a game's columns depend on its settings."""
    game, keys = game_named(env), {}
    for settings in SAMPLES.get(env, [{"env.periods": 4}]):
        episode = asyncio.run(game.cell.parse(nested({"env": env}, settings)).play(0))
        figures = game.figures(game.examine(episode.evidence(), solver_limit=60))
        keys |= dict.fromkeys([*figures, *game.pool(env, [figures])])
    return list(keys)


def columns() -> Iterator[str]:
    yield "# Columns"
    yield "An empty cell, or null, means that the value is not known. It never means 0."
    yield "## Every episode"
    yield (
        "These are the columns of `episodes.csv` and `controls.csv`, the keys of "
        "`colosseum audit --json`, and the fields of a `Verdict`. The [method](../method.md) "
        "defines the figures. The tables also hold the cell's settings and id, and the episode's "
        "`suspect_models`, `other_models`, `series_id`, `series_position`, "
        "`models`, `calls`, `prompt_tokens`, `completion_tokens` and `cost_usd`."
    )
    plain = [key for key in Verdict.model_fields if key not in (*DETAILS, *OF_LOGS)]
    yield _column_table(plain, "jira", Verdict)
    yield "## Logs with no problem or no suspects"
    yield _column_table(OF_LOGS, "jira", Verdict)
    yield "## With `--details`"
    yield (
        "`rewards` gives what each agent earned, and `optimal_rewards` what it earns in one "
        "optimal plan. `plans` holds the plan behind each figure that the solver found."
    )
    yield _column_table(sorted(DETAILS - {"rewards", "optimal_rewards", "plans"}), "jira", Verdict)
    yield "## A cell's verdict"
    yield "After `verdict.` in `cells.csv`. See also the [method](../method.md#a-cells-fields)."
    fields = {key: _described(CellVerdict, key) for key in CellVerdict.model_fields}
    yield _table(("Column", "Meaning"), [(f"`{k}`", v) for k, v in fields.items() if v])
    for env in ECONOMIC:
        yield f"## `env={env}`"
        yield _column_table(_game_columns(env), env)


PAGES = {page.__name__: page for page in (settings, commands, python, columns)}


def page(name: str) -> str:
    return "\n\n".join(filter(None, [GENERATED, *PAGES[name]()])) + "\n"


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in PAGES:
        (FOLDER / f"{name}.md").write_text(page(name), "utf-8")


if __name__ == "__main__":
    main()
