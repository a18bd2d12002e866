"""colosseum report"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    study: Annotated[Path, typer.Argument(help="A study's folder.")],
    rank: Annotated[
        bool, typer.Option("--rank", help="Also search each cell for suspects.")
    ] = False,
) -> None:
    """Build a study's report.html and figures again."""
    from colosseum.analyses.ranking import rank_cell
    from colosseum.reports.html.page import write_study_report
    from colosseum.reports.report import Report
    from colosseum.results.audited import stored_results
    from colosseum.results.folder import Folder
    from colosseum.results.spending import with_spending
    from colosseum.results.summary import summarise

    results = stored_results(folder := Folder(study))
    # The search can take longer than the study, so it runs only when asked.
    rankings = [each for cell in folder.manifest.cells if rank for each in rank_cell(folder, cell)]
    summary = with_spending(summarise(results), folder)
    print(write_study_report(Report(results, summary, rankings)))
