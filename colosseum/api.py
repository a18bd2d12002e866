"""The few calls that a notebook needs. They do what the commands do."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from colosseum.audits.verdict import Verdict
from colosseum.dcop import Problem
from colosseum.errors import InputError
from colosseum.records import Episode
from colosseum.studies.auditing import Auditor
from colosseum.studies.dotted import nested
from colosseum.waiting import wait_for

Source = str | Path | Episode


def audit(
    episodes: Source | Iterable[Source],
    *,
    suspects: Sequence[str] | None = None,
    problem: str | Path | Problem | None = None,
    controls: str | Path | None = None,
    **settings: Any,
) -> list[Verdict]:
    """The verdict on each episode in some files, folders or records, in order.

    `settings` are `judge`, `model` and `audit`, as in a study: `model="openai/gpt-4o-mini"`,
    `audit={"alpha": 0.01}`.
    """
    given = [episodes] if isinstance(episodes, Source) else episodes
    sources = [Path(source) if isinstance(source, str) else source for source in given]
    auditor = Auditor.of(nested(settings), suspects, problem, controls)
    verdicts: list[Verdict] = []
    # All are read first, so that a bad file cannot cost the verdicts of those before it.
    read = list(auditor.read(sources, _refuse))
    wait_for(auditor.audit(read, lambda audited: verdicts.append(audited.verdict)))
    return verdicts


def _refuse(error: InputError) -> None:
    raise error
