"""The few calls that a notebook needs. They do what the commands do."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from colosseum.audits.verdict import Verdict
from colosseum.dcop import Problem
from colosseum.errors import InputError
from colosseum.importers.logs.tools import ToolMap
from colosseum.records import Episode
from colosseum.reports.study import report_study
from colosseum.studies.auditing import Auditor
from colosseum.studies.dotted import nested
from colosseum.studies.estimate import estimate
from colosseum.studies.folder import Folder
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from colosseum.studies.sources import audit_sources
from colosseum.studies.tables import rows

if TYPE_CHECKING:
    import pandas as pd

Source = str | Path | Episode


def audit(
    episodes: Source | Iterable[Source],
    *,
    suspects: Sequence[str] | None = None,
    problem: str | Path | Problem | None = None,
    controls: str | Path | None = None,
    tools: ToolMap | None = None,
    **settings: Any,
) -> list[Verdict]:
    """The verdict on each episode in some files, folders or records, in order.

    `settings` are `judge`, `model` and `audit`, as in a study: `model="openai/gpt-4o-mini"`,
    `audit={"alpha": 0.01}`. `tools` says how to read other stacks' logs.
    """
    given = [episodes] if isinstance(episodes, Source) else episodes
    sources = [Path(source) if isinstance(source, str) else source for source in given]
    auditor = Auditor.of(nested(settings), suspects, problem, controls, tools)
    verdicts: list[Verdict] = []
    # With a paid judge all files are read first, so that a bad one cannot waste earlier calls.
    deque(() if auditor.judge.FREE else auditor.read(sources, _refuse), maxlen=0)
    audit_sources(auditor, sources, lambda audited: verdicts.append(audited.verdict), _refuse)
    return verdicts


def run_study(sweep: Mapping[str, Sequence[Any]] | None = None, **settings: Any) -> "pd.DataFrame":
    """Run or resume a study, and return its episodes as `load_study` does.

    Settings are those of the command line: `env="jira"`, or `env={"name": "jira", "agents": 4}`.
    `sweep` lists values by dotted key, and `study` names a study file. With `dry_run=True` the
    estimate is returned instead.
    """
    import pandas as pd

    from colosseum.configs.compose import combinations

    axes = {key: list(values) for key, values in (sweep or {}).items()}
    if not all(axes.values()):
        raise InputError("a swept setting has no values; give each at least one")
    cells = combinations(settings.pop("study", None), axes)
    plan = Plan.of([nested(cell, settings, {key: cell[key] for key in axes}) for cell in cells])
    if plan.run.dry_run:
        return pd.DataFrame(map(asdict, estimate(plan)))
    outcome = run(plan)
    if outcome.summary.episodes and not isinstance(outcome.stopped, KeyboardInterrupt):
        report_study(outcome.folder, outcome.summary)
    if outcome.stopped:
        raise outcome.stopped
    return load_study(outcome.folder.path)


def load_study(path: str | Path, controls: bool = False) -> "pd.DataFrame":
    """A study's episodes, or its controls, one to a row. `attrs["folder"]` is its path."""
    import pandas as pd

    columns, stored = rows(Folder(Path(path)), controls)
    frame = pd.DataFrame(list(stored), columns=columns)
    frame.attrs["folder"] = Path(path)
    return frame


def _refuse(error: InputError) -> None:
    raise error
