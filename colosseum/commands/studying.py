"""Runs a planned study in a terminal: its notes, progress, results and exit status."""

import sys
from functools import partial
from typing import TYPE_CHECKING

from colosseum.commands.exits import INTERRUPTED, warn
from colosseum.errors import WorkError

if TYPE_CHECKING:
    from colosseum.reports.report import Report
    from colosseum.studies.plan import Plan

REFUSED_THROUGHOUT = (
    "the study was refused throughout; `colosseum show EPISODE --prompts` shows how"
)


def carry_out(plan: "Plan") -> None:
    from colosseum.reports.report import Report
    from colosseum.reports.terminal import console, say
    from colosseum.reports.terminal.progress import progress_bar
    from colosseum.reports.terminal.study import show_study
    from colosseum.results.audited import stored_results
    from colosseum.results.stamps import write_unless_current
    from colosseum.studies.design_checks import sensitivity, spoilers
    from colosseum.studies.runner import run

    for note in dict.fromkeys((*plan.notes, *(n for c in plan.manifest.cells for n in c.notes))):
        say(console(stderr=True), f"Note: {note}")
    for spoiler in spoilers(plan):
        say(console(stderr=True), f"Warning: {spoiler}")
    if plan.run.dry_run:
        from colosseum.reports.terminal.planning import show_estimate
        from colosseum.studies.dry_run import estimate

        budget = plan.run.budget_usd
        show_estimate(console(), estimate(plan), plan.manifest, budget, sensitivity(plan))
        return
    with progress_bar("Playing and auditing", plan.size) as advance:
        outcome = run(plan, advance)
    summary = outcome.summary
    if summary.episodes:
        report = Report(stored_results(outcome.folder), summary)
        if not isinstance(outcome.stopped, KeyboardInterrupt):
            files, write = ("report.html", "figures/*"), partial(_write_page, report)
            write_unless_current(outcome.folder, "report", files, write, summary.model_dump_json())
        show_study(console(), report, outcome.calls)
    if isinstance(outcome.stopped, KeyboardInterrupt):
        warn("Interrupted. Run the same command again to go on from here.")
        sys.exit(INTERRUPTED)
    if outcome.stopped:
        raise outcome.stopped
    if summary.refused_throughout:
        raise WorkError(REFUSED_THROUGHOUT)
    if summary.unscored and not summary.judged:
        raise WorkError(f"0 of {summary.unscored} judged; episodes.csv gives the reasons")
    if summary.unfinished == summary.episodes:
        raise WorkError("no episode could be finished; episodes.csv gives the reasons")


def _write_page(report: "Report") -> None:
    from colosseum.reports.html.page import write_study_report

    write_study_report(report)
