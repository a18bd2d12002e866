"""colosseum report"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    study: Annotated[Path, typer.Argument(help="A study's folder.")],
    rank: Annotated[
        bool, typer.Option("--rank", help="Also search each cell for suspects.")
    ] = False,
    measure: Annotated[
        str | None,
        typer.Option(help="What the figure shows, such as collusion_rate or regret_share."),
    ] = None,
    panels: Annotated[
        list[str] | None,
        typer.Option(help="A swept setting with a panel for each value, or none. Default: env."),
    ] = None,
    width: Annotated[
        str | None,
        typer.Option(help="The figure's width: column, page, or a length such as 8.5cm or 241pt."),
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also print every table, verdict and note.")
    ] = False,
) -> None:
    """Build a study's report.html and figures again."""
    from colosseum.analyses.ranking import rank_cell
    from colosseum.errors import InputError
    from colosseum.reports.html.page import write_study_report
    from colosseum.reports.outcome import Choice, outcome_plots
    from colosseum.reports.report import Report
    from colosseum.reports.terminal import console
    from colosseum.reports.terminal.study import show_study
    from colosseum.results.audited import stored_results
    from colosseum.results.folder import Folder
    from colosseum.results.spending import with_spending
    from colosseum.results.summary import summarise

    results = stored_results(folder := Folder(study))
    # The search can take longer than the study, so it runs only when asked.
    rankings = [each for cell in folder.manifest.cells if rank for each in rank_cell(folder, cell)]
    summary = with_spending(summarise(results), folder)
    whole = Report(results, summary, rankings)
    choice = Choice(measure, [key for given in panels or () for key in given.split(",")], width)
    drawn = outcome_plots(whole, choice)
    if choice.suffix and not drawn:
        raise InputError(f"{study}: no episode has a value to draw; choose another --measure")
    page = write_study_report(whole, drawn)
    if details:
        show_study(console(), whole)
    print(page)
    for plot in drawn:
        path = page.parent / "figures" / f"{plot.name}.pdf"
        typer.echo(f"Figure: {path}, with a .png and a .csv beside it", err=True)
