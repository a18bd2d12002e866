"""Runs a planned study in a terminal: its notes, progress, results and exit status."""

import sys
from typing import TYPE_CHECKING

from colosseum.commands.exits import INTERRUPTED, warn

if TYPE_CHECKING:
    from colosseum.studies.plan import Plan


def carry_out(plan: "Plan", details: bool = False) -> None:
    from colosseum.reports.finishing import raise_if_failed, report_on
    from colosseum.reports.terminal import console, say
    from colosseum.reports.terminal.answer import show_answer
    from colosseum.reports.terminal.progress import progress_bar
    from colosseum.reports.terminal.study import show_study
    from colosseum.studies.design_checks import design_warnings, sensitivity
    from colosseum.studies.runner import run

    for note in dict.fromkeys((*plan.notes, *(n for c in plan.manifest.cells for n in c.notes))):
        say(console(stderr=True), f"Note: {note}")
    for spoiler in design_warnings(plan):
        say(console(stderr=True), f"Warning: {spoiler}")
    if plan.run.dry_run:
        from colosseum.reports.terminal.planning import show_estimate
        from colosseum.studies.dry_run import estimate

        budget = plan.run.budget_usd
        show_estimate(console(), estimate(plan), plan.manifest, budget, sensitivity(plan))
        return
    with progress_bar("Playing and auditing", plan.size) as advance:
        outcome = run(plan, advance)
    if report := report_on(outcome):
        (show_study if details else show_answer)(console(), report, outcome.calls)
    if isinstance(outcome.stopped, KeyboardInterrupt):
        warn("Interrupted. Run the same command again to go on from here.")
        sys.exit(INTERRUPTED)
    raise_if_failed(outcome)
