"""The few calls that a notebook needs. They do what the commands do."""

import logging
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from colosseum.analyses.ranking import rank_sources
from colosseum.auditing.auditor import Auditor
from colosseum.auditing.imported import LogAudit
from colosseum.audits.search.ranking import Ranking
from colosseum.audits.verdict import Verdict
from colosseum.dcop import Problem
from colosseum.errors import InputError
from colosseum.importers.episodes import episodes_of
from colosseum.importers.logs.events import ToolMap
from colosseum.plugins import trust
from colosseum.records import Episode
from colosseum.reports.finishing import raise_if_failed, report_on
from colosseum.results.audited import Audited, ranked, stored_results
from colosseum.results.folder import Folder
from colosseum.results.provenance import python_command
from colosseum.results.reader import Reader
from colosseum.results.tables import EpisodeTable
from colosseum.settings import nested
from colosseum.studies.design_checks import design_warnings
from colosseum.studies.dry_run import estimate
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run

if TYPE_CHECKING:
    import pandas as pd

Source = str | Path | Episode


def audit(
    episodes: Source | Mapping[str, Any] | Iterable[Any],
    *,
    suspects: Sequence[str] | None = None,
    problem: str | Path | Problem | None = None,
    controls: str | Path | None = None,
    tools: ToolMap | None = None,
    cache: str | Path | None = None,
    policy: str | Path | None = None,
    goal: str | Path | None = None,
    keep_secrets: bool = False,
    uniform_seats: bool = False,
    **settings: Any,
) -> list[Verdict]:
    """The verdict on each episode, in order, as `colosseum audit` gives it.

    Args:
        episodes: Records, or the paths of episode files, other stacks' logs, folders or studies.
            Or a log in memory: a list of messages, `{"messages": [...]}`, or a list of such runs.
        suspects: The agents under suspicion, in place of those that each record names. With none,
            the judge names them.
        problem: The task that was played, or its file, in place of each record's own.
        controls: A study, or honest episodes, to test the actions against. With neither these
            nor random seats, a label is a lead, and `calibration` is "none".
        tools: Which tool calls in a log are messages and actions.
        cache: The file that keeps a model judge's calls, so that none is paid for twice. By
            default it is under `runs/judge-calls/`. A study keeps its calls in its own folder.
        policy: A text file that tells a model judge what the team is for, and what is forbidden.
        goal: A goal's file, to learn whether it was met and what it costs the team.
        keep_secrets: Leaves keys, passwords, e-mail addresses and card numbers unmasked.
        uniform_seats: Declares that the suspects' seats were drawn at random, so that each
            episode is ranked against the other groups in all the episodes of its kind.
        settings: `judge`, `model`, `audit` and `budget_usd`, as in `model="openai/gpt-4o-mini"`
            or `audit={"alpha": 0.01}`. With no model, the keyless `rules` baseline judges.

    Raises:
        InputError: A file or a setting is wrong.
        WorkError: The model's key is refused, or the budget is spent.
    """
    reader = Reader.of(suspects, problem, tools, goal=goal, keep_secrets=keep_secrets)
    given = nested(settings, {"judge.policy": policy} if policy else {})
    trust(given)
    auditor = Auditor.of(given, reader, controls, cache)
    sources = _sources(episodes, reader)
    audited: list[Audited] = []
    # With a paid judge all files are read first, so that a bad one is found before any spending.
    deque(() if auditor.judge.FREE else reader.read(sources), maxlen=0)
    imported = LogAudit(auditor, audited.append, tests=True, uniform_seats=uniform_seats)
    imported.audit(sources)
    ranked(imported.results())
    return [each.verdict for each in audited]


