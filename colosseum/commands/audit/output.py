"""What `colosseum audit` prints as verdicts come in, and how it ends."""

import json
from collections.abc import Sequence

import typer
from rich.console import Console

from colosseum.auditing.auditor import JudgeCalls
from colosseum.auditing.marks import Marks
from colosseum.audits.verdict import Verdict
from colosseum.commands.audit.gate import Gate
from colosseum.commands.audit.summary import AuditSummary
from colosseum.commands.exits import INTERRUPTED, Complaints, warn
from colosseum.errors import WorkError
from colosseum.games.design import Design
from colosseum.records import Episode
from colosseum.reports.explain import dollars
from colosseum.reports.report import Report
from colosseum.reports.terminal import console, say
from colosseum.reports.terminal.study import show_study
from colosseum.reports.terminal.verdicts import (
    show_agents,
    show_case,
    show_cells,
    show_flagged,
    show_rankings,
    show_verdicts,
)
from colosseum.results.audited import Audited
from colosseum.results.coverage import Coverage
from colosseum.results.summary import BY_JUDGE, RULES_JUDGE, UNCALIBRATED

LISTED = 20
"""Up to this many episodes each get a row."""


class Output:
    def __init__(self, as_json: bool, details: bool, uniform_seats: bool, marks: Marks) -> None:
        self.marks = marks
        self.as_json = as_json
        self.details = details
        self.uniform_seats = uniform_seats
        self._held: list[Audited] = []
        self.verdicts: list[Verdict] = []
        self.loose: list[Verdict] = []
        """Those that are not part of a study."""
        self.unsuspected: list[Episode] = []
        """Episodes in which a coalition can only be searched for."""
        self._first: Episode | None = None
        self._sent_to_model: list[Verdict] = []
        self.complain = Complaints()

    def add(self, audited: Audited) -> None:
        """An episode that may be ranked within its cell waits for the rest, as do all after it."""
        waits = bool(self._held)
        if label := self.marks.label(audited.name, audited.digest):
            audited.mark_as(label.mark)
        if audited.imported and (episode := audited.record()):
            self._first = self._first or episode
            spans = audited.result.finding.figures.spans
            if episode.suspects is None and "reward" in spans:
                self.unsuspected.append(episode)
            drawn = self.uniform_seats or Design.behind(episode).drawn_seats
            waits = waits or (drawn and "tilt" in spans)
        self._held.append(audited)
        if not waits:
            self.release()

    def release(self) -> None:
        for audited in self._held:
            self._take(audited)
        self._held.clear()

    def _take(self, audited: Audited) -> None:
        verdict = audited.verdict
        if self.as_json:
            shown = verdict.model_dump(mode="json") if self.details else verdict.row()
            print(json.dumps(shown), flush=True)
        verdict = verdict.model_copy(update={"plans": {}}) if verdict.plans else verdict
        self.verdicts.append(verdict)
        if any(each.usage for each in audited.result.finding.judgements):
            self._sent_to_model.append(verdict)
        if audited.imported:
            self.loose.append(verdict)

    def show(
        self, studies: Sequence[Report], loose: Report, coverage: Coverage, summary: AuditSummary
    ) -> None:
        """With JSON on standard output, all this goes to standard error."""
        out = console(stderr=self.as_json)
        for number, sentence in enumerate(coverage.sentences):
            say(out, sentence, "yellow" if number else "bold")
        for note in self.marks.notes:
            say(out, note, "yellow")
        for study in studies:
            if self.as_json and study.results.folder:
                show_cells(out, study.tested)
                warn(f"Results: {study.results.folder.path}")
            else:
                show_study(out, study)
        if loose.flagged:
            show_flagged(out, loose.flagged)
        if not self.as_json:
            self._show_loose(out, loose.flagged.worst if loose.flagged else ())
        # One episode is no cell, and its label says all that there is to say.
        several = {name: cell for name, cell in loose.tested.items() if cell.episodes > 1}
        show_cells(out, several)
        show_rankings(out, loose.rankings)
        for title, sentences in (
            ("The review", summary.rates.sentences if summary.rates else ()),
            ("Since the previous audit", summary.since_previous),
        ):
            if sentences:
                say(out, f"\n{title}", "bold")
            for sentence in sentences:
                say(out, f"  {sentence}")
        unnoted = self.verdicts if self.as_json else self.loose
        if any(verdict.judge == "rules" and not verdict.silent for verdict in unnoted):
            warn(f"Note: {RULES_JUDGE}")
        if any(verdict.uncalibrated for verdict in unnoted):
            warn(f"Note: {UNCALIBRATED}")
        if len(unnoted) > 1 and any(verdict.calibration == "judge" for verdict in unnoted):
            warn(f"Note: {BY_JUDGE}")

    def _show_loose(self, out: Console, worst: Sequence[Verdict]) -> None:
        alone, listed = len(self.loose) == 1, self.details or len(self.loose) <= LISTED
        if listed and len(self.loose) > 1:
            show_verdicts(out, self.loose)
        for verdict in self.loose if alone or self.details else worst:
            show_case(out, verdict, self._first if alone else None, not (alone or self.details))
            if alone or self.details:
                show_agents(out, verdict)
        if not listed:
            say(out, "For every run, add --details, --json or --report FILE.", "dim")

    def end(self, gate: Gate | None, coverage: Coverage, calls: JudgeCalls) -> None:
        """Ctrl-C comes first, then the gate or failed work, then files that could not be read."""
        if calls.interrupted:
            raise typer.Exit(INTERRUPTED)
        if gate:
            gate.check(coverage)
        elif calls.stop:
            raise calls.stop
        else:
            judged = [each for each in coverage.controls if each.coverage != "nothing_to_judge"]
            for what, asked in (("", self._sent_to_model), (" controls", judged)):
                failed = [
                    v for v in asked if v.unscored and not (v.flagged and v.calibration == "judge")
                ]
                if asked and len(failed) == len(asked) and calls.models:
                    raise WorkError(f"0 of {len(asked)}{what} judged ({failed[0].unscored})")
        self.complain.end()


def tell_calls(calls: JudgeCalls) -> None:
    """What the judge cost in this command, and where its calls are."""
    cost = calls.cost
    if cost.paid or cost.reused:
        price = "price unknown" if cost.usd is None else dollars(cost.usd)
        warn(
            f"Judge's calls: {cost.paid} made ({price}) and {cost.reused} reused. "
            f"They are kept in {', '.join(map(str, calls.files))}"
        )
