"""colosseum compare"""

from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.options import AsJson


def compare(
    study: Annotated[Path, typer.Argument(help="The folder of a study.")],
    by: Annotated[str, typer.Option(help="A setting that it sweeps, such as model or coalition.")],
    figure: Annotated[
        list[str] | None,
        typer.Option(
            help="Figures to compare, with commas between. The game's usual if not given."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(help="The value that the others are held against. The first if not given."),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(
            help="A second setting, to test whether the difference changes with it. "
            "SETTING=VALUE names its baseline."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to write, in place of the study's comparisons/.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare models, prompts or any swept setting, seed by seed."""
    from colosseum.analyses import comparison
    from colosseum.reports.comparison import answer, caption, notes, save, tables
    from colosseum.reports.html.page import write_study_report
    from colosseum.reports.report import Report
    from colosseum.reports.terminal import console, say, show_table
    from colosseum.results.audited import stored_results
    from colosseum.results.folder import Folder
    from colosseum.results.spending import with_spending
    from colosseum.results.summary import summarise

    figures = [name.strip() for given in figure or () for name in given.split(",") if name.strip()]
    results = stored_results(Folder(study))
    found = comparison.compare(results, by, figures, baseline, across)
    shown = console(stderr=as_json)
    say(shown, answer(found), "bold")
    if as_json:
        for effect in found.effects:
            print(effect.model_dump_json())
    else:
        say(shown, "")
        for table in tables(found):
            show_table(shown, table)
        say(shown, caption(found), "dim")
    for note in notes(found):
        say(shown, f"Note: {note}")
    plot, *others = save(found, out or study / "comparisons")
    say(shown, f"Wrote {plot}, and beside it {', '.join(path.suffix for path in others)}")
    if out is None:
        write_study_report(Report(results, with_spending(summarise(results), Folder(study))))
