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
    from colosseum.reports.study import report_study
    from colosseum.studies.folder import Folder
    from colosseum.studies.tables import stored_summary

    folder = Folder(study)
    print(report_study(folder, stored_summary(folder), rank))
