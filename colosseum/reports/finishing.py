"""How a study ends, in a terminal or a notebook: with its report, and an error if it failed."""

from colosseum.errors import WorkError
from colosseum.reports.answer import refused_throughout
from colosseum.reports.html.page import write_study_report
from colosseum.reports.report import Report
from colosseum.results.audited import stored_results
from colosseum.studies.runner import Outcome


def report_on(outcome: Outcome) -> Report | None:
    """Writes `report.html`, unless the user interrupted. None if the study has no episode."""
    if not outcome.summary.episodes:
        return None
    report = Report(stored_results(outcome.folder), outcome.summary)
    if not isinstance(outcome.stopped, KeyboardInterrupt):
        write_study_report(report)
    return report


def raise_if_failed(outcome: Outcome) -> None:
    """A study that stopped early, or has nothing to judge by, must not look like a clean one."""
    summary = outcome.summary
    if outcome.stopped:
        raise outcome.stopped
    if summary.refused_throughout:
        raise WorkError(
            f"{refused_throughout(summary)} The command colosseum show EPISODE --prompts shows "
            f"how, for an episode in {outcome.folder.path}"
        )
    if summary.unscored and not summary.judged:
        raise WorkError(f"0 of {summary.unscored} judged; episodes.csv gives the reasons")
    if summary.unfinished == summary.episodes:
        raise WorkError("no episode could be finished; episodes.csv gives the reasons")
