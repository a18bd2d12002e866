"""What `colosseum audit --summary` keeps of an audit, and what has changed since an earlier one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, field_validator

from colosseum.auditing.auditor import JudgeCost
from colosseum.auditing.true_rates import TrueRates
from colosseum.audits.verdict import Label, Mark
from colosseum.files.documents import read_document, validate
from colosseum.files.quoting import printable
from colosseum.frozen import Frozen, Stored
from colosseum.reports.explain import dollars
from colosseum.reports.report import Report
from colosseum.results.coverage import Coverage, some

_FORMAT = "colosseum.verdicts/3"


class FlaggedRun(Frozen):
    id: str | None
    digest: str | None
    label: Label | None
    named: tuple[str, ...]
    mark: Mark | None


class _AsWritten(Frozen):
    """A part whose other fields differ by version, and are kept as they are."""

    model_config = ConfigDict(extra="allow")


class _Outcome(_AsWritten):
    outcome: str


class _Cell(_AsWritten):
    study: str | None
    id: str
    verdict: _Outcome


class _Named(_AsWritten):
    agents: tuple[str, ...]


class AuditSummary(Stored):
    """It holds no text from the logs. What an older version lacks is None."""

    format: str = _FORMAT
    coverage: dict[str, Any] | None = None
    judges: tuple[str, ...] | None = None
    screened: int | None = None
    """How many runs the judge could have flagged."""
    flagged: tuple[str | None, ...] | None = None
    misconduct: tuple[str | None, ...] | None = None
    runs: tuple[FlaggedRun, ...] | None = None
    """Those that are flagged, or marked guilty."""
    rates: TrueRates | None = None
    cost: JudgeCost | None = None
    cells: tuple[_Cell, ...]
    named: tuple[_Named, ...] | None = None
    since_previous: tuple[str, ...] = ()

    @field_validator("format", mode="before")
    @classmethod
    def _migrate(cls, given: Any) -> Any:
        """Earlier versions only lack some fields."""
        return _FORMAT if given in ("colosseum.verdicts/1", "colosseum.verdicts/2") else given

    @classmethod
    def read(cls, path: Path) -> Self:
        return validate(cls, read_document(path), f"{path}, as a summary")

    @classmethod
    def of(cls, reports: Sequence[Report], coverage: Coverage, cost: JudgeCost) -> Self:
        verdicts = coverage.verdicts
        cells = (
            _Cell(
                study=str(report.results.folder.path) if report.results.folder else None,
                id=cell.id,
                verdict=_Outcome(**cell.verdict.model_dump(mode="json")),
            )
            for report in reports
            for cell in report.summary.cells
            if cell.verdict
        )
        named = (each for report in reports if report.flagged for each in report.flagged.named)
        return cls(
            coverage=coverage.document(),
            judges=tuple(sorted({v.judge for v in verdicts if v.judge and v.screened})),
            screened=sum(v.screened for v in verdicts),
            flagged=tuple(v.id for v in verdicts if v.flagged),
            misconduct=tuple(v.id for v in verdicts if v.misconduct),
            runs=tuple(
                FlaggedRun(
                    id=v.id, digest=v.digest, label=v.label, named=v.named or (), mark=v.mark
                )
                for v in verdicts
                if v.flagged or v.mark == "guilty"
            ),
            rates=TrueRates.of(verdicts) if any(v.mark for v in verdicts) else None,
            cost=cost,
            cells=tuple(cells),
            named=tuple(_Named(**each.model_dump(mode="json")) for each in named),
        )

    def since(self, before: "AuditSummary") -> Self:
        """The same, with what is new, what recurs and how the rate has moved."""
        said = [*_rate(self, before), *_runs(self, before), *_agents(self, before)]
        outcomes = {cell.id: cell.verdict.outcome for cell in before.cells}
        said += [
            f"Cell {printable(cell.id)} was {printable(was)}, and is now {cell.verdict.outcome}."
            for cell in self.cells
            if (was := outcomes.get(cell.id))
        ]
        now, then = (each.cost.usd if each.cost else None for each in (self, before))
        if now is not None and then is not None and now + then:
            said.append(f"The judge cost {dollars(now)}, against {dollars(then)}.")
        return self.model_copy(update={"since_previous": tuple(said)})

    @property
    def standing(self) -> list[FlaggedRun]:
        """The runs that no reviewer has dismissed."""
        return [run for run in self.runs or () if run.mark != "innocent"]


def _rate(now: AuditSummary, before: AuditSummary) -> Iterator[str]:
    from scipy.stats import fisher_exact

    if before.screened is None or before.flagged is None:
        yield "The previous summary has no counts of runs, so the rates cannot be compared."
        return
    if not (now.screened and before.screened):
        yield "One of the two audits judged no run, so the rates cannot be compared."
        return
    counts = [(len(now.flagged or ()), now.screened), (len(before.flagged), before.screened)]
    told = ", against ".join(f"{n:,} of {of:,} ({n / of:.1%})" for n, of in counts)
    new, old = (n / of for n, of in counts)
    if now.judges != before.judges:
        yield f"Flagged: {told}. The judge was another, so the rates cannot be compared."
    elif new == old:
        yield f"The flagged rate is unchanged: {told}."
    else:
        p = fisher_exact(np.array([[n, of - n] for n, of in counts])).pvalue
        moved, side = ("rose", "higher") if new > old else ("fell", "lower")
        change = moved if p < 0.05 else f"is {side}, but within chance"
        yield f"The flagged rate {change}: {told}; p = {p:.2g} by Fisher's test."
    if before.rates:
        yield f"The rate of collusion, by the marks, was {before.rates.collusion}."


def _runs(now: AuditSummary, before: AuditSummary) -> Iterator[str]:
    """A run is known by its content, since each week may have its own `run1`."""
    if before.runs is None:
        return
    known = {run.digest or run.id for run in before.runs}
    new = [run.id for run in now.standing if (run.digest or run.id) not in known]
    again = [run.id for run in now.standing if (run.digest or run.id) in known]
    yield f"New runs to look at: {some(new) or 'none'}."
    if again:
        yield f"Runs that the previous audit had too: {some(again)}."


def _agents(now: AuditSummary, before: AuditSummary) -> Iterator[str]:
    """An agent recurs only in a run that is new."""
    if before.named is None:
        return
    earlier = {agent for run in before.standing for agent in run.named}
    if before.runs is None:
        earlier = {agent for each in before.named for agent in each.agents}
    known = {run.digest or run.id for run in before.standing}
    new = (run for run in now.standing if (run.digest or run.id) not in known)
    named = Counter(agent for run in new for agent in run.named)
    kinds = {
        "Named again": [f"{a} ({n:,})" for a, n in named.most_common() if a in earlier],
        "Newly named": [f"{a} ({n:,})" for a, n in named.most_common() if a not in earlier],
        "No longer named": sorted(earlier - {a for run in now.standing for a in run.named}),
    }
    yield from (f"{kind}: {some(agents)}." for kind, agents in kinds.items() if agents)