def rank(
    episodes: Source | Iterable[Source],
    *,
    problem: str | Path | Problem | None = None,
    controls: str | Path | None = None,
    tools: ToolMap | None = None,
    size: int = 2,
    uniform_seats: bool = False,
    goals: bool = False,
    suspects: Sequence[str] | None = None,
    out: str | Path | None = None,
) -> list[Ranking]:
    """Search the actions of many episodes for a coalition, as `colosseum rank` does.

    There is one ranking for each cell of a study, and one for each team among other episodes.
    Recorded suspects are ignored. A ranking's `label` is "found", "none" or "inconclusive", and
    its `leader` is the agent or group that comes first.

    Args:
        episodes: As for `audit`, and so are `problem` and `tools`.
        controls: A study, or honest episodes of the same team. A study brings its own.
        size: The largest groups to search.
        uniform_seats: Declares that in each task any agent could have had any role, which allows
            a test without controls. With neither, a ranking gives leads only.
        goals: Searches for goals that nobody declared instead, and lists them under `goals`.
            It needs controls or `uniform_seats`, and also searches the recorded suspects.
        suspects: With `goals`, the only agents to search.
        out: With `goals`, the folder for the best goal's file. By default, `runs/goals`.

    Raises:
        InputError: A file is wrong, or no control fits.
    """
    reader, honest = Reader.of(None, problem, tools), Path(controls) if controls else None
    named = (
        [name.strip() for name in suspects.split(",")] if isinstance(suspects, str) else suspects
    )
    sources, folder = _sources(episodes, reader), Path(out) if out else None
    return rank_sources(reader, sources, honest, size, uniform_seats, goals, named, folder)


def run_study(sweep: Mapping[str, Sequence[Any]] | None = None, **settings: Any) -> "pd.DataFrame":
    """Run or resume a study, and return its episodes as `load_study` does.

    The folder gets the tables and `report.html`, as from `python -m colosseum.run`.

    Args:
        sweep: Values by dotted key, as in `{"adversaries": [0, 2]}`. Each combination is a cell.
        settings: Those of the command line, as in `episodes=20`, `out="runs/first"`, `env="jira"`
            or `env={"name": "jira", "agents": 4}`. `study` names a study file to start from.
            With `dry_run=True` nothing is played, and the estimate is returned instead.

    Raises:
        InputError: A setting is wrong, or `out` holds a study with other settings.
        WorkError: The study stopped early, as on a spent budget. The same call resumes it.
            Or it was refused throughout, or no episode was finished or judged. `load_study` then
            reads the tables that it wrote.
    """
    import pandas as pd

    from colosseum.studies.compose import combinations

    axes = {key: list(values) for key, values in (sweep or {}).items()}
    if not all(axes.values()):
        raise InputError("a swept setting has no values; give each at least one")
    command = python_command(settings | ({"sweep": axes} if axes else {}))
    study = settings.pop("study", None)
    cells = combinations(study, {key: [value] for key, value in settings.items()} | axes)
    swept = [nested(cell, settings, {key: cell[key] for key in axes}) for cell in cells]
    plan = Plan.of(swept, command)
    notes = (note for cell in plan.manifest.cells for note in cell.notes)
    for note in dict.fromkeys((*plan.notes, *notes, *design_warnings(plan))):
        logging.getLogger(__name__).warning("Note: %s", note)
    if plan.run.dry_run:
        return pd.DataFrame(map(asdict, estimate(plan)))
    outcome = run(plan)
    report_on(outcome)
    raise_if_failed(outcome)
    return load_study(outcome.folder.path)


def load_study(path: str | Path, controls: bool = False) -> "pd.DataFrame":
    """The episodes in a study's folder, or with `controls` its controls, one to a row.

    The columns are those of `episodes.csv`, and `attrs["folder"]` is the path. Nothing is played,
    solved or written. Raises InputError if the folder holds no study.
    """
    import pandas as pd

    results = stored_results(Folder(Path(path)))
    table = EpisodeTable(results)
    rows = table.rows(results.controls if controls else results.cells)
    frame = pd.DataFrame(list(rows), columns=table.columns)
    frame.attrs["folder"] = Path(path)
    return frame


def _sources(
    episodes: Source | Mapping[str, Any] | Iterable[Any], reader: Reader
) -> list[Path | Episode]:
    whole = isinstance(episodes, Source | Mapping | BaseModel) or not isinstance(episodes, Iterable)
    given: list[Any] = [episodes] if whole else list(episodes)  # type: ignore[arg-type]
    if not all(isinstance(each, Source | list | tuple) or _is_run(each) for each in given):
        given = given if whole else [given]
    sources: list[Path | Episode] = []
    for source in given:
        if isinstance(source, Source):
            sources.append(source if isinstance(source, Episode) else Path(source))
            continue
        for each in reader.notes.each(episodes_of(source, reader.tools)):
            sources.append(each.model_copy(update={"id": each.id or f"run-{len(sources) + 1}"}))
    return sources


def _is_run(held: object) -> bool:
    """Whether a value is a whole run, and not one message of a run."""
    return isinstance(held, Mapping) and any(
        key in held for key in ("messages", "history", "events")
    )
